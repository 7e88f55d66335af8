//! Other values to put in the place of one.

use serde_json::{Value as Json, json};

use super::protocol::BEYOND;

/// Needs escaping in HTML, JSON, CSV, a header, a URL and a regular expression.
pub const MARKUP: &str = "<b>\"A&é'\n\\,(</b>";
/// As a time, the year 2100.
const LARGE: i64 = 4_102_444_800;
const LONGEST_TEXT: u64 = 10_000;
const DEEPEST_FOLDER: usize = 12;
const MOST_LITERALS: usize = 4;

/// Who could have supplied the value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The project's own code, which may keep rules that the function relies on.
    Caller,
    /// A user, by way of the application's checks.
    Row,
    /// Anybody.
    Request,
}

/// The likeliest to matter come first. `near` are the code's literals that it may be tested against.
pub fn others(value: &Json, near: &[Json], origin: Origin) -> Vec<Json> {
    let mut all = match value {
        Json::Bool(it) => vec![json!(!it)],
        Json::Number(number) => numbers(number.as_f64().unwrap_or_default(), near, origin)
            .map(|it| if number.is_f64() { json!(it) } else { json!(it as i64) })
            .collect(),
        Json::String(text) => texts(text, near, origin),
        Json::Null if origin == Origin::Request => {
            let near = near.iter().take(MOST_LITERALS / 2 + 1).cloned();
            near.chain([json!(1), json!(LARGE), json!(MARKUP), json!(true), json!(0)]).collect()
        }
        Json::Null => {
            let plain = near.iter().filter(|it| !it.is_string() || is_word(it));
            plain.take(MOST_LITERALS).cloned().collect()
        }
        Json::Array(_) | Json::Object(_) => Vec::new(),
    };
    let mut seen = vec![value.clone()];
    all.retain(|it| {
        !seen.contains(it) && {
            seen.push(it.clone());
            true
        }
    });
    all
}

/// Whether it is a text, but no number, and none of a few that the code spells out.
pub fn is_free_text(value: &Json, near: &[Json]) -> bool {
    value.as_str().is_some_and(|text| text.parse::<f64>().is_err()) && !near.contains(value)
}

/// A status code is no limit.
pub fn is_a_status(number: f64) -> bool {
    [200.0, 201.0, 204.0, 302.0].contains(&number) || (400.5..430.0).contains(&number)
}

fn numbers(number: f64, near: &[Json], origin: Origin) -> impl Iterator<Item = f64> {
    let limits = near.iter().filter_map(Json::as_f64).filter(|it| !is_a_status(*it));
    let edges = limits.take(MOST_LITERALS / 2).flat_map(|limit| [limit, limit + 1.0, limit - 1.0]);
    let wild = [-1.0, LARGE as f64].into_iter().filter(move |_| origin == Origin::Request);
    let usual = edges.chain([0.0, number + 1.0]).filter(move |it| *it >= 0.0 || number < 0.0);
    usual.chain(wild)
}

/// A sentence is a message, and no value to test against.
fn is_word(literal: &Json) -> bool {
    literal.as_str().is_some_and(|it| it.matches(' ').count() < 2)
}

fn texts(text: &str, near: &[Json], origin: Origin) -> Vec<Json> {
    if let Some((Ok(year), rest)) =
        text.split_at_checked(4).map(|(year, rest)| (year.parse::<u16>(), rest))
        && rest.starts_with('-')
        && rest.get(3..4) == Some("-")
    {
        return [year.saturating_sub(1), year + 1]
            .map(|year| json!(format!("{year:04}{rest}")))
            .into();
    }
    if let Ok(number) = text.parse::<i32>() {
        let all = numbers(number.into(), near, origin).map(|it| json!((it as i64).to_string()));
        let wild = [json!("x"), json!(format!("{number}.5"))];
        return all.chain(wild.into_iter().filter(|_| origin == Origin::Request)).collect();
    }
    let words = Vec::from_iter(near.iter().filter(|it| is_word(it)).take(MOST_LITERALS).cloned());
    // The code spells this value out, so it is one of a few.
    if origin < Origin::Request && near.contains(&json!(text)) {
        return words;
    }
    if origin == Origin::Caller {
        let is_mixed = text != text.to_lowercase();
        return words.into_iter().chain(is_mixed.then(|| json!(text.to_uppercase()))).collect();
    }
    let mut all = vec![json!(MARKUP), json!("")];
    all.extend(words.iter().cloned());
    all.push(json!(text.to_uppercase()));
    if origin == Origin::Request {
        let limits =
            near.iter().filter_map(Json::as_u64).filter(|it| (2..=LONGEST_TEXT).contains(it));
        let limits = limits.filter(|&it| it < 400 || !is_a_status(it as f64));
        let lengths =
            limits.take(2).flat_map(|it| [it + 1, it, it - 1].map(|it| it as usize)).chain([300]);
        all.extend(lengths.map(|length| json!(format!("{text:a>length$.length$}"))));
        all.push(json!(format!(" {text} ")));
        if text.contains(['.', '/']) && !text.contains(['@', ' ', ':']) {
            all.insert(1, json!("../".repeat(DEEPEST_FOLDER) + &BEYOND[1..]));
        }
        all.extend(
            words.iter().filter_map(Json::as_str).take(2).map(|it| json!(format!("{it}{text}"))),
        );
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lie_at_the_codes_limits_and_are_wild_only_in_a_request() {
        let near = [json!(404), json!(5000), json!("paid")];
        let of = |value: Json, origin| Json::from(others(&value, &near, origin));
        assert_eq!(of(json!(100), Origin::Caller), json!([5000, 5001, 4999, 0, 101]));
        assert_eq!(of(json!("new"), Origin::Caller), json!(["paid"]));
        assert_eq!(of(json!("paid"), Origin::Row), json!([]));
        assert_eq!(of(json!("2027-01-02"), Origin::Row), json!(["2026-01-02", "2028-01-02"]));
        assert!(others(&json!("2"), &near, Origin::Request).contains(&json!("2.5")));
        assert!(others(&json!("new"), &near, Origin::Request).contains(&json!(MARKUP)));
    }
}
