//! The engine's parts that need no sandbox.

mod fitting;
mod rules;
mod values;

use super::protocol::{Observation, Outcome};
use super::value::{Call, Value, Width};

fn int(v: i128) -> Value {
    Value::int(v, Width::Any)
}

fn call(args: impl Into<Vec<Value>>) -> Call {
    Call { function: "a.py:f".into(), args: args.into(), ..Call::default() }
}

fn seen(outcome: Outcome) -> Observation {
    Observation::of(outcome)
}

fn returned(value: Value) -> Observation {
    seen(Outcome::Returned { value })
}
