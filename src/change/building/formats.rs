//! Whether a JSON, TOML or YAML file parses.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Objection;
use crate::change::{Confined, Content, Question};

/// Parts of the paths of `.json` files whose readers allow comments and trailing commas.
const WITH_COMMENTS: &[&str] = &[
    ".jsonc",
    "tsconfig",
    "jsconfig",
    ".vscode/",
    "devcontainer",
    ".eslintrc",
    ".babelrc",
    "tslint",
    "typedoc",
    "api-extractor",
    "deno.json",
    "turbo.json",
    "rush.json",
    "nx.json",
    "pyrightconfig",
    "appsettings",
    "launchSettings",
    "cspell",
    ".oxlintrc",
    ".zed/",
];

pub fn is_data(path: &str) -> bool {
    [".json", ".jsonc", ".toml", ".yaml", ".yml"].iter().any(|ending| path.ends_with(ending))
}

#[derive(Serialize, Deserialize)]
pub struct ParseData {
    pub path: String,
    pub content: Content,
}

impl Question for ParseData {
    type Answer = Option<Objection>;

    fn answer(self, confined: Confined) -> Option<Objection> {
        let (text, ..) = encoding_rs::UTF_8.decode(&self.content);
        let objection =
            |line, message: &str| Objection { line: Some(line), message: message.to_owned() };
        match self.path.rsplit('.').next()? {
            "toml" => {
                let error = confined.toml_error(&text)?;
                let before =
                    text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
                Some(objection(before.matches('\n').count() + 1, error.message()))
            }
            // A template becomes YAML only once it is filled in.
            "yaml" | "yml"
                if ["{%", "<%"].iter().any(|mark| text.contains(mark))
                    || text.replace("${{", "").contains("{{") =>
            {
                None
            }
            "yaml" | "yml" => {
                let error = confined.yaml(&text).find_map(Result::err)?;
                Some(objection(error.marker().line(), error.info()))
            }
            _ => {
                let is_lenient = WITH_COMMENTS.iter().any(|part| self.path.contains(part));
                let bytes = if is_lenient {
                    without_comments(text.as_bytes())
                } else {
                    text.as_bytes().to_vec()
                };
                let error = confined.json::<IgnoredAny>(&bytes).err()?;
                Some(objection(error.line(), error.to_string().split(" at line ").next()?))
            }
        }
    }
}

/// With spaces in place of comments and trailing commas.
fn without_comments(text: &[u8]) -> Vec<u8> {
    let mut plain = text.to_vec();
    let (mut at, mut comma) = (0, None);
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        let until = |end: &[u8]| {
            memchr::memmem::find(&rest[2..], end).map_or(rest.len(), |found| found + 2 + end.len())
        };
        let mut length = 1;
        match rest {
            [b'/', kind @ (b'/' | b'*'), ..] => {
                length = until(if *kind == b'/' { b"\n" } else { b"*/" });
                plain[at..at + length]
                    .iter_mut()
                    .filter(|byte| **byte != b'\n')
                    .for_each(|byte| *byte = b' ');
            }
            [b'"', ..] => {
                while rest.get(length).is_some_and(|byte| *byte != b'"') {
                    length += if rest[length] == b'\\' { 2 } else { 1 };
                }
                (length, comma) = (length + 1, None);
            }
            [b',', ..] => comma = Some(at),
            [b']' | b'}', ..] => comma.take().into_iter().for_each(|comma| plain[comma] = b' '),
            _ => comma = comma.filter(|_| rest[0].is_ascii_whitespace()),
        }
        at += length;
    }
    plain
}
