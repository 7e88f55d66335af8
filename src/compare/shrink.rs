//! Calls that are like a given one, but simpler.

use super::parts::Part;
use super::value::{Call, Value};

/// Each is smaller than `call`, and the smallest come first.
pub fn simpler(call: &Call) -> Vec<Call> {
    let mut all = shorter(call);
    let parts = call.parts();
    // A key that lost some letters makes a call shorter, but no easier to read.
    let is_key = |route: &[usize]| {
        let is_its_map = |part: &Part<'_>| {
            part.route == route[..route.len() - 1] && matches!(part.value, Value::Map { .. })
        };
        route[route.len() - 1].is_multiple_of(2) && parts.iter().any(is_its_map)
    };
    for part in parts.iter().take(60).filter(|part| !is_key(&part.route)) {
        all.extend(
            simpler_values(part.value).into_iter().map(|value| call.with(&part.route, value)),
        );
    }
    let size = call.size();
    let mut sized: Vec<(u128, Call)> = all.into_iter().map(|call| (call.size(), call)).collect();
    sized.retain(|(own, _)| *own < size);
    sized.sort();
    sized.dedup();
    sized.into_iter().map(|(_, call)| call).collect()
}

/// With an argument left out.
fn shorter(call: &Call) -> Vec<Call> {
    let named = fewer(&call.named).into_iter().map(|named| Call { named, ..call.clone() });
    let args = call.args.split_last().map(|(_, args)| Call { args: args.into(), ..call.clone() });
    named.chain(args).collect()
}

fn simpler_values(value: &Value) -> Vec<Value> {
    match value {
        Value::Int { v, width } => {
            let nearer = [1, 2, 3, 5, 7].map(|shift| v - (v >> shift));
            let small = [0, 1, 2, 3, v / 10, v / 10 * 10, v - v.signum(), v.saturating_abs()];
            let all = small.into_iter().chain(nearer).filter(|v| width.range().contains(v));
            all.map(|v| Value::int(v, *width)).collect()
        }
        Value::Float { v } => {
            let tenths = (v.0 * 10.0).round() / 10.0;
            [0.0, 1.0, v.0.trunc(), (v.0 / 2.0).trunc(), tenths].map(Value::float).into()
        }
        Value::Text { v } => {
            let kept = fewer(&Vec::from_iter(v.chars()));
            kept.into_iter().map(|kept| Value::text(String::from_iter(kept))).collect()
        }
        Value::Bytes { kind, v } => {
            fewer(v).into_iter().map(|v| Value::Bytes { kind: kind.clone(), v }).collect()
        }
        Value::Seq { kind, items, fixed: false } => {
            fewer(items).into_iter().map(|items| Value::seq(kind, items)).collect()
        }
        Value::Set { kind, items } => {
            fewer(items).into_iter().map(|items| Value::Set { kind: kind.clone(), items }).collect()
        }
        Value::Map { kind, entries } => {
            let kept = fewer(entries).into_iter();
            kept.map(|entries| Value::Map { kind: kind.clone(), entries }).collect()
        }
        Value::Made { by, then } => {
            let steps = fewer(then).into_iter().map(|then| Value::Made { by: by.clone(), then });
            let makers = shorter(by).into_iter();
            steps
                .chain(makers.map(|by| Value::Made { by: by.into(), then: then.clone() }))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Without all of it, each half, each quarter and so on, while that makes few enough.
fn fewer<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let lengths = std::iter::successors(Some(items.len()), |n| (*n > 1).then(|| n.div_ceil(2)));
    let cuts = lengths.filter(|length| *length > 0).flat_map(|length| {
        (0..items.len()).step_by(length).map(move |at| at..(at + length).min(items.len()))
    });
    cuts.take(48).map(|cut| [&items[..cut.start], &items[cut.end..]].concat()).collect()
}
