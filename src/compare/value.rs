//! Values of any language, as plain data. Only these cross between the gate and the code it runs.
//!
//! A `kind` is the harness's own label for a type, such as `tuple` or `src/till.py:Basket`. The
//! engine hands it back unchanged, and compares only what follows its last colon, so that a type
//! may move to another file.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// In JSON, an object whose `t` is the variant in lower case: `{"t":"int","v":"7","width":"u8"}`.
/// An empty `kind`, list or text, and the width `any`, may be left out on the way to the gate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "t", rename_all = "lowercase")]
pub enum Value {
    /// `None`, `nil` or `null`. A language with two, such as `undefined`, gives one a kind.
    Null {
        #[serde(default)]
        kind: String,
    },
    Bool {
        v: bool,
    },
    /// `v` is decimal text in JSON. A number that 128 signed bits cannot hold is opaque.
    Int {
        #[serde(with = "as_text")]
        v: i128,
        #[serde(default)]
        width: Width,
    },
    /// `v` is text in JSON: `0.1`, `1e21`, `-0.0`, `NaN`, `inf` or `-inf`.
    Float {
        v: Real,
    },
    Char {
        v: char,
    },
    /// Text that is not valid Unicode is bytes, or opaque.
    Text {
        v: String,
    },
    /// `v` is a list of numbers in JSON.
    Bytes {
        #[serde(default)]
        kind: String,
        v: Vec<u8>,
    },
    /// Items in order. An iterator is seen as its first 100 items, then the error that ended it,
    /// if one did, as an opaque value of the error's kind.
    Seq {
        #[serde(default)]
        kind: String,
        #[serde(default)]
        items: Vec<Value>,
        /// A tuple or an array, whose length is part of its type.
        #[serde(default)]
        fixed: bool,
    },
    /// The order of its items is not compared.
    Set {
        #[serde(default)]
        kind: String,
        #[serde(default)]
        items: Vec<Value>,
    },
    /// `entries` is a list of `[key, value]`, whose order is not compared.
    Map {
        #[serde(default)]
        kind: String,
        #[serde(default)]
        entries: Vec<(Value, Value)>,
    },
    /// An instance of a named type, built by setting its fields, each `[name, value]`.
    Record {
        kind: String,
        #[serde(default)]
        fields: Vec<(String, Value)>,
        /// Needed to build it, but never varied or compared. Leave them out of an observation.
        #[serde(default)]
        private: Vec<(String, Value)>,
    },
    /// One case of an enumeration. Fields without names are called `0`, `1` and so on.
    Variant {
        kind: String,
        name: String,
        #[serde(default)]
        fields: Vec<(String, Value)>,
    },
    /// Something that is looked up and not built: a function, a class, a sentinel.
    Named {
        name: String,
    },
    /// A recipe: what `by` returns, after the methods in `then` were called on it in turn. Those
    /// have no receiver of their own, and their errors are ignored. `by` may also name something
    /// that the harness knows by itself, such as a date's constructor.
    Made {
        by: Box<Call>,
        #[serde(default)]
        then: Vec<Call>,
    },
    /// A callback that returns these in turn, again and again, or nothing if there are none.
    /// Afterwards it is seen as a sequence of the argument lists that it was called with.
    Stub {
        #[serde(default)]
        returns: Vec<Value>,
    },
    /// It cannot be built. `text` is compared, so it holds no address and nothing private.
    Opaque {
        #[serde(default)]
        kind: String,
        #[serde(default)]
        text: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Call {
    /// The file from the repository's root, a colon, and the definition's name:
    /// `src/till.py:Basket.total`.
    pub function: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receiver: Option<Value>,
    /// In order. Those that a variadic parameter takes stand one by one at the end.
    #[serde(default)]
    pub args: Vec<Value>,
    /// Arguments passed by name, each `[name, value]`.
    #[serde(default)]
    pub named: Vec<(String, Value)>,
}

/// Each of a recipe's steps as `write` gives it, where `looped` writes a run of equal ones.
pub fn written_steps(
    steps: &[Call],
    write: impl Fn(&Call) -> String,
    looped: impl Fn(usize, String) -> String,
) -> Vec<String> {
    let each = steps.chunk_by(PartialEq::eq).flat_map(|run| match run.len() {
        times @ 3.. => vec![looped(times, write(&run[0]))],
        _ => run.iter().map(&write).collect(),
    });
    each.collect()
}

/// The integers that a type can hold.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Width {
    #[default]
    Any,
    /// A whole number in a language whose numbers are floats. It is compared with floats as one.
    Double,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
}

impl Width {
    pub fn range(self) -> RangeInclusive<i128> {
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        match self {
            Self::Any => signed(120),
            Self::Double => 1 - (1 << 53)..=(1 << 53) - 1,
            Self::I8 => signed(8),
            Self::I16 => signed(16),
            Self::I32 => signed(32),
            Self::I64 => signed(64),
            Self::U8 => 0..=u8::MAX.into(),
            Self::U16 => 0..=u16::MAX.into(),
            Self::U32 => 0..=u32::MAX.into(),
            Self::U64 => 0..=u64::MAX.into(),
        }
    }
}

/// A float that equals itself, even when it is not a number.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl Ord for Real {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl Serialize for Real {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{:?}", self.0))
    }
}

impl<'de> Deserialize<'de> for Real {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        as_text::deserialize(from).map(Self)
    }
}

/// JSON's own numbers lose precision in several of the languages.
mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(number: &impl Display, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(number)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
        from: D,
    ) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

impl Value {
    /// A JSON value that holds no other. An array or an object is taken as its text.
    pub fn scalar(json: &Json) -> Self {
        match json {
            Json::Null => Self::null(),
            Json::Bool(v) => Self::Bool { v: *v },
            Json::Number(number) => match number.as_i128() {
                Some(whole) => Self::int(whole, Width::default()),
                None => Self::float(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => Self::text(text),
            other => Self::text(other.to_string()),
        }
    }

    pub fn null() -> Self {
        Self::Null { kind: String::new() }
    }

    pub fn int(v: i128, width: Width) -> Self {
        Self::Int { v, width }
    }

    pub fn float(v: f64) -> Self {
        Self::Float { v: Real(v) }
    }

    pub fn text(v: impl Into<String>) -> Self {
        Self::Text { v: v.into() }
    }

    pub fn seq(kind: &str, items: Vec<Self>) -> Self {
        Self::Seq { kind: kind.into(), items, fixed: false }
    }
}

impl Call {
    /// The file that defines the function, and its name there.
    pub fn place(&self) -> (&str, &str) {
        self.function.rsplit_once(':').unwrap_or(("", &self.function))
    }
}
