//! The parts of an HTTP request that can be varied.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

use super::protocol::Request;
use super::variation::Input;

const FORM: &str = "application/x-www-form-urlencoded";
const MOST_FIELDS: usize = 40;

type Pairs = Vec<(String, String)>;

enum Body {
    Json(Json),
    Form(Pairs),
    Other,
}

/// A value as it stands in a path, a query, a form or a header.
pub fn as_text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn decoded(text: &str) -> Pairs {
    form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}

fn encoded(pairs: &Pairs) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn set_pair(mut pairs: Pairs, name: &str, value: Option<&Json>) -> String {
    pairs.retain(|(known, _)| known != name);
    pairs.extend(value.map(|value| (name.into(), as_text(value))));
    encoded(&pairs)
}

/// The fields of a multipart body. `None` if it has a file.
fn parts(body: &str, boundary: &str) -> Option<Pairs> {
    let delimiter = format!("--{}", boundary.trim_matches('"'));
    let each = body.split(&delimiter).filter_map(|part| part.split_once("\r\n\r\n"));
    each.map(|(head, value)| {
        let name = head.split_once("name=\"")?.1.split('"').next()?;
        let value = value.strip_suffix("\r\n")?;
        (!head.contains("filename=")).then(|| (name.into(), value.into()))
    })
    .collect()
}

/// Each value in `json` that holds no other, with its JSON pointer.
pub fn leaves<'j>(pointer: String, json: &'j Json, all: &mut Vec<(String, &'j Json)>) {
    match json {
        Json::Object(fields) => {
            let plain = fields.iter().filter(|(name, _)| !name.contains(['/', '~']));
            plain.for_each(|(name, field)| leaves(format!("{pointer}/{name}"), field, all));
        }
        Json::Array(items) if !items.is_empty() => leaves(format!("{pointer}/0"), &items[0], all),
        _ => all.push((pointer, json)),
    }
}

/// Sets, adds or removes the value at a JSON pointer. `None` if there is no such place.
pub fn set_at(json: &mut Json, pointer: &str, value: Option<&Json>) -> Option<()> {
    let (above, name) = pointer.rsplit_once('/')?;
    match (json.pointer_mut(above)?, value) {
        (Json::Object(fields), Some(value)) => drop(fields.insert(name.into(), value.clone())),
        (Json::Object(fields), None) => drop(fields.remove(name)?),
        (Json::Array(items), Some(value)) => *items.first_mut()? = value.clone(),
        (Json::Array(items), None) => items.clear(),
        _ => return None,
    }
    Some(())
}

/// Whether a header may say who sends the request.
pub fn is_credential(name: &str) -> bool {
    ["auth", "cookie", "key", "session", "token", "user"].iter().any(|word| name.contains(word))
        && !name.contains("agent")
        && !name.contains("srf")
}

/// The `Authorization` header with its password, or its token's last part, emptied or made wrong.
fn forged(header: &str, is_empty: bool) -> Option<String> {
    let spoil = |text: &str, start: usize| {
        let (kept, secret) = text.split_at(start);
        let other = if secret.starts_with('a') { "b" } else { "a" };
        let wrong = String::from_iter(other.chars().chain(secret.chars().skip(1)));
        format!("{kept}{}", if is_empty { "" } else { &wrong })
    };
    let Some(encoded) = header.strip_prefix("Basic ") else {
        return Some(spoil(header, header.rfind([' ', '.']).map_or(0, |at| at + 1)));
    };
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    Some(format!("Basic {}", BASE64_STANDARD.encode(spoil(&pair, pair.find(':')? + 1))))
}

impl Request {
    #[allow(clippy::disallowed_methods, reason = "a body of bounded size, in safe Rust")]
    fn parsed_body(&self) -> Body {
        let Some(body) = &self.body else { return Body::Other };
        let kind = self.headers.get("content-type").map_or("", String::as_str);
        match (serde_json::from_str(body), kind.split_once("boundary=")) {
            (Ok(json @ (Json::Object(_) | Json::Array(_))), _) => Body::Json(json),
            (_, Some((_, boundary))) => parts(body, boundary).map_or(Body::Other, Body::Form),
            _ if body.is_empty() && kind.contains("json") => Body::Json(serde_json::json!({})),
            _ if body.is_empty() || kind.starts_with(FORM) => Body::Form(decoded(body)),
            _ => Body::Other,
        }
    }

    pub fn has_a_body(&self) -> bool {
        ["POST", "PUT", "PATCH"].contains(&self.method.as_str())
    }

    /// What is in its path, query, body and unusual headers.
    pub fn inputs(&self) -> Vec<(Input, Json)> {
        let segments = self.path.split('/').enumerate().filter(|(_, it)| !it.is_empty());
        let mut all = Vec::from_iter(segments.map(|(at, it)| (Input::Segment(at), it.into())));
        all.extend(decoded(&self.query).into_iter().map(|(it, is)| (Input::Query(it), is.into())));
        let headers = self.headers.iter().filter(|(name, _)| name.starts_with("x-"));
        all.extend(headers.map(|(name, is)| (Input::Header(name.clone()), is.as_str().into())));
        let mut fields = Vec::new();
        match self.parsed_body() {
            Body::Json(json) => {
                let mut found = Vec::new();
                leaves(String::new(), &json, &mut found);
                fields.extend(found.into_iter().map(|(pointer, is)| (pointer, is.clone())));
            }
            Body::Form(pairs) => {
                fields.extend(pairs.into_iter().map(|(name, is)| (format!("/{name}"), is.into())));
            }
            Body::Other => {}
        }
        let fields = fields.into_iter().take(MOST_FIELDS);
        all.into_iter().chain(fields.map(|(pointer, is)| (Input::Field(pointer), is))).collect()
    }

    /// `value` is `None` to leave the input out. Gives `None` if the request has no such place.
    pub fn set(&mut self, input: &Input, value: Option<&Json>) -> Option<()> {
        match input {
            Input::Method => self.method = as_text(value?),
            Input::Secret => {
                let header = self.headers.get_mut("authorization")?;
                *header = forged(header, value? == "")?;
            }
            Input::Segment(at) => {
                let text = as_text(value?);
                let text = String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
                let mut segments = Vec::from_iter(self.path.split('/').map(String::from));
                *segments.get_mut(*at)? = text.replace('+', "%20");
                self.path = segments.join("/");
            }
            Input::Query(name) => self.query = set_pair(decoded(&self.query), name, value),
            Input::Header(name) => {
                self.headers.remove(name);
                let text =
                    value.map(|it| as_text(it).replace(|c: char| !matches!(c, ' '..='~'), ""));
                self.headers.extend(text.map(|text| (name.clone(), text)));
            }
            Input::Field(pointer) => match self.parsed_body() {
                Body::Json(mut json) => {
                    set_at(&mut json, pointer, value)?;
                    self.body = Some(json.to_string());
                }
                Body::Form(pairs) => {
                    self.body = Some(set_pair(pairs, pointer.strip_prefix('/')?, value));
                    self.headers.insert("content-type".into(), FORM.into());
                }
                Body::Other => return None,
            },
            Input::User | Input::Slot(_) | Input::Cell(_) => return None,
        }
        Some(())
    }

    /// `/items/7?full=1`.
    pub fn target(&self) -> String {
        format!("{}{}{}", self.path, if self.query.is_empty() { "" } else { "?" }, self.query)
    }

    /// The method and the path, without what looks like an id.
    pub fn route(&self) -> String {
        let is_name = |it: &&str| !it.contains(|c: char| c.is_ascii_digit()) || it.len() == 2;
        Vec::from_iter([&*self.method].into_iter().chain(self.path.split('/').filter(is_name)))
            .join("/")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn post(kind: &str, body: &str) -> Request {
        let headers = [("content-type".into(), kind.into())].into();
        let (method, path) = ("POST".into(), "/items/7/".into());
        Request { method, path, query: "a=1".into(), headers, body: Some(body.into()) }
    }

    #[test]
    fn a_multipart_form_is_read_unless_it_holds_a_file() {
        let body = "--B\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nA b\r\n--B--\r\n";
        let title = (Input::Field("/title".into()), Json::from("A b"));
        assert!(post("multipart/form-data; boundary=B", body).inputs().contains(&title));
        let upload = body.replace("\"title\"", "\"title\"; filename=\"a\"");
        let mut request = post("multipart/form-data; boundary=B", &upload);
        assert_eq!(request.set(&title.0, None), None);
    }

    #[test]
    fn a_forged_credential_keeps_its_scheme_its_user_and_its_claims() {
        for (header, wrong, empty) in [
            ("Bearer e30.e30.abc", "Bearer e30.e30.bbc", "Bearer e30.e30."),
            ("Token 12é", "Token a2é", "Token "),
            // ann:pw, ann:aw and ann:
            ("Basic YW5uOnB3", "Basic YW5uOmF3", "Basic YW5uOg=="),
        ] {
            let both = [false, true].map(|is_empty| forged(header, is_empty).unwrap());
            assert_eq!(both, [wrong, empty]);
        }
        assert_eq!(forged("Basic !", true), None);
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]

        #[test]
        fn setting_an_input_changes_it_and_no_other(text in "\\PC{1,12}", is_json: bool) {
            let request = match is_json {
                true => post("application/json", r#"{"title":"x","tags":["a"],"by":{"id":1}}"#),
                false => post(FORM, "title=x&note=y+z"),
            };
            let not_in_the_path = |it: &(Input, Json)| !matches!(it.0, Input::Segment(_));
            for (input, _) in request.inputs().into_iter().filter(not_in_the_path) {
                let mut changed = request.clone();
                changed.set(&input, Some(&text.as_str().into())).unwrap();
                let mut expected = request.inputs();
                expected.iter_mut().filter(|it| it.0 == input).for_each(|it| it.1 = text.as_str().into());
                let found = changed.inputs();
                prop_assert!(found.len() == expected.len() && expected.iter().all(|it| found.contains(it)));
            }
        }
    }
}
