//! Values and calls as Go source, for a file in the package of the function that is called.

use std::fmt::Write;
use std::path::Path;

use super::folder_of;
use super::survey::{MARSHAL, Notes};
use crate::compare::harness::Job;
use crate::compare::survey::Role;
use crate::compare::value::{Call, Value, written_steps};

/// Plain data does not say where a pointer or a reader is meant, so each value is written for the
/// type that is `wanted` there. That is empty where it is not known.
#[derive(Default)]
pub struct Writer<'a> {
    job: Option<&'a Job<'a>>,
    folder: Option<&'a Path>,
}

impl<'a> Writer<'a> {
    pub fn new(job: &'a Job<'a>, call: &'a Call) -> Self {
        Self { job: Some(job), folder: Some(folder_of(Path::new(call.place().0))) }
    }

    pub fn signature(&self, call: &Call) -> Notes {
        let entry = self.job.and_then(|job| job.find(&call.function));
        entry.map(|entry| Notes::of(&entry.definition)).unwrap_or_default()
    }

    /// The declaration of a type of the project's, by any spelling of it.
    pub fn declared(&self, kind: &str) -> Notes {
        let name = kind.split('[').next().unwrap_or_default().rsplit([':', '.', '*']).next();
        let found = self.job.into_iter().flat_map(|job| job.surveys).flat_map(|(path, survey)| {
            let is_it = survey.definitions.iter().filter(|found| Some(found.name.as_str()) == name);
            is_it.map(move |found| (Some(folder_of(path)) != self.folder, found))
        });
        found.min_by_key(|(is_far, _)| *is_far).map(|(_, it)| Notes::of(it)).unwrap_or_default()
    }

    /// `path:Name` as this package calls it.
    fn qualified(&self, id: &str) -> String {
        let Some((path, name)) = id.rsplit_once(".go:") else { return id.into() };
        let package = self.declared(name).package;
        let is_near = self.folder == Some(folder_of(Path::new(path))) || package.is_empty();
        if is_near { name.into() } else { format!("{package}.{name}") }
    }

    /// The types of the keys and elements of a slice, array or map.
    pub fn members(&self, kind: &str) -> (String, String) {
        let underlying = self.declared(kind).underlying;
        let kind = if underlying.is_empty() { kind } else { &underlying };
        let inside = kind.strip_prefix("map").unwrap_or(kind).strip_prefix('[');
        let (key, element) = inside.and_then(|inside| inside.split_once(']')).unwrap_or_default();
        (key.into(), element.into())
    }

    pub fn call(&self, call: &Call) -> String {
        let entry = self.job.and_then(|job| job.find(&call.function));
        if let Some(literal) = entry.filter(|entry| entry.definition.role == Role::Constructor) {
            let fields = literal.definition.parameters.iter().zip(self.arguments(call));
            let fields = list(fields.map(|(field, value)| format!("{}: {value}", field.name)));
            return format!(
                "{}{{{fields}}}",
                self.signature(call).results.concat().replacen('*', "&", 1)
            );
        }
        let receiver = self.receiver(call).map(|receiver| match receiver.starts_with(['&', '*']) {
            true => format!("({receiver})"),
            false => receiver,
        });
        self.call_with(call, receiver.as_deref(), &self.arguments(call))
    }

    pub fn call_with(&self, call: &Call, receiver: Option<&str>, arguments: &[String]) -> String {
        let entry = self.job.and_then(|job| job.find(&call.function));
        let (name, arguments) = (self.qualified(&call.function), arguments.join(", "));
        match receiver {
            _ if entry.is_some_and(|entry| entry.definition.role == Role::Constant) => name,
            _ if name.ends_with(MARSHAL) => format!("json.Marshal({arguments})"),
            Some(on) => {
                format!("{on}.{}({arguments})", name.rsplit('.').next().unwrap_or_default())
            }
            None if arguments.is_empty() => format!("{name}{}()", self.signature(call).instance),
            None => format!("{name}({arguments})"),
        }
    }

    pub fn receiver(&self, call: &Call) -> Option<String> {
        Some(self.typed(call.receiver.as_ref()?, &self.signature(call).receiver))
    }

    pub fn arguments(&self, call: &Call) -> Vec<String> {
        let types = self.signature(call).parameter_types(call);
        call.args.iter().zip(types).map(|(value, wanted)| self.value(value, &wanted)).collect()
    }

    /// With a conversion, unless it has the wanted type wherever it stands.
    pub fn typed(&self, value: &Value, wanted: &str) -> String {
        let written = self.value(value, wanted);
        let has_type = match value {
            Value::Record { .. } | Value::Made { .. } | Value::Stub { .. } => true,
            Value::Null { kind } => !kind.is_empty() || wanted.is_empty(),
            _ => wanted.starts_with('*') || written.starts_with(wanted),
        };
        let is_plain = ["int", "string", "bool", "any", "interface{}"].contains(&wanted);
        match value {
            _ if has_type || is_plain => written,
            _ if wanted.starts_with(['*', '<']) || wanted.starts_with("func") => {
                format!("({wanted})({written})")
            }
            _ => format!("{wanted}({written})"),
        }
    }

    pub fn value(&self, value: &Value, wanted: &str) -> String {
        let pointee = wanted.strip_prefix('*');
        match value {
            Value::Null { kind } if kind.is_empty() || pointee.is_some() || wanted.is_empty() => {
                "nil".into()
            }
            Value::Null { .. } => format!("*new({wanted})"),
            Value::Named { name } => self.qualified(name),
            Value::Made { by, then } => self.recipe(by, then, wanted),
            Value::Stub { returns } => self.stub(returns, wanted),
            Value::Opaque { kind, text } => format!("<{}>", format!("{kind} {text}").trim()),
            Value::Variant { name, fields, .. } => {
                let name = name.as_str();
                fields
                    .iter()
                    .map(|(_, inner)| match name {
                        "error" => self.value(inner, name),
                        _ => self.typed(inner, name),
                    })
                    .collect()
            }
            _ if let Some(written) = self.standard(value, wanted) => written,
            Value::Record { kind, fields, private } => {
                let types = self.declared(kind);
                let field = |(name, value): &(String, Value)| {
                    let wanted = types.fields.get(name).map_or("", String::as_str);
                    format!("{name}: {}", self.value(value, wanted))
                };
                let is_set = |(_, value): &&(String, Value)| !matches!(value, Value::Null { .. });
                let fields = list(fields.iter().chain(private).filter(is_set).map(field));
                let name = self.qualified(kind);
                let instance = if name.ends_with(']') { "" } else { &types.instance };
                // Methods with either kind of receiver are in a pointer's method set.
                let is_interface = self.declared(wanted).underlying.starts_with("interface");
                let mark = if pointee.is_some() || is_interface { "&" } else { "" };
                format!("{mark}{name}{instance}{{{fields}}}")
            }
            _ if let Some(pointee) = pointee => {
                format!("&[]{pointee}{{{}}}[0]", self.value(value, pointee))
            }
            Value::Bool { v } => v.to_string(),
            Value::Int { v, .. } => v.to_string(),
            Value::Float { v } => float(v.0),
            Value::Char { v } if v.is_ascii_graphic() && !"'\\".contains(*v) => format!("'{v}'"),
            Value::Char { v } => format!("'\\U{:08x}'", u32::from(*v)),
            Value::Text { v } => self.content(v.as_bytes(), wanted == "[]byte"),
            Value::Bytes { kind, v } => self.content(v, kind != "string" && wanted != "string"),
            Value::Seq { kind, items, .. } if ["results", "arguments"].contains(&kind.as_str()) => {
                format!("({})", list(items.iter().map(|item| self.value(item, ""))))
            }
            Value::Seq { kind, items, .. } | Value::Set { kind, items } => {
                self.sequence(kind, items, wanted)
            }
            Value::Map { kind, entries } => {
                let kind = self.collection(kind, wanted, "map[string]interface{}");
                let (keys, values) = self.members(&kind);
                let entry = |(key, value): &(Value, Value)| {
                    format!("{}: {}", self.value(key, &keys), self.value(value, &values))
                };
                format!("{kind}{{{}}}", list(entries.iter().map(entry)))
            }
        }
    }

    fn content(&self, bytes: &[u8], is_slice: bool) -> String {
        if is_slice { format!("[]byte({})", quoted(bytes)) } else { quoted(bytes) }
    }

    fn collection(&self, kind: &str, wanted: &str, usual: &str) -> String {
        match kind {
            _ if !self.declared(wanted).underlying.is_empty()
                && !self.members(wanted).1.is_empty() =>
            {
                wanted.into()
            }
            "" if self.members(wanted).1.is_empty() => usual.into(),
            "" => wanted.into(),
            _ => self.qualified(kind),
        }
    }

    fn sequence(&self, kind: &str, items: &[Value], wanted: &str) -> String {
        if let Some(element) = wanted.strip_prefix("<-chan ") {
            let sends = items.iter().map(|item| format!("c <- {}; ", self.value(item, element)));
            let (count, sends) = (items.len(), sends.collect::<String>());
            return format!(
                "func() {wanted} {{ c := make(chan {element}, {count}); {sends}close(c); return c }}()"
            );
        }
        let kind = self.collection(kind, wanted, "[]interface{}");
        let element = self.members(&kind).1;
        format!("{kind}{{{}}}", list(items.iter().map(|item| self.value(item, &element))))
    }

    /// A type of the standard library that the kit builds from text or a number.
    fn standard(&self, value: &Value, wanted: &str) -> Option<String> {
        let plain = match value {
            Value::Bytes { v, .. } => quoted(v),
            Value::Text { .. } | Value::Int { .. } | Value::Float { .. } if !wanted.is_empty() => {
                self.value(value, "")
            }
            _ => return None,
        };
        let parsed = |call: String| format!("func() {wanted} {{ v, _ := {call}; return v }}()");
        let digits = quoted(plain.trim_matches('"').as_bytes());
        Some(match wanted {
            "error" => format!("errors.New({plain})"),
            "*big.Int" if plain.parse::<i64>().is_ok() => format!("big.NewInt({plain})"),
            "*big.Int" => parsed(format!("new(big.Int).SetString({digits}, 10)")),
            "*big.Float" | "*big.Rat" => {
                parsed(format!("new({}).SetString({digits})", &wanted[1..]))
            }
            "*url.URL" => parsed(format!("url.Parse({plain})")),
            "*bytes.Reader" => format!("bytes.NewReader([]byte({plain}))"),
            "*strings.Builder" => {
                format!(
                    "func() {wanted} {{ v := new(strings.Builder); v.WriteString({plain}); return v }}()"
                )
            }
            "io.ReadCloser" => format!("io.NopCloser(strings.NewReader({plain}))"),
            _ if wanted == "*bytes.Buffer"
                || wanted.starts_with("io.") && wanted.contains("Writer") =>
            {
                format!("bytes.NewBufferString({plain})")
            }
            _ if wanted == "*strings.Reader" || wanted.starts_with("io.") => {
                format!("strings.NewReader({plain})")
            }
            _ => return None,
        })
    }

    fn recipe(&self, by: &Call, then: &[Call], wanted: &str) -> String {
        let results = self.signature(by).results;
        let (start, made) = match (by.function.as_str(), by.args.as_slice()) {
            ("time.Unix", [seconds, nanoseconds, offset @ ..]) => {
                let zone = offset.first().map_or("UTC()".into(), |offset| {
                    format!("In(time.FixedZone(\"\", {}))", self.value(offset, ""))
                });
                let parts = list([seconds, nanoseconds].map(|part| self.value(part, "")));
                (format!("time.Unix({parts}).{zone}"), "time.Time")
            }
            _ => (self.call(by), results.first().map_or(wanted, String::as_str)),
        };
        let (kind, mark) = match (made.strip_prefix('*'), wanted.strip_prefix('*')) {
            (Some(pointee), None) if pointee == wanted => (wanted, "*"),
            (None, Some(pointee)) if pointee == made => (wanted, "&"),
            _ => (made, ""),
        };
        if then.is_empty() && results.len() <= 1 && mark != "&" {
            return format!("{mark}{start}");
        }
        let step =
            |step: &Call| format!("{}; ", self.call_with(step, Some("v"), &self.arguments(step)));
        let looped = |times, step| format!("for i := 0; i < {times}; i++ {{ {step}}}; ");
        let (ignored, steps) = (
            ", _".repeat(results.len().saturating_sub(1)),
            written_steps(then, step, looped).concat(),
        );
        format!("func() {kind} {{ v{ignored} := {start}; {steps}return {mark}v }}()")
    }

    fn stub(&self, returns: &[Value], wanted: &str) -> String {
        let underlying = self.declared(wanted).underlying;
        let signature = if underlying.is_empty() { wanted } else { &underlying };
        let results = results_of(signature);
        let turn = |first: Option<&Value>| {
            let given = first.into_iter().map(Some).chain(std::iter::repeat(None));
            list(results.iter().zip(given).map(|(kind, value)| match value {
                Some(value) => self.value(value, kind),
                None if *kind == "error" => "nil".into(),
                None => format!("*new({kind})"),
            }))
        };
        match returns {
            _ if results.is_empty() => format!("{signature} {{}}"),
            [] | [_] => format!("{signature} {{ return {} }}", turn(returns.first())),
            [first, rest @ ..] => {
                let cases = rest.iter().enumerate().map(|(index, value)| {
                    format!("case {}: return {}; ", index + 1, turn(Some(value)))
                });
                let (count, cases, first) =
                    (returns.len(), String::from_iter(cases), turn(Some(first)));
                format!(
                    "func() {signature} {{ n := -1; return {signature} \
                     {{ switch n++; n % {count} {{ {cases}}}; return {first} }} }}()"
                )
            }
        }
    }
}

impl Notes {
    /// The type of each of a call's arguments.
    pub fn parameter_types(&self, call: &Call) -> Vec<String> {
        let kind = |index| self.parameters.get(index).or(self.parameters.last()).cloned();
        (0..call.args.len()).map(|index| kind(index).unwrap_or_default()).collect()
    }
}

/// The types of the results in `func(…) …`.
fn results_of(signature: &str) -> Vec<&str> {
    let mut depth = 0;
    let end = signature.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ')' && depth == 0
    });
    let results = end.map_or("", |end| signature[end + 1..].trim());
    match results.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')) {
        Some(inside) => inside.split(',').filter_map(|one| one.split_whitespace().last()).collect(),
        None => Vec::from_iter(Some(results).filter(|only| !only.is_empty())),
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn float(number: f64) -> String {
    match number {
        _ if number.is_nan() => "math.NaN()".into(),
        _ if number.is_infinite() => format!("math.Inf({})", number.signum()),
        0.0 if number.is_sign_negative() => "math.Copysign(0, -1)".into(),
        _ => format!("{number:?}"),
    }
}

pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            let _ = match c {
                '"' | '\\' | '\n' | '\t' | '\r' => write!(text, "{}", c.escape_default()),
                ' '..='~' => text.write_char(c),
                _ if c.is_alphanumeric() => text.write_char(c),
                '\0'..='\u{ffff}' => write!(text, "\\u{:04x}", u32::from(c)),
                _ => write!(text, "\\U{:08x}", u32::from(c)),
            };
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text + "\""
}
