//! Values, calls and tests as Python source.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::path::Path;

use crate::compare::difference::{bare, error_codes};
use crate::compare::harness::Job;
use crate::compare::protocol::{Observation, Outcome};
use crate::compare::survey::Role;
use crate::compare::value::{Call, Value, written_steps};
use crate::runner::module_path;

fn joined(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn quoted(text: impl Iterator<Item = char>, is_plain: impl Fn(char) -> bool) -> String {
    let mut out = String::from("\"");
    for c in text {
        let _ = match c {
            '"' | '\\' | '\n' | '\r' | '\t' => write!(out, "{}", c.escape_default()),
            c if is_plain(c) => write!(out, "{c}"),
            '\0'..='\u{ff}' => write!(out, "\\x{:02x}", u32::from(c)),
            c => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out + "\""
}

fn fields(all: &[(String, Value)]) -> impl Iterator<Item = String> {
    all.iter().map(|(name, field)| format!("{}={}", name.trim_end_matches("()"), value(field)))
}

pub fn value(of: &Value) -> String {
    let all = |items: &[Value]| joined(items.iter().map(value));
    let wrapped = |kind: &str, plain: String| {
        if kind.is_empty() { plain } else { format!("{}({plain})", bare(kind)) }
    };
    match of {
        Value::Null { .. } => "None".into(),
        Value::Bool { v } => if *v { "True" } else { "False" }.into(),
        Value::Int { v, .. } => v.to_string(),
        Value::Float { v } if v.0.is_finite() => format!("{:?}", v.0),
        Value::Float { v } => format!("float(\"{}\")", v.0.to_string().to_lowercase()),
        Value::Char { v } => value(&Value::text(*v)),
        Value::Text { v } => quoted(v.chars(), |c| c.escape_debug().len() == 1 || c == '\''),
        Value::Bytes { kind, v } => wrapped(
            kind,
            format!(
                "b{}",
                quoted(v.iter().map(|byte| char::from(*byte)), |c| (' '..='~').contains(&c))
            ),
        ),
        Value::Seq { kind, items, .. } if kind == "tuple" => {
            format!("({}{})", all(items), if items.len() == 1 { "," } else { "" })
        }
        Value::Seq { kind, items, .. } if kind == "iterator" => format!("iter([{}])", all(items)),
        Value::Seq { kind, items, .. } => wrapped(kind, format!("[{}]", all(items))),
        Value::Set { kind, items } if items.is_empty() => {
            format!("{}()", if kind.is_empty() { "set" } else { kind })
        }
        Value::Set { kind, items } => wrapped(kind, format!("{{{}}}", all(items))),
        Value::Map { kind, entries } => {
            let entries =
                entries.iter().map(|(key, entry)| format!("{}: {}", value(key), value(entry)));
            wrapped(kind, format!("{{{}}}", joined(entries)))
        }
        Value::Record { kind, fields: public, private } if private.is_empty() => {
            format!("{}({})", bare(kind), joined(fields(public)))
        }
        Value::Record { kind, fields: public, private } => {
            let (name, state) = (bare(kind), joined(fields(public).chain(fields(private))));
            format!("(lambda it: vars(it).update({state}) or it)({name}.__new__({name}))")
        }
        Value::Variant { kind, name, .. } => format!("{}.{name}", bare(kind)),
        Value::Named { name } if name.starts_with("lambda") => name.clone(),
        Value::Named { name } => bare(name).into(),
        Value::Made { by, then } if then.is_empty() => call(by, None),
        Value::Made { by, then } => {
            let steps = written_steps(
                then,
                |step| format!("it.{}({})", last_name(step), arguments(step)),
                |times, step| format!("[{step} for _ in range({times})]"),
            );
            format!("[it := {}, {}][0]", call(by, None), steps.join(", "))
        }
        Value::Stub { returns } => {
            format!("Mock(return_value={})", returns.first().map_or("None".into(), value))
        }
        Value::Opaque { kind, text } => {
            format!("<{}>", format!("{} {text}", bare(kind)).trim_end())
        }
    }
}

fn last_name(call: &Call) -> &str {
    call.place().1.rsplit('.').next().unwrap_or_default()
}

fn arguments(call: &Call) -> String {
    joined(call.args.iter().map(value).chain(fields(&call.named)))
}

pub fn call(of: &Call, job: Option<&Job<'_>>) -> String {
    let definition = job.and_then(|job| job.find(&of.function)).map(|entry| &entry.definition);
    let has_note = |note: &str| definition.is_some_and(|found| found.notes[note] == true);
    let callee = match &of.receiver {
        Some(receiver) => format!("{}.{}", value(receiver), last_name(of)),
        None => of.place().1.trim_end_matches(".__init__").into(),
    };
    match () {
        () if has_note("property")
            || definition.is_some_and(|found| found.role == Role::Constant) =>
        {
            callee
        }
        () if has_note("async") => format!("asyncio.run({callee}({}))", arguments(of)),
        () => format!("{callee}({})", arguments(of)),
    }
}

/// The statement that imports what a kind or a function names, if it needs one.
fn import(name: &str, job: &Job<'_>) -> Option<String> {
    let (place, name) = name.rsplit_once(':').filter(|_| !name.starts_with("lambda"))?;
    let module = match module_path(job.view, Path::new(place)) {
        Some(path) => {
            path.with_extension("").to_string_lossy().replace('/', ".").replace(".__init__", "")
        }
        None => place.into(),
    };
    (module != "builtins")
        .then(|| format!("from {module} import {}\n", name.split('.').next().unwrap_or(name)))
}

pub fn test(calls: &[Call], seen: &Observation, job: &Job<'_>) -> String {
    let Some((last, before)) = calls.split_last() else { return String::new() };
    let mut lines: Vec<String> = before.iter().map(|earlier| call(earlier, Some(job))).collect();
    let (mut last_named, mut afterwards) = (last.clone(), Vec::new());
    let mut expected = Vec::new();
    // An input that a call can alter gets a name, so that it can be looked at afterwards.
    for (index, ((_, input), after)) in last.inputs().into_iter().zip(&seen.after).enumerate() {
        let is_mutable = matches!(
            after,
            Value::Record { .. }
                | Value::Map { .. }
                | Value::Set { .. }
                | Value::Seq { fixed: false, .. }
        );
        if is_mutable && !matches!(input, Value::Stub { .. }) {
            let name = if index == 0 && last.receiver.is_some() {
                "subject".into()
            } else {
                format!("argument_{index}")
            };
            lines.push(format!("{name} = {}", value(input)));
            afterwards.extend(checks(&name, after));
            expected.push(after.clone());
            *last_named.at(&[index]) = Value::Named { name };
        }
    }
    let (made, mut needed) = (call(&last_named, Some(job)), calls.to_vec());
    match &seen.outcome {
        Outcome::Returned { value } => {
            lines.push(format!("result = {made}"));
            lines.extend(checks("result", value));
            lines.extend(seen.keys_in_order().iter().flat_map(|keys| checks("list(result)", keys)));
            expected.push(value.clone());
        }
        Outcome::Refused { kind } | Outcome::Crashed { kind } => {
            let codes = Vec::from_iter(
                error_codes(kind)
                    .map(|(name, code)| format!("assert raised.value.{name} == {code}")),
            );
            let named = if codes.is_empty() { "" } else { " as raised" };
            let kind = kind.split(' ').find(|it| !it.starts_with('?')).unwrap_or_default();
            lines.push(format!("with pytest.raises({}){named}:\n        {made}", bare(kind)));
            lines.extend(codes.into_iter().filter(|_| bare(kind) != "SystemExit"));
            expected.push(Value::Named { name: kind.into() });
        }
        Outcome::Unfit { .. } | Outcome::GaveUp { .. } => {}
    }
    lines.extend(afterwards);
    let prints = seen.printed().is_some();
    lines.extend(prints.then(|| {
        format!("assert capsys.readouterr().out == {}", value(&Value::text(&seen.output)))
    }));
    let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();

    let imports = RefCell::new(BTreeSet::new());
    needed.push(Call { args: expected, ..Call::default() });
    needed
        .iter_mut()
        .for_each(|call| call.rename(&|name| imports.borrow_mut().extend(import(name, job))));
    let tools = [
        ("asyncio.run(", "import asyncio\n"),
        ("re.sub(", "import re\n"),
        ("pytest.", "import pytest\n"),
        ("Mock(", "from unittest.mock import Mock\n"),
    ];
    let tools =
        tools.into_iter().filter(|(sign, _)| body.contains(sign)).map(|(_, line)| line.to_owned());
    imports.borrow_mut().extend(tools);
    let name = last.place().1.replace('.', "_").to_lowercase();
    let imports: String = imports.into_inner().into_iter().collect();
    format!(
        "{imports}\n\ndef test_{}_is_unchanged({}):\n{body}",
        name.trim_matches('_'),
        if prints { "capsys" } else { "" }
    )
}

/// Whether Python's `==` may fail between this value and a copy of it.
fn defeats_equality(part: &Value) -> bool {
    match part {
        Value::Record { .. } | Value::Opaque { .. } => true,
        Value::Seq { kind, .. } => kind == "iterator",
        Value::Float { v } => v.0.is_nan(),
        Value::Text { v } => v.contains(" at 0x"),
        Value::Made { by, .. } => bare(&by.function) == "Decimal" && arguments(by).contains("NaN"),
        _ => false,
    }
}

/// Assertions that `subject` is as it was observed.
fn checks(subject: &str, seen: &Value) -> Vec<String> {
    let each = |subject: &str, items: &[Value]| -> Vec<String> {
        items
            .iter()
            .enumerate()
            .flat_map(|(at, item)| checks(&format!("{subject}[{at}]"), item))
            .collect()
    };
    let needs_own_check = |whole: &Value| whole.holds(&defeats_equality);
    let length = |count: usize| vec![format!("assert len({subject}) == {count}")];
    match seen {
        Value::Null { .. } | Value::Bool { .. } => {
            vec![format!("assert {subject} is {}", value(seen))]
        }
        Value::Float { .. } => vec![format!(
            "assert {subject} == pytest.approx({}, rel=1e-9, nan_ok=True)",
            value(seen)
        )],
        Value::Opaque { .. } => Vec::new(),
        // The kit took the address out of it, and a lambda's name says where it was written.
        Value::Text { v } if v.contains(" at 0x") => {
            let plain = |text: &str| format!(r#"re.sub(r"(function \S+ )?at 0x\w*", "", {text})"#);
            vec![format!("assert {} == {}", plain(subject), plain(&value(seen)))]
        }
        Value::Record { kind, .. } if bare(kind) == "Mock" => Vec::new(),
        Value::Record { fields, .. } => fields
            .iter()
            .flat_map(|(name, field)| match name.strip_suffix("()") {
                Some(function) => checks(&format!("{function}({subject})"), field),
                None => checks(&format!("{subject}.{name}"), field),
            })
            .collect(),
        Value::Seq { kind, items, .. } if kind == "iterator" => {
            let taken = if items.len() < 100 {
                format!("list({subject})")
            } else {
                format!("[item for _, item in zip(range(100), {subject})]")
            };
            // An iterator inside another must not take the outer one's variable.
            let outer = subject.split(['[', '.']).next().filter(|name| name.starts_with("items"));
            let name = outer.map_or("items".to_owned(), |outer| format!("{outer}_inner"));
            [vec![format!("{name} = {taken}")], checks(&name, &Value::seq("", items.clone()))]
                .concat()
        }
        Value::Seq { items, .. } if needs_own_check(seen) => {
            [length(items.len()), each(subject, items)].concat()
        }
        Value::Map { entries, .. } if needs_own_check(seen) => {
            let entries_checks = entries
                .iter()
                .filter(|(key, _)| !needs_own_check(key))
                .flat_map(|(key, entry)| checks(&format!("{subject}[{}]", value(key)), entry));
            length(entries.len()).into_iter().chain(entries_checks).collect()
        }
        Value::Set { items, .. } if needs_own_check(seen) => {
            let plain = items.iter().filter(|item| !needs_own_check(item));
            let members = plain.map(|item| format!("assert {} in {subject}", value(item)));
            length(items.len()).into_iter().chain(members).collect()
        }
        Value::Made { .. } if needs_own_check(seen) => {
            vec![format!("assert repr({subject}) == repr({})", value(seen))]
        }
        _ => vec![format!("assert {subject} == {}", value(seen))],
    }
}
