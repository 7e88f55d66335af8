//! The value of a literal, however it was spelled.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Int(i128),
    /// In its shortest decimal form.
    Float(String),
    Text(String),
    Bool(bool),
    Nothing,
}

impl Value {
    /// Reads any radix, digit separators, and a type suffix such as `u64` or `n`.
    pub fn number(text: &str) -> Option<Value> {
        let text = text.replace('_', "").to_ascii_lowercase();
        for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
            if let Some(digits) = text.strip_prefix(prefix) {
                let digits = digits.split(['u', 'i', 'n']).next()?;
                return i128::from_str_radix(digits, radix).ok().map(Value::Int);
            }
        }
        let digits = text.split(['u', 'i', 'f', 'n']).next()?;
        if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            // A leading zero means octal in some languages only.
            let ambiguous = digits.len() > 1 && digits.starts_with('0');
            return digits.parse().ok().filter(|_| !ambiguous).map(Value::Int);
        }
        digits.parse().ok().map(Value::float)
    }

    pub fn float(number: f64) -> Value {
        Value::Float(format!("{number:?}"))
    }

    /// Reads the inside of a quoted string. An escape that is not understood stays as written.
    pub fn escaped(inside: &str) -> Value {
        let mut out = String::new();
        let mut rest = inside;
        while let Some((plain, escape)) = rest.split_once('\\') {
            out.push_str(plain);
            let (meaning, length) = unescape(escape).unwrap_or(('\\', 0));
            out.push(meaning);
            rest = escape.get(length..).unwrap_or_default();
        }
        Value::raw(&(out + rest))
    }

    pub fn raw(inside: &str) -> Value {
        Value::Text(inside.replace("\r\n", "\n"))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => number.parse().ok(),
            _ => None,
        }
    }

    /// `30.0` as `30`, since a test cannot tell them apart.
    pub fn plain(self) -> Value {
        match (&self, self.as_float()) {
            (Value::Float(_), Some(x)) if x.fract() == 0.0 && x.abs() < 1e15 => {
                Value::Int(x as i128)
            }
            _ => self,
        }
    }
}

/// The character for the text after a backslash, and how many bytes spell it.
fn unescape(escape: &str) -> Option<(char, usize)> {
    let code = |digits: &str| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    match escape.chars().next()? {
        'n' => Some(('\n', 1)),
        't' => Some(('\t', 1)),
        'r' => Some(('\r', 1)),
        '0' if !escape[1..].starts_with(|c: char| c.is_ascii_digit()) => Some(('\0', 1)),
        quote @ ('\\' | '\'' | '"' | '`') => Some((quote, 1)),
        'x' => Some((code(escape.get(1..3)?)?, 3)),
        'u' if escape.starts_with("u{") => {
            let end = escape.bytes().take(10).position(|byte| byte == b'}')?;
            Some((code(escape.get(2..end)?)?, end + 1))
        }
        'u' => Some((code(escape.get(1..5)?)?, 5)),
        _ => None,
    }
}

/// `text` without its first and last character.
pub fn unquoted(text: &str) -> &str {
    let mut inside = text.chars();
    inside.next();
    inside.next_back();
    inside.as_str()
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Int(number) => write!(out, "{number}"),
            Value::Float(number) => write!(out, "{number}"),
            Value::Text(text) => write!(out, "{:?}", text.chars().take(60).collect::<String>()),
            Value::Bool(truth) => write!(out, "{truth}"),
            Value::Nothing => write!(out, "nothing"),
        }
    }
}
