//! Reads a request to a model before it leaves: what it asks for, and whether it reaches further.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use hyper::body::Bytes;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use super::provider::{Endpoint, Provider, fold};
use super::traffic::Settings;

/// A longer value is a schema or the like, and would swell every record.
const MAX_SETTING: usize = 256;

pub(super) struct Inspected {
    /// The agent's own bytes, unless the request had to be made to ask for usage.
    pub body: Bytes,
    pub model: String,
    pub settings: Settings,
    /// What the provider is asked to run or fetch, if anything.
    pub server_side: Option<String>,
}

pub(super) fn inspect(provider: &Provider, endpoint: &Endpoint, body: Bytes) -> Result<Inspected> {
    let mut json = serde_json::Deserializer::from_str(str::from_utf8(&body)?);
    let request = Skeleton { opaque: provider.opaque }.deserialize(&mut json);
    let request = request
        .and_then(|request| json.end().map(|()| request))
        .context("the body is not valid JSON")?;
    ensure!(request.is_object(), "the body is not a JSON object");
    let settings = provider.settings.iter().filter_map(|path| {
        let value = request.pointer(&format!("/{path}"))?;
        let name = path.rsplit('/').next()?;
        (value.to_string().len() <= MAX_SETTING).then(|| (name.to_owned(), value.clone()))
    });
    let silent = endpoint.usage_on_request
        && request["stream"] == true
        && request["stream_options"]["include_usage"] != true;
    Ok(Inspected {
        model: endpoint
            .model
            .as_deref()
            .or(request["model"].as_str())
            .unwrap_or_default()
            .to_owned(),
        settings: settings.collect(),
        server_side: find_server_side(provider, &request),
        body: if silent { asking_for_usage(&body, &request["stream_options"])? } else { body },
    })
}

/// Looks at every depth, since tools can also be declared in the midst of a conversation.
fn find_server_side(provider: &Provider, value: &Value) -> Option<String> {
    match value {
        Value::Array(members) => {
            members.iter().find_map(|member| find_server_side(provider, member))
        }
        Value::Object(fields) => fields.iter().find_map(|(name, value)| {
            (provider.server_side)(&fold(name), value).or_else(|| find_server_side(provider, value))
        }),
        _ => None,
    }
}

/// The other fields keep their bytes: the order of a schema's keys steers the model.
fn asking_for_usage(body: &[u8], options: &Value) -> Result<Bytes> {
    let mut options = options.as_object().cloned().unwrap_or_default();
    options.insert("include_usage".into(), json!(true));
    let options = to_raw_value(&options)?;
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(body)?;
    fields.insert("stream_options".into(), &options);
    Ok(serde_json::to_vec(&fields)?.into())
}

/// Reads JSON in one pass, without the bulk that inspection has no use for: long strings are cut, and
/// free-form fields are null. It refuses a repeated key. Parsers disagree on which of the two counts,
/// so the provider might act on the one that was not inspected.
#[derive(Clone, Copy)]
struct Skeleton<'a> {
    opaque: &'a [&'a str],
}

impl<'de> DeserializeSeed<'de> for Skeleton<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! keep {
    ($($visit:ident($kind:ty)),*) => {
        $(fn $visit<E>(self, value: $kind) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for Skeleton<'_> {
    type Value = Value;

    keep!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text[..text.ceil_char_boundary(MAX_SETTING)].into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| members.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = fields.next_key::<String>()? {
            let value = if self.opaque.contains(&&*fold(&key)) {
                fields.next_value().map(|IgnoredAny| Value::Null)?
            } else {
                fields.next_value_seed(self)?
            };
            if object.insert(key, value).is_some() {
                return Err(de::Error::custom("a key is repeated"));
            }
        }
        Ok(object.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gateway::provider::{ANTHROPIC, GEMINI, OPENAI};

    const MESSAGES: (&Provider, &str) = (&ANTHROPIC, "/v1/messages");
    const CHAT: (&Provider, &str) = (&OPENAI, "/chat/completions");
    const RESPONSES: (&Provider, &str) = (&OPENAI, "/responses");
    const GENERATE: (&Provider, &str) = (&GEMINI, "/v1beta/models/m:generateContent");

    fn inspected((provider, path): (&Provider, &str), body: &str) -> Result<Inspected> {
        inspect(provider, &(provider.endpoint)(path).unwrap(), body.to_owned().into())
    }

    #[test]
    fn every_way_to_the_web_is_noticed() {
        for (api, body) in [
            (MESSAGES, r#"{"tools":[{"name":"a"},{"type":"web_search_20250305"}]}"#),
            (MESSAGES, r#"{"Tools":[{"TYPE":"yet_to_be_invented"}]}"#),
            (MESSAGES, r#"{"mcp_servers":[{"url":"u"}]}"#),
            (
                MESSAGES,
                r#"{"messages":[{"content":[{"tool":{"definition":{"type":"mcp_toolset"}}}]}]}"#,
            ),
            (MESSAGES, r#"{"messages":[{"content":[{"content":[{"source":{"type":"url"}}]}]}]}"#),
            (CHAT, r#"{"web_search_options":{}}"#),
            (CHAT, r#"{"model":"gpt-4o-search-preview"}"#),
            (CHAT, r#"{"messages":[{"content":[{"image_url":{"url":"https://a.example"}}]}]}"#),
            (RESPONSES, r#"{"tools":[{"type":"mcp"}]}"#),
            (RESPONSES, r#"{"tools":[{"type":"shell","environment":{"type":"container_auto"}}]}"#),
            (
                RESPONSES,
                r#"{"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]}"#,
            ),
            (RESPONSES, r#"{"input":[{"content":[{"file_url":"https://a.example"}]}]}"#),
            (RESPONSES, r#"{"prompt":{"id":"p"}}"#),
            (GENERATE, r#"{"tools":[{"functionDeclarations":[],"googleSearch":{}}]}"#),
            (GENERATE, r#"{"tools":{"url_context":{}}}"#),
            (GENERATE, r#"{"contents":[{"parts":[{"file_data":{"file_uri":"u"}}]}]}"#),
        ] {
            assert!(inspected(api, body).unwrap().server_side.is_some(), "{body}");
        }
    }

    #[test]
    fn client_tools_pass_unchanged_whatever_their_arguments_are_called() {
        for (api, body) in [
            (
                MESSAGES,
                r#"{"tools":[{"name":"web_search","input_schema":{"container":{}}}], "mcp_servers":[]}"#,
            ),
            (MESSAGES, r#"{"messages":[{"content":[{"input":{"source":{"type":"url"}}}]}]}"#),
            (CHAT, r#"{"tools":[{"type":"function","function":{"parameters":{"prompt":{}}}}]}"#),
            (RESPONSES, r#"{"input":[{"content":[{"image_url":"data:image/png;base64,AA"}]}]}"#),
            (GENERATE, r#"{"tools":[{"function_declarations":[{"parameters":{"fileData":{}}}]}]}"#),
        ] {
            let request = inspected(api, body).unwrap();
            assert_eq!((request.server_side, &request.body[..]), (None, body.as_bytes()));
        }
    }

    #[test]
    fn ambiguous_json_is_refused() {
        for body in [
            r#"{"tools":[{"type":"web_search"}],"tools":[]}"#,
            r#"{"tools":[{"type":"web_search","typ\u0065":"function"}]}"#,
            "[]",
            "{} {}",
            &"[".repeat(100_000),
        ] {
            assert!(inspected(RESPONSES, body).is_err());
        }
    }

    #[test]
    fn a_chat_stream_is_made_to_report_usage() {
        let body = r#"{"a":{"z":1,"b":2},"stream":true,"stream_options":{"include_usage":false}}"#;
        let sent = inspected(CHAT, body).unwrap().body;
        assert_eq!(sent, body.replace("false", "true"));
    }
}
