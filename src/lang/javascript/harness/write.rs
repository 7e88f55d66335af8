//! Writes values, calls and tests as source.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;

use super::forms::is_name;
use super::found::Export;
use super::survey::Notes;
use crate::compare::difference::{bare, error_codes};
use crate::compare::harness::Job;
use crate::compare::protocol::{Observation, Outcome};
use crate::compare::survey::{Definition, Role};
use crate::compare::value::{Call, Value, Width, written_steps};

/// For a test of what a call prints. A runner may have a `console` of its own.
const LISTEN: &str = r#"
// Gives a function that stops listening, and returns the start of what was printed.
function listen() {
  const [{ log, info, debug }, { write }, parts] = [console, process.stdout, []];
  console.log = console.info = console.debug = (...all) => parts.push(`${format(...all)}\n`);
  process.stdout.write = (text) => parts.push(text) > 0;
  return () => {
    Object.assign(console, { log, info, debug });
    process.stdout.write = write;
    return Buffer.from(parts.join("")).subarray(0, 4096).toString();
  };
}
"#;

/// For a test, to see objects as the comparison does.
const PLAIN: &str = r#"
// Leaves out prototypes, the identity of functions, and fields that are undefined.
function plain(it) {
  if (typeof it === "function") return Function;
  if (Array.isArray(it)) return Array.from(it, plain);
  if (it instanceof Map) return new Map(plain([...it]));
  if ({}.toString.call(it) !== "[object Object]") return it;
  return Object.fromEntries(plain(Object.entries(it).filter(([, field]) => field !== undefined)));
}
"#;

/// Without a job, a call is written from its name alone.
#[derive(Clone, Copy)]
pub struct Writer<'a>(pub Option<&'a Job<'a>>);

pub fn notes(definition: Option<&Definition>) -> Notes {
    let notes = definition.map(|definition| serde_json::from_value(definition.notes.clone()));
    notes.and_then(Result::ok).unwrap_or_default()
}

fn is_object_or_function(value: &Value) -> bool {
    matches!(value, Value::Map { kind, .. } | Value::Opaque { kind, .. } if kind == "Object" || kind == "function")
}

impl<'a> Writer<'a> {
    fn definition(self, call: &Call) -> Option<&'a Definition> {
        let (path, name) = call.place();
        self.0?.surveys.get(Path::new(path))?.definitions.iter().find(|found| found.name == name)
    }

    fn list(self, values: &[Value]) -> String {
        values.iter().map(|value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn object<'v>(self, fields: impl Iterator<Item = (String, &'v Value)>) -> String {
        let field = |(key, value): (String, _)| match key.as_str() {
            "__proto__" => format!("[\"__proto__\"]: {}", self.value(value)),
            name if is_name(name) => format!("{name}: {}", self.value(value)),
            _ => format!("{}: {}", json!(key), self.value(value)),
        };
        let fields = fields.map(field).collect::<Vec<_>>().join(", ");
        if fields.is_empty() { "{}".into() } else { format!("{{ {fields} }}") }
    }

    pub fn value(self, value: &Value) -> String {
        match value {
            Value::Null { kind } if kind.is_empty() => "null".into(),
            Value::Null { kind } => kind.clone(),
            Value::Bool { v } => v.to_string(),
            Value::Int { v, width: Width::I64 } => format!("{v}n"),
            Value::Int { v, .. } => v.to_string(),
            Value::Float { v } => {
                format!("{:?}", v.0).trim_end_matches(".0").replace("inf", "Infinity")
            }
            Value::Char { v } => json!(v).to_string(),
            Value::Text { v } => json!(v).to_string(),
            Value::Bytes { kind, v } => match kind.as_str() {
                "Buffer" => format!("Buffer.from({v:?})"),
                "ArrayBuffer" => format!("Uint8Array.from({v:?}).buffer"),
                _ => format!("Uint8Array.from({v:?})"),
            },
            Value::Seq { kind, items, .. } if kind.len() > 5 && kind.ends_with("Array") => {
                format!("{kind}.from([{}])", self.list(items))
            }
            Value::Seq { items, .. } => format!("[{}]", self.list(items)),
            Value::Set { items, .. } => format!("new Set([{}])", self.list(items)),
            Value::Map { kind, entries } if kind == "Map" => {
                let pair =
                    |(key, value): &_| format!("[{}, {}]", self.value(key), self.value(value));
                format!("new Map([{}])", entries.iter().map(pair).collect::<Vec<_>>().join(", "))
            }
            Value::Map { entries, .. } => {
                self.object(entries.iter().map(|(key, value)| match key {
                    Value::Text { v } => (v.clone(), value),
                    other => (self.value(other), value),
                }))
            }
            Value::Record { kind, fields, .. } | Value::Variant { kind, fields, .. } => {
                let fields = self.object(fields.iter().map(|(name, value)| (name.clone(), value)));
                format!("Object.setPrototypeOf({fields}, {}.prototype)", bare(kind))
            }
            Value::Named { name } => name.clone(),
            Value::Made { by, .. } if by.function == "async" => {
                format!("async {}", self.list(&by.args))
            }
            Value::Made { by, then } if then.is_empty() => self.call(by),
            Value::Made { by, then } => {
                let looped =
                    |times, step| format!("Array.from({{ length: {times} }}, () => {step})");
                let steps = written_steps(then, |step| self.on("it", step), looped).join(", ");
                format!("((it) => ({steps}, it))({})", self.call(by))
            }
            Value::Stub { returns } => match returns.as_slice() {
                [] => "() => {}".into(),
                [only] => format!("() => ({})", self.value(only)),
                all => format!("((n) => () => [{}][n++ % {}])(0)", self.list(all), all.len()),
            },
            Value::Opaque { kind, text } => match (kind.as_str(), text.as_str()) {
                ("function", "") => "Function".into(),
                (_, "") => format!("<{}>", bare(kind)),
                ("Date" | "URL" | "URLSearchParams", _) => format!("new {kind}({})", json!(text)),
                _ => format!("<{} {text}>", bare(kind)),
            },
        }
    }

    fn arguments(self, call: &Call) -> String {
        let is_value = notes(self.definition(call)).is_value;
        if is_value { String::new() } else { format!("({})", self.list(&call.args)) }
    }

    fn on(self, receiver: &str, call: &Call) -> String {
        let key = call.place().1.rsplit('.').next().unwrap_or_default();
        match key.strip_prefix("@@") {
            Some(symbol) => format!("{receiver}[Symbol.{symbol}]{}", self.arguments(call)),
            None => format!("{receiver}.{key}{}", self.arguments(call)),
        }
    }

    /// Named arguments stand for later calls on the result: `.member`, or `.` for the result itself.
    pub fn call(self, call: &Call) -> String {
        let uses = call.named.iter().map(|(name, list)| match list {
            Value::Seq { items, .. } => {
                format!("{}({})", name.trim_end_matches('.'), self.list(items))
            }
            other => format!("{name}({})", self.value(other)),
        });
        match uses.collect::<Vec<_>>().as_slice() {
            uses @ ([] | [_]) => self.first_call(call) + &uses.concat(),
            uses => format!("((it) => (it{}))({})", uses.join(", it"), self.first_call(call)),
        }
    }

    fn first_call(self, call: &Call) -> String {
        if let Some(receiver) = &call.receiver {
            return self.on(&self.value(receiver), call);
        }
        let (path, name) = call.place();
        let Some(definition) = self.definition(call) else {
            let is_class =
                path.is_empty() || name.starts_with(char::is_uppercase) && !name.contains('.');
            return format!(
                "{}{name}({})",
                if is_class { "new " } else { "" },
                self.list(&call.args)
            );
        };
        let new = if definition.role == Role::Constructor { "new " } else { "" };
        format!("{new}{}{}", notes(Some(definition)).local, self.arguments(call))
    }

    /// The lines that import what a call names, for a test file in the suite's folder.
    fn imports(self, call: &Call, job: &Job<'_>, is_module: bool, lines: &mut BTreeSet<String>) {
        let mut inside: Vec<&Value> = call.receiver.iter().chain(&call.args).collect();
        while let Some(value) = inside.pop() {
            match value {
                Value::Made { by, then } => {
                    self.imports(by, job, is_module, lines);
                    inside.extend(then.iter().flat_map(|step| &step.args));
                }
                Value::Record { kind, fields, .. } => {
                    let class = Call { function: kind.clone(), ..Call::default() };
                    self.imports(&class, job, is_module, lines);
                    inside.extend(fields.iter().map(|(_, value)| value));
                }
                Value::Seq { items, .. } | Value::Set { items, .. } => inside.extend(items),
                Value::Map { entries, .. } => inside.extend(entries.iter().map(|(_, value)| value)),
                _ => {}
            }
        }
        let Some(definition) = self.definition(call).filter(|found| found.role != Role::Method)
        else {
            return;
        };
        let (notes, path) = (notes(Some(definition)), Path::new(call.place().0));
        let name = notes.local.split('.').next().unwrap_or_default();
        let bound =
            if notes.export == Export::Default { name.into() } else { format!("{{ {name} }}") };
        let path = path.strip_prefix(&job.suite.dir).unwrap_or(path).to_string_lossy();
        let is_compiled = matches!(job.suite.runner, "jest" | "vitest");
        let path = json!(format!(
            "./{}",
            path.strip_suffix(".ts").filter(|_| is_compiled).unwrap_or(&path)
        ));
        lines.insert(match is_module {
            true => format!("import {bound} from {path};"),
            false => format!("const {bound} = require({path});"),
        });
    }

    pub fn test(self, calls: &[Call], seen: &Observation, job: &Job<'_>) -> String {
        let Some((last, earlier)) = calls.split_last() else { return String::new() };
        let notes = notes(self.definition(last));
        let is_module = notes.is_module || job.suite.runner == "vitest";
        let mut lines = BTreeSet::new();
        calls.iter().for_each(|call| self.imports(call, job, is_module, &mut lines));
        let import = |bound: &str, from: &str| match is_module {
            true => format!("import {bound} from \"{from}\";\n"),
            false => format!("const {bound} = require(\"{from}\");\n"),
        };
        let mut test = import("assert", "node:assert");
        test.extend(seen.printed().map(|_| import("{ format }", "node:util")));
        match job.suite.runner {
            "jest" => {}
            "vitest" => test += &import("{ test }", "vitest"),
            _ => test += &import("{ test }", "node:test"),
        }
        test.extend(lines.into_iter().map(|line| line + "\n"));
        let title = json!(format!("{} keeps its behaviour", notes.local));
        test += &format!("\ntest({title}, async () => {{\n");
        let steps = earlier.iter().map(|call| format!("await {};", self.call(call)));
        let steps = steps.chain(self.expectations(last, seen, &notes));
        test.extend(steps.map(|step| format!("  {step}\n")));
        let helper = if test.contains("Equal(plain(") { PLAIN } else { "" };
        test + "});\n" + helper + seen.printed().map_or("", |_| LISTEN)
    }

    fn expectations(self, call: &Call, seen: &Observation, notes: &Notes) -> Vec<String> {
        let (mut lines, mut afterwards, mut named) = (Vec::new(), Vec::new(), call.clone());
        // What a call can change gets a name, so that the test can look at it again.
        let inputs = named.receiver.iter_mut().chain(&mut named.args).zip(&seen.after);
        for (index, (input, after)) in inputs.enumerate() {
            let is_data =
                matches!(input, Value::Seq { .. } | Value::Map { .. } | Value::Set { .. });
            if is_data || matches!(after, Value::Record { .. }) {
                let name = format!("input{}", index + 1);
                lines.push(format!("const {name} = {};", self.value(input)));
                afterwards.extend(self.equal(&name, after));
                *input = Value::Named { name };
            }
        }
        // The arguments of each later call on the result are one list.
        let lists = seen.after.iter().enumerate().skip(call.inputs().len() - call.named.len());
        for ((_, list), (index, after)) in named.named.iter_mut().zip(lists) {
            let name = format!("input{}", index + 1);
            lines.push(format!("const {name} = {};", self.value(list)));
            afterwards.extend(self.equal(&name, after));
            *list = Value::Named { name: format!("...{name}") };
        }
        let written = self.call(&named);
        if let Some(printed) = seen.printed() {
            lines.push("const printed = listen();".into());
            afterwards.insert(0, format!("assert.strictEqual(printed(), {});", json!(printed)));
        }
        match &seen.outcome {
            Outcome::Returned { value } => {
                let result = match value {
                    Value::Seq { kind, items, .. } if kind == "iterator" => {
                        let stop =
                            format!("if (result.push(item) === {}) break;", items.len().max(1));
                        format!("[];\n  for await (const item of {written}) {stop}")
                    }
                    _ if notes.is_async => format!("await {written};"),
                    _ => format!("{written};"),
                };
                lines.push(format!("const result = {result}"));
                lines.extend(self.equal("result", value));
                let is_a_map = matches!(value, Value::Map { kind, .. } if kind == "Map");
                let keys = if is_a_map { "[...result.keys()]" } else { "Object.keys(result)" };
                lines.extend(seen.keys_in_order().iter().flat_map(|it| self.equal(keys, it)));
            }
            Outcome::Refused { kind } if error_codes(kind).next().is_some() => {
                let codes =
                    Vec::from_iter(error_codes(kind).map(|(name, code)| format!("{name}: {code}")));
                lines.push(format!(
                    "await assert.rejects(async () => {written}, {{ {} }});",
                    codes.join(", ")
                ));
            }
            _ => lines.push(format!("await assert.rejects(async () => {written});")),
        }
        lines.extend(afterwards);
        lines
    }

    /// An instance is compared by what is public in it.
    fn equal(self, subject: &str, value: &Value) -> Vec<String> {
        match value {
            Value::Record { fields, .. } => {
                let field = |(name, value): &(String, Value)| match is_name(name) {
                    true => self.equal(&format!("{subject}.{name}"), value),
                    false => self.equal(&format!("{subject}[{}]", json!(name)), value),
                };
                fields.iter().flat_map(field).collect()
            }
            Value::Opaque { text, .. } if text.is_empty() => vec![format!("assert.ok({subject});")],
            _ if value.holds(&is_object_or_function) => {
                let expected = self.value(value);
                vec![format!("assert.deepStrictEqual(plain({subject}), plain({expected}));")]
            }
            _ => vec![format!("assert.deepStrictEqual({subject}, {});", self.value(value))],
        }
    }
}
