//! Writes values and calls as Rust that compiles in the file that defines the function.

use super::signature::{Form, Signature};
use super::ty::{Ty, WRAPPERS};
use crate::compare::harness::Job;
use crate::compare::value::{Call, Value, written_steps};

/// Without a job, it knows no signature, and writes a value as plainly as it can.
#[derive(Clone, Copy)]
pub struct Writer<'a>(pub Option<&'a Job<'a>>);

impl Writer<'_> {
    pub fn signature(self, call: &Call) -> Option<Signature> {
        serde_json::from_value(self.0?.find(&call.function)?.definition.notes.clone()).ok()
    }

    pub fn call(self, call: &Call) -> String {
        self.call_with(call, &[])
    }

    /// `variables` stand for some of the inputs, by their positions.
    pub fn call_with(self, call: &Call, variables: &[(usize, String)]) -> String {
        let values: Vec<&Value> = call.receiver.iter().chain(&call.args).collect();
        let Some(signature) = self.signature(call) else {
            let passed = list(values.iter().map(|value| self.value(value)));
            return match call.function.strip_prefix("parse ") {
                Some(name) => format!("{passed}.parse::<{name}>().unwrap()"),
                None => format!("{}({passed})", call.place().1.replace('.', "::")),
            };
        };
        // A step of a recipe has no receiver of its own.
        let missing = signature.inputs.len().saturating_sub(values.len());
        let mut format = None;
        let mut inputs = Vec::new();
        for (index, input) in signature.inputs.iter().enumerate() {
            let variable = variables.iter().find(|(at, _)| *at == index);
            inputs.push(match (variable, index.checked_sub(missing).map(|index| values[index])) {
                (Some((_, name)), _) if input.ty.is_mutable() => format!("&mut {name}"),
                (Some((_, name)), _) if input.ty != *input.ty.referent() => format!("&{name}"),
                (Some((_, name)), _) => name.clone(),
                (_, Some(Value::Named { name })) if input.ty.is_formatter() => {
                    format = Some(name.as_str());
                    "f".into()
                }
                (_, value) => value.map_or("_".into(), |value| self.typed(value, &input.ty)),
            });
        }
        let plain = written_call(&signature, &inputs);
        match (format, signature.implemented.as_ref().map(Ty::name)) {
            (None, _) => plain,
            (Some(format), Some(name @ ("Display" | "Debug"))) => {
                let debug = if format == "{}" { ":?}" } else { "?}" };
                let format = format.replace('}', if name == "Debug" { debug } else { "}" });
                format!("format!({format:?}, {})", unborrowed(&inputs[0]))
            }
            (Some(format), _) => format!("format!({format:?}, std::fmt::from_fn(|f| {plain}))"),
        }
    }

    /// A value as an expression of exactly this type.
    pub fn typed(self, value: &Value, ty: &Ty) -> String {
        let argument = |index: usize| ty.arguments().get(index).unwrap_or(&Ty::Inferred);
        let each = |items: &[Value]| list(items.iter().map(|item| self.typed(item, argument(0))));
        let name = ty.name();
        match (value, ty) {
            (Value::Text { v }, Ty::Reference { is_mutable: false, to }) if to.name() == "str" => {
                format!("{v:?}")
            }
            (Value::Text { v }, Ty::Reference { to, .. })
                if ["Path", "OsStr"].contains(&to.name()) =>
            {
                format!("{v:?}.as_ref()")
            }
            (_, Ty::Reference { to, .. }) if to.is_mutable() => self.typed(value, to),
            (_, Ty::Reference { is_mutable: true, to }) => {
                format!("&mut {}", self.typed(value, to))
            }
            (_, Ty::Reference { to, .. }) => format!("&{}", self.typed(value, to)),
            (Value::Text { v }, _) if name == "String" => format!("{v:?}.to_string()"),
            (Value::Text { v }, _) if name == "PathBuf" => {
                format!("std::path::PathBuf::from({v:?})")
            }
            (Value::Text { v }, _) => format!("{v:?}.into()"),
            (Value::Stub { returns }, Ty::Callback { arity, returns: ty }) => {
                let result = returns.first().map_or("()".into(), |value| self.typed(value, ty));
                format!("|{}| {result}", list((0..*arity).map(|_| "_".into())))
            }
            _ if WRAPPERS.contains(&name) && ty.arguments().len() == 1 => match argument(0) {
                Ty::Slice(_) => format!("{}.to_vec().into()", self.typed(value, argument(0))),
                inner if name == "Cow" => format!("Cow::Owned({})", self.typed(value, inner)),
                inner if name == "Cursor" => {
                    format!("std::io::Cursor::new({})", self.typed(value, inner))
                }
                inner => format!("{name}::new({})", self.typed(value, inner)),
            },
            (Value::Int { v, .. }, _) if name.starts_with("NonZero") => {
                format!("{name}::new({v}).unwrap()")
            }
            (Value::Int { v, .. }, _) if name == "f32" || name == "f64" => format!("{v}.0"),
            (Value::Bytes { v, .. }, Ty::Slice(_)) => format!("b\"{}\"[..]", v.escape_ascii()),
            (Value::Bytes { v, .. }, _) => format!("b\"{}\".to_vec()", v.escape_ascii()),
            (Value::Seq { items, fixed: false, .. } | Value::Set { items, .. }, _) => {
                match (ty, name) {
                    (Ty::Slice(_), _) => format!("[{}]", each(items)),
                    (_, "IntoIter") => format!("vec![{}].into_iter()", each(items)),
                    (_, "Vec" | "") if matches!(value, Value::Seq { .. }) => {
                        format!("vec![{}]", each(items))
                    }
                    _ => format!("[{}].into_iter().collect()", each(items)),
                }
            }
            (Value::Seq { kind, items, .. }, _) => {
                let at = |index| if matches!(ty, Ty::Tuple(_)) { index } else { 0 };
                let items = items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.typed(item, argument(at(index))));
                fixed(kind, items.collect())
            }
            (Value::Map { entries, .. }, _) => {
                let entry = |(key, value): &(Value, Value)| {
                    format!(
                        "({}, {})",
                        self.typed(key, argument(0)),
                        self.typed(value, argument(1))
                    )
                };
                format!("[{}].into_iter().collect()", list(entries.iter().map(entry)))
            }
            (Value::Record { kind, fields, private }, _) => {
                let fields: Vec<_> = fields.iter().chain(private).cloned().collect();
                construction(bare(kind), &fields, |value| self.typed(value, &Ty::Inferred))
            }
            (Value::Variant { kind, name, fields }, _) => {
                construction(&format!("{}::{name}", bare(kind)), fields, |value| {
                    self.typed(value, &Ty::Inferred)
                })
            }
            _ => self.value(value),
        }
    }

    /// A value as `Debug` would show it, more or less.
    pub fn value(self, value: &Value) -> String {
        let each = |items: &[Value]| items.iter().map(|item| self.value(item)).collect::<Vec<_>>();
        match value {
            Value::Null { kind } => if kind.is_empty() { "None" } else { kind }.into(),
            Value::Bool { v } => v.to_string(),
            Value::Int { v, .. } => v.to_string(),
            Value::Float { v } if v.0.is_nan() => "f64::NAN as _".into(),
            Value::Float { v } if v.0.is_infinite() => format!("{:?} / 0.0", v.0.signum()),
            Value::Float { v } => format!("{:?}", v.0),
            Value::Char { v } => format!("{v:?}"),
            Value::Text { v } => format!("{v:?}"),
            Value::Bytes { v, .. } => format!("b\"{}\"", v.escape_ascii()),
            Value::Seq { kind, items, fixed: true } => fixed(kind, each(items)),
            Value::Seq { items, .. } | Value::Set { items, .. } => {
                format!("[{}]", list(each(items)))
            }
            Value::Map { entries, .. } => {
                let entry = |(key, value): &(Value, Value)| {
                    format!("({}, {})", self.value(key), self.value(value))
                };
                format!("[{}]", list(entries.iter().map(entry)))
            }
            Value::Record { kind, fields, .. } => {
                construction(bare(kind), fields, |value| self.value(value))
            }
            Value::Variant { kind, name, fields } => {
                construction(&format!("{}::{name}", bare(kind)), fields, |value| self.value(value))
            }
            Value::Named { name } => name.clone(),
            Value::Made { by, then } if then.is_empty() => self.made(by),
            Value::Made { by, then } => {
                let looped = |times, step| format!("for _ in 0..{times} {{ {step}}} ");
                let steps = written_steps(then, |step| self.step(step), looped).concat();
                format!("{{ let mut it = {}; {steps}it }}", self.made(by))
            }
            Value::Stub { .. } => "|| ()".into(),
            Value::Opaque { text, .. } if text.is_empty() => "_".into(),
            Value::Opaque { text, .. } => text.replace('\n', " "),
        }
    }

    fn made(self, by: &Call) -> String {
        let is_wrapped =
            self.signature(by).is_some_and(|found| found.returns.unwrapped().is_some());
        self.call(by) + if is_wrapped { ".unwrap()" } else { "" }
    }

    fn step(self, step: &Call) -> String {
        let call = self.call_with(step, &[(0, "it".into())]);
        let Some(signature) = self.signature(step) else { return format!("{call}; ") };
        let consumes =
            signature.inputs.first().is_some_and(|first| first.ty == *first.ty.referent());
        match (consumes, signature.returns.unwrapped()) {
            (true, Some(_)) => format!("it = {call}.unwrap(); "),
            (true, None) => format!("it = {call}; "),
            (false, Some(_)) => format!("let _ = {call}; "),
            (false, None) => format!("{call}; "),
        }
    }
}

fn written_call(signature: &Signature, inputs: &[String]) -> String {
    let Signature { name, owner, implemented, form, .. } = signature;
    let spelled = |ty: &Ty| match ty {
        Ty::Path { path, .. } => path.trim_start_matches("invigil_kit::").to_owned(),
        other => format!("<{other}>"),
    };
    let callee = owner.as_ref().map_or(name.clone(), |owner| format!("{}::{name}", spelled(owner)));
    let all = list(inputs.iter().cloned());
    let call = match (owner, implemented, inputs) {
        _ if matches!(form, Form::Constant | Form::Static) => callee,
        (Some(owner), Some(implemented), [text]) if implemented.name() == "FromStr" => {
            format!("{text}.parse::<{}>()", spelled(owner))
        }
        // A trait that is named by its path may not be in scope.
        (Some(owner), Some(implemented @ Ty::Path { path, .. }), _) if path.contains("::") => {
            format!("<{owner} as {implemented}>::{name}({all})")
                .replace("invigil_kit::", "")
                .replace(",>", ">")
        }
        (.., [receiver, rest @ ..]) if signature.takes_self() => match unborrowed(receiver) {
            number if number.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => {
                format!("{callee}({all})")
            }
            block if block.starts_with('{') => {
                format!("({block}).{name}({})", list(rest.iter().cloned()))
            }
            receiver => format!("{receiver}.{name}({})", list(rest.iter().cloned())),
        },
        _ => format!("{callee}({all})"),
    };
    if *form == Form::Async { call + ".await" } else { call }
}

fn unborrowed(expression: &str) -> &str {
    expression.trim_start_matches('&').trim_start_matches("mut ")
}

fn bare(kind: &str) -> &str {
    if kind == "Ordering" {
        "std::cmp::Ordering"
    } else {
        kind.rsplit(':').next().unwrap_or_default()
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn fixed(kind: &str, items: Vec<String>) -> String {
    match kind {
        "array" => format!("[{}]", list(items)),
        ".." | "..=" => format!("({})", items.join(kind)),
        "tuple" | "" if items.len() == 1 => format!("({},)", items[0]),
        "tuple" => format!("({})", list(items)),
        _ => format!("{kind}({})", list(items)),
    }
}

fn construction(
    path: &str,
    fields: &[(String, Value)],
    write: impl Fn(&Value) -> String,
) -> String {
    match fields {
        [] => path.into(),
        [(first, _), ..] if first == "0" => {
            format!("{path}({})", list(fields.iter().map(|(_, value)| write(value))))
        }
        _ => {
            let fields = fields.iter().map(|(name, value)| format!("{name}: {}", write(value)));
            format!("{path} {{ {} }}", list(fields))
        }
    }
}
