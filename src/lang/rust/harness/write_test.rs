//! Writes a difference as a test that passes on the old code.

use super::signature::Form;
use super::ty::Ty;
use super::write::Writer;
use crate::compare::protocol::{Observation, Outcome};
use crate::compare::value::{Call, Value};

impl Writer<'_> {
    pub fn test(self, calls: &[Call], seen: &Observation) -> String {
        let Some((last, earlier)) = calls.split_last() else { return String::new() };
        let mut lines: Vec<String> =
            earlier.iter().map(|call| format!("let _ = {};", self.call(call))).collect();
        let signature = self.signature(last);
        let inputs = signature.iter().flat_map(|signature| &signature.inputs);
        let inputs = inputs.zip(last.receiver.iter().chain(&last.args)).enumerate();
        let (mut variables, mut afterwards) = (Vec::new(), Vec::new());
        for (index, (input, value)) in
            inputs.filter(|(_, (input, _))| input.ty.is_mutable() && !input.ty.is_formatter())
        {
            let name = if input.name == "self" { "subject" } else { &input.name };
            let owned = match input.ty.referent() {
                Ty::Slice(of) => Ty::standard("vec::Vec", [(**of).clone()]),
                other => other.clone(),
            };
            lines.push(format!("let mut {name} = {};", self.typed(value, &owned)));
            let state = seen.after.get(index).filter(|state| !matches!(state, Value::Null { .. }));
            afterwards.extend(state.into_iter().flat_map(|state| self.assertions(name, state)));
            variables.push((index, name.to_owned()));
        }
        let call = self.call_with(last, &variables);
        let is_async = signature.as_ref().is_some_and(|signature| signature.form == Form::Async);
        let mut heading = if is_async { "#[tokio::test]\nasync " } else { "#[test]\n" }.to_owned();
        match &seen.outcome {
            Outcome::Returned { value: Value::Null { kind } } if kind == "()" => {
                lines.push(format!("{call};"))
            }
            Outcome::Returned { value } => match self.assertions(&call, value) {
                one if one.len() == 1 => lines.extend(one),
                _ => {
                    lines.push(format!("let result = {call};"));
                    lines.extend(self.assertions("result", value));
                }
            },
            Outcome::Refused { kind } if kind == "Err" => {
                lines.push(format!("assert!({call}.is_err());"))
            }
            Outcome::Refused { kind: case } if case != "panic" => {
                lines.push(format!(
                    "assert!(format!(\"{{:?}}\", {call}.err()).contains({case:?}));"
                ));
            }
            _ => {
                heading.insert_str(0, "#[should_panic]\n");
                lines.push(format!("let _ = {call};"));
            }
        }
        let name = last
            .place()
            .1
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .trim_start_matches("r#")
            .to_lowercase();
        afterwards
            .extend(seen.printed().map(|it| format!("// With --nocapture, it prints {it:?}")));
        let body: String =
            lines.iter().chain(&afterwards).map(|line| format!("    {line}\n")).collect();
        format!("{heading}fn {name}_behaves_as_before() {{\n{body}}}\n")
    }

    /// They take the project's own types apart, since those may have no `PartialEq`.
    fn assertions(self, subject: &str, value: &Value) -> Vec<String> {
        let within = |part: &str, value| self.assertions(&format!("{subject}{part}"), value);
        match value {
            Value::Opaque { kind, text } if kind == "Debug" => {
                vec![format!("assert_eq!(format!(\"{{:?}}\", {subject}), {text:?});")]
            }
            Value::Opaque { .. } => Vec::new(),
            Value::Null { kind } if kind.is_empty() => {
                vec![format!("assert!({subject}.is_none());")]
            }
            Value::Record { fields, .. } => {
                fields.iter().flat_map(|(name, value)| within(&format!(".{name}"), value)).collect()
            }
            Value::Variant { fields, .. } if fields.is_empty() => {
                vec![format!("assert!(matches!({subject}, {}));", self.value(value))]
            }
            Value::Seq { kind, items, .. }
                if ["Ok", "Some"].contains(&&**kind) && items.len() == 1 =>
            {
                let inner = self.assertions(&format!("{subject}.unwrap()"), &items[0]);
                match inner.len() {
                    0 => vec![format!("{subject}.unwrap();")],
                    1 => inner,
                    _ => {
                        let bound = format!("let inner = {subject}.unwrap();");
                        [vec![bound], self.assertions("inner", &items[0])].concat()
                    }
                }
            }
            // It may be an iterator, a slice or a vector, of values or of references.
            Value::Seq { items, fixed: false, .. } if items.iter().all(is_plain) => {
                let seen = format!("format!(\"{{:?}}\", Vec::from_iter({subject}))");
                vec![format!("assert_eq!({seen}, r#\"{}\"#);", self.value(value))]
            }
            Value::Seq { items, fixed: false, .. } => {
                let name = format!("items{}", subject.len());
                let each = items.iter().flat_map(|item| {
                    let next = format!("let item = {name}.next().unwrap();");
                    [vec![next], self.assertions("item", item)].concat()
                });
                let first = format!("let mut {name} = {subject}.into_iter();");
                [first]
                    .into_iter()
                    .chain(each)
                    .chain([format!("assert!({name}.next().is_none());")])
                    .collect()
            }
            Value::Set { .. } | Value::Map { .. } => {
                vec![format!(
                    "assert_eq!({subject}.clone(), {});",
                    self.typed(value, &Ty::Inferred)
                )]
            }
            Value::Variant { .. } => {
                vec![format!("assert_eq!({subject}, {});", self.typed(value, &Ty::Inferred))]
            }
            _ => vec![format!("assert_eq!({subject}, {});", self.value(value))],
        }
    }
}

/// `Debug` shows it just as [`Writer::value`] does.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Seq { items, .. } => items.iter().all(is_plain),
        Value::Text { v } => !v.contains('#'),
        Value::Null { .. } | Value::Bool { .. } | Value::Int { .. } | Value::Char { .. } => true,
        _ => false,
    }
}
