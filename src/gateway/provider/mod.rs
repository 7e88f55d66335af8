//! What differs between model providers. Each is one [`Provider`] value, in a file of its own.

mod anthropic;
mod gemini;
mod openai;

use std::borrow::Cow;

use serde_json::Value;

use super::traffic::Tokens;

pub use anthropic::{ANTHROPIC, SUBSCRIPTION_TOKEN};
pub use gemini::GEMINI;
pub use openai::OPENAI;

pub const PROVIDERS: [&Provider; 3] = [&ANTHROPIC, &OPENAI, &GEMINI];

#[derive(Debug)]
pub struct Provider {
    pub name: &'static str,
    /// How agents' names for its models begin.
    models: &'static [&'static str],
    pub(super) default_url: &'static str,
    /// Where the provider's SDK looks for its base URL.
    pub(super) url_variable: &'static str,
    /// The path that the SDK expects its base URL to end in already.
    pub(super) url_suffix: &'static str,
    /// Where a key may be found, the usual place first.
    pub(super) keys: &'static [KeySource],
    /// Prefixes of the request headers that pass. Others are dropped, because some company
    /// gateways take the address to forward to from a header, and would send the key there.
    pub(super) headers: &'static [&'static str],
    /// The inference endpoint at a path below the base URL.
    pub(super) endpoint: fn(&str) -> Option<Endpoint>,
    /// Request fields that are worth recording and hold no part of the conversation.
    pub(super) settings: &'static [&'static str],
    /// Folded names of the fields that hold free-form JSON, such as a tool's schema.
    pub(super) opaque: &'static [&'static str],
    /// Names what a request's field, given by its folded name, would have the provider run or fetch.
    pub(super) server_side: fn(&str, &Value) -> Option<String>,
}

impl Provider {
    pub fn serves(&self, model: &str) -> bool {
        self.models.iter().any(|prefix| model.starts_with(prefix))
    }

    /// The variable that usually holds the key.
    pub fn key_variable(&self) -> &'static str {
        self.keys[0].variable
    }
}

#[derive(Debug)]
pub(super) struct KeySource {
    pub variable: &'static str,
    pub header: &'static str,
    pub prefix: &'static str,
}

impl KeySource {
    const fn bearer(variable: &'static str) -> Self {
        Self { variable, header: "authorization", prefix: "Bearer " }
    }
}

/// Takes in one JSON document of a reply: the whole reply, or one event of a stream.
pub(super) type Reader = fn(&Value, &mut Reading);

pub(super) struct Endpoint {
    /// `None` where the provider bills nothing, as for counting tokens.
    pub reader: Option<Reader>,
    /// The model, where the path names it.
    pub model: Option<String>,
    /// A stream carries usage only if the request asks for it.
    pub usage_on_request: bool,
}

impl Endpoint {
    const FREE: Self = Self { reader: None, model: None, usage_on_request: false };

    const fn billed(reader: Reader) -> Self {
        Self { reader: Some(reader), model: None, usage_on_request: false }
    }
}

/// What a reply has said about itself so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Reading {
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    /// The model has stopped, so `tokens` will not grow.
    pub finished: bool,
    /// The provider gave up, after it had sent a successful status.
    pub failed: bool,
}

impl Reading {
    fn note_model(&mut self, model: &Value) {
        if let Some(model) = model.as_str().filter(|model| !model.is_empty()) {
            self.model = Some(model.to_owned());
        }
    }
}

/// A count that providers omit when it is zero. Anything but a whole number is unknown.
fn optional(count: &Value) -> Option<u64> {
    if count.is_null() { Some(0) } else { count.as_u64() }
}

/// The members of a list. Some servers take a lone member for a list of one.
fn members(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(members) => members,
        lone => std::slice::from_ref(lone),
    }
}

/// A field's name in a form that is the same for every spelling that some server accepts:
/// Gemini takes `file_data` for `fileData`, and servers written in Go ignore case.
pub(super) fn fold(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return name.into();
    }
    // By way of upper case, which maps the long s and its like to ASCII.
    name.replace('_', "").to_uppercase().to_lowercase().into()
}

/// The values of all the fields of `object` whose name folds to `name`.
fn fields<'a>(object: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    let all = object.as_object().into_iter().flatten();
    all.filter(move |(key, _)| fold(key) == name).map(|(_, value)| value)
}

/// The first of `tools` whose type is not known to be run by the client.
fn foreign_tool(tools: &Value, on_client: fn(&str) -> bool) -> Option<String> {
    members(tools)
        .iter()
        .flat_map(|tool| fields(tool, "type"))
        .filter(|kind| !kind.is_null())
        .map(|kind| kind.as_str().unwrap_or("untyped"))
        .find(|kind| !on_client(kind))
        .map(|kind| format!("the tool {kind}"))
}
