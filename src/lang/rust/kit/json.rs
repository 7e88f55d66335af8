//! Writes values in the gate's JSON, and reads its requests.

#[cfg(serving)]
pub use reading::Json;

pub const NULL: &str = r#"{"t":"null"}"#;

pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\0'..='\x1f' => out.push_str(&format!("\\u{:04x}", c as u32)),
            _ => out.push(c),
        }
    }
    out + "\""
}

/// Adds an item to a list that has no brackets yet.
pub fn push(list: &mut String, item: &str) {
    if !list.is_empty() {
        list.push(',');
    }
    list.push_str(item);
}

pub fn scalar(tag: &str, text: &str) -> String {
    format!(r#"{{"t":"{tag}","v":{}}}"#, quoted(text))
}

pub fn opaque(kind: &str, text: &str) -> String {
    format!(r#"{{"t":"opaque","kind":"{kind}","text":{}}}"#, quoted(text))
}

pub fn sequence(items: &str) -> String {
    format!(r#"{{"t":"seq","items":[{items}]}}"#)
}

pub fn fixed(kind: &str, items: &str) -> String {
    format!(r#"{{"t":"seq","kind":"{kind}","fixed":true,"items":[{items}]}}"#)
}

/// A recipe that the kit knows by itself.
pub fn made(function: &str, argument: &str) -> String {
    format!(r#"{{"t":"made","by":{{"function":{},"args":[{argument}]}}}}"#, quoted(function))
}

/// FNV-1a.
pub fn digest(text: &str) -> u64 {
    let mut digest = 0xcbf2_9ce4_8422_2325_u64;
    for &byte in text.as_bytes() {
        digest = (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    digest
}

#[cfg(serving)]
mod reading {
    use std::str::Chars;

    use crate::raw::Loan;

    pub enum Json {
        /// A string, or a number, truth value or null as it was written.
        Text(String),
        /// An object is a list of keys and values in turn.
        List(Vec<Json>),
        /// Never on the wire: a value that already exists.
        Lent(Loan),
    }

    static ABSENT: Json = Json::Text(String::new());

    impl Json {
        /// Reads the compact, well-formed JSON that the gate writes.
        pub(crate) fn parse(rest: &mut Chars<'_>) -> Option<Json> {
            let mut text = String::new();
            match rest.next()? {
                '[' | '{' => {
                    let mut items = Vec::new();
                    loop {
                        match rest.clone().next()? {
                            ']' | '}' => return rest.next().and(Some(Json::List(items))),
                            ',' | ':' => drop(rest.next()),
                            _ => items.push(Json::parse(rest)?),
                        }
                    }
                }
                '"' => loop {
                    match rest.next()? {
                        '"' => break,
                        '\\' => text.push(unescape(rest)?),
                        c => text.push(c),
                    }
                },
                first => {
                    text.push(first);
                    while !matches!(rest.clone().next()?, ',' | ']' | '}') {
                        text.push(rest.next()?);
                    }
                }
            }
            Some(Json::Text(text))
        }

        pub(crate) fn text(&self) -> &str {
            if let Json::Text(text) = self {
                text
            } else {
                ""
            }
        }

        pub(crate) fn list(&self) -> &[Json] {
            if let Json::List(items) = self {
                items
            } else {
                &[]
            }
        }

        pub(crate) fn get(&self, key: &str) -> &Json {
            let mut rest = self.list();
            while let [name, value, later @ ..] = rest {
                if name.text() == key {
                    return value;
                }
                rest = later;
            }
            &ABSENT
        }

        pub(crate) fn tag(&self) -> &str {
            self.get("t").text()
        }
    }

    fn unescape(rest: &mut Chars<'_>) -> Option<char> {
        Some(match rest.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\x08',
            'f' => '\x0c',
            'u' => {
                let mut code = 0;
                for _ in 0..4 {
                    code = code * 16 + rest.next()?.to_digit(16)?;
                }
                char::from_u32(code)?
            }
            other => other,
        })
    }
}
