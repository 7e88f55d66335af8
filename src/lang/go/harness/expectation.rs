//! A call and what it gave, as a Go test for the package that it was made in.

use super::source::{Writer, quoted};
use crate::compare::difference::error_codes;
use crate::compare::harness::Job;
use crate::compare::protocol::{Observation, Outcome};
use crate::compare::value::{Call, Value};

/// Those that written values may name.
const PACKAGES: [&str; 14] = [
    "bytes",
    "context",
    "encoding/json",
    "errors",
    "fmt",
    "io",
    "math",
    "math/big",
    "net/http",
    "net/url",
    "os",
    "reflect",
    "strings",
    "time",
];

pub fn test(calls: &[Call], seen: &Observation, job: &Job<'_>) -> String {
    let Some((call, earlier)) = calls.split_last() else { return String::new() };
    let mut test = Test { writer: Writer::new(job, call), lines: Vec::new() };
    test.lines.extend(earlier.iter().map(|call| test.writer.call(call)));
    test.last_call(call, seen);
    let body: String = test.lines.iter().map(|line| format!("\t{line}\n")).collect();
    let mut imports = Vec::from_iter(PACKAGES.into_iter().filter(|path| mentions(&body, path)));
    imports.push("testing");
    imports.sort_unstable();
    let imports: String = imports.iter().map(|path| format!("\t\"{path}\"\n")).collect();
    let package = test.writer.signature(call).package;
    let name = call.place().1.trim_end_matches('}').replace(['.', '{'], "_");
    format!(
        "package {package}\n\nimport (\n{imports})\n\nfunc TestUnchanged_{name}(t *testing.T) {{\n{body}}}\n"
    )
}

/// Outside its strings.
fn mentions(source: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let source = source.replace("\\\\", "").replace("\\\"", "").replace("'\"'", "");
    let mut words = source
        .split('"')
        .step_by(2)
        .flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)));
    words.any(|word| word.split_once('.').is_some_and(|(first, _)| first == name))
}

struct Test<'a> {
    writer: Writer<'a>,
    lines: Vec<String>,
}

impl Test<'_> {
    fn last_call(&mut self, call: &Call, seen: &Observation) {
        let signature = self.writer.signature(call);
        let receiver = call.receiver.iter().map(|value| (value, signature.receiver.clone()));
        let inputs = receiver.chain(call.args.iter().zip(signature.parameter_types(call)));
        let (mut written, mut watched) = (Vec::new(), Vec::new());
        for (index, (value, kind)) in inputs.enumerate() {
            let is_receiver = index == 0 && call.receiver.is_some();
            let after = seen.after.get(index).filter(|after| is_visible(value, after));
            if !is_receiver && after.is_none() {
                written.push(self.writer.value(value, &kind));
                continue;
            }
            let name = if is_receiver { "receiver".into() } else { format!("input{index}") };
            self.lines.push(format!("{name} := {}", self.writer.typed(value, &kind)));
            watched.extend(after.map(|after| (name.clone(), after, kind)));
            written.push(name);
        }
        let receiver = call.receiver.is_some().then(|| written.remove(0));
        let made = self.writer.call_with(call, receiver.as_deref(), &written);
        if seen.printed().is_some() {
            self.lines.push("os.Stdout, _ = os.CreateTemp(t.TempDir(), \"\")".into());
            self.lines
                .insert(0, "defer func(real *os.File) { os.Stdout = real }(os.Stdout)".into());
        }
        self.outcome(&made, &seen.outcome, &signature.results);
        for (name, after, kind) in watched {
            self.expect(&name, after, &kind);
        }
        if seen.printed().is_some() {
            self.lines.push("printed, _ := os.ReadFile(os.Stdout.Name())".into());
            self.equal("string(printed)", &quoted(seen.output.as_bytes()));
        }
    }

    fn outcome(&mut self, call: &str, outcome: &Outcome, results: &[String]) {
        let can_fail = results.last().is_some_and(|last| last == "error");
        let kinds = &results[..results.len() - usize::from(can_fail)];
        match outcome {
            Outcome::Returned { value } => {
                let values = match value {
                    Value::Seq { items, .. } if kinds.len() > 1 => items.as_slice(),
                    Value::Null { .. } if kinds.is_empty() => &[],
                    _ => std::slice::from_ref(value),
                };
                let name =
                    |index| if index == 0 { "got".into() } else { format!("got{}", index + 1) };
                let mut names: Vec<String> = (0..values.len()).map(name).collect();
                names.extend(can_fail.then(|| "err".into()));
                let assigned =
                    if names.is_empty() { String::new() } else { names.join(", ") + " := " };
                self.lines.push(format!("{assigned}{call}"));
                if can_fail {
                    self.fail_if("err != nil", "t.Fatal(err)");
                }
                for (index, (name, value)) in names.iter().zip(values).enumerate() {
                    let count = self.lines.len();
                    self.expect(name, value, kinds.get(index).map_or("", String::as_str));
                    self.lines.extend((self.lines.len() == count).then(|| format!("_ = {name}")));
                }
            }
            Outcome::Refused { kind } if can_fail && kind != "panic" => {
                self.lines.push(format!("{}err := {call}", "_, ".repeat(kinds.len())));
                self.fail_if("err == nil", "t.Fatal(\"want an error\")");
                for word in kind.split(' ').take_while(|word| *word != "error") {
                    let matches =
                        match word.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
                            Some(kind) => format!("errors.As(err, new({kind}))"),
                            None => format!("errors.Is(err, {word})"),
                        };
                    self.fail_if(
                        &format!("!{matches}"),
                        &format!("t.Errorf(\"got %v, want {word}\", err)"),
                    );
                }
                self.codes(kind);
            }
            Outcome::Refused { .. } | Outcome::Crashed { .. } => self.lines.extend([
                "func() {".into(),
                "\tdefer func() { _ = recover() }()".into(),
                format!("\t{call}"),
                "\tt.Error(\"want a panic\")".into(),
                "}()".into(),
            ]),
            Outcome::Unfit { .. } | Outcome::GaveUp { .. } => self.lines.push(call.into()),
        }
    }

    /// Checks the error's status or code, where it has one of the project's own types.
    fn codes(&mut self, kind: &str) {
        let own = kind.split(' ').find_map(|word| word.strip_prefix('(')?.strip_suffix(')'));
        for (own, (name, code)) in own.into_iter().cycle().zip(error_codes(kind)) {
            let differs =
                format!("own := new({own}); errors.As(err, own) && (*own).{name} != {code}");
            self.fail_if(&differs, &format!("t.Errorf(\"got %v\", (*own).{name})"));
        }
    }

    /// A struct is checked field by field, since only its public state is known.
    fn expect(&mut self, place: &str, value: &Value, kind: &str) {
        match value {
            Value::Record { kind, fields, .. } => {
                let types = self.writer.declared(kind).fields;
                for (name, value) in fields {
                    let kind = types.get(name).map_or("", String::as_str);
                    self.expect(&format!("{place}.{name}"), value, kind);
                }
            }
            Value::Variant { name, fields, .. } => {
                for (_, value) in fields {
                    self.expect(&format!("{place}.({name})"), value, name);
                }
            }
            Value::Opaque { kind, text } if kind == "time.Time" => {
                self.equal(&format!("{place}.Format(time.RFC3339Nano)"), &quoted(text.as_bytes()));
            }
            Value::Opaque { .. } => {}
            Value::Null { .. } => {
                self.fail_if(&format!("{place} != nil"), &complaint(place, "nil"))
            }
            Value::Text { .. } | Value::Int { .. } if is_printable(kind) => {
                let want = self.writer.value(value, "");
                let want = if want.starts_with('"') { want } else { quoted(want.as_bytes()) };
                self.equal(&format!("fmt.Sprint({place})"), &want);
            }
            // The kit looks through an interface, and through a pointer in it.
            _ if self.writer.declared(kind).underlying.starts_with("interface") => {
                let held = format!("reflect.Indirect(reflect.ValueOf({place}))");
                let want = self.writer.value(value, "");
                match value {
                    Value::Bool { .. } => self.equal(&format!("{held}.Bool()"), &want),
                    Value::Text { .. } => self.equal(&format!("{held}.String()"), &want),
                    Value::Int { .. } => self.equal(
                        &format!("fmt.Sprintf(\"%d\", {held}.Interface())"),
                        &quoted(want.as_bytes()),
                    ),
                    _ => {}
                }
            }
            _ if let Some(pointee) = kind.strip_prefix('*') => {
                self.expect(&format!("(*{place})"), value, pointee)
            }
            Value::Seq { kind, .. } if kind == "iterator" => {}
            Value::Seq { items, kind: own, .. } if !is_literal(value) => {
                self.fail_if(
                    &format!("len({place}) != {}", items.len()),
                    &complaint(place, "another length"),
                );
                let element = self.writer.members(if own.is_empty() { kind } else { own }).1;
                for (index, item) in items.iter().enumerate() {
                    self.expect(&format!("{place}[{index}]"), item, &element);
                }
            }
            Value::Map { entries, .. } if !is_literal(value) => {
                let (keys, values) = self.writer.members(kind);
                self.equal(&format!("len({place})"), &entries.len().to_string());
                for (key, value) in entries {
                    self.expect(
                        &format!("{place}[{}]", self.writer.value(key, &keys)),
                        value,
                        &values,
                    );
                }
            }
            Value::Float { v } if v.0.is_nan() => {
                self.fail_if(&format!("!math.IsNaN(float64({place}))"), &complaint(place, "NaN"));
            }
            Value::Seq { .. } | Value::Map { .. } | Value::Bytes { .. } => {
                let want = self.writer.typed(value, kind);
                let differs = format!("want := ({want}); !reflect.DeepEqual({place}, want)");
                self.fail_if(&differs, &format!("t.Errorf(\"got %#v, want %#v\", {place}, want)"));
            }
            _ => self.equal(place, &self.writer.value(value, "")),
        }
    }

    fn equal(&mut self, place: &str, want: &str) {
        let complaint = format!("t.Errorf(\"got %v, want %v\", {place}, {want})");
        self.fail_if(&format!("{place} != {want}"), &complaint);
    }

    fn fail_if(&mut self, condition: &str, action: &str) {
        self.lines.extend([format!("if {condition} {{"), format!("\t{action}"), "}".into()]);
    }
}

fn complaint(place: &str, wanted: &str) -> String {
    format!("t.Fatalf(\"got %#v, want {wanted}\", {place})")
}

/// The kit sees these as the text that they print.
fn is_printable(kind: &str) -> bool {
    ["*big.", "*bytes.", "*strings.", "io."].iter().any(|start| kind.starts_with(start))
}

fn is_visible(before: &Value, after: &Value) -> bool {
    !matches!(before, Value::Stub { .. })
        && !matches!(after, Value::Null { .. } | Value::Opaque { .. })
}

/// Whether all of it is known, so that it can be written out.
fn is_literal(value: &Value) -> bool {
    match value {
        Value::Record { .. } | Value::Opaque { .. } => false,
        Value::Seq { items, .. } => items.iter().all(is_literal),
        Value::Map { entries, .. } => entries.iter().all(|(_, value)| is_literal(value)),
        Value::Variant { fields, .. } => fields.iter().all(|(_, value)| is_literal(value)),
        _ => true,
    }
}
