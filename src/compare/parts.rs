//! The values inside a call, and where each one stands.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::value::{Call, Value};

/// What a value is for, such as "an item of the second argument of `total`".
pub type Slot = u64;

pub struct Part<'a> {
    /// The way to it, for [`Call::at`].
    pub route: Vec<usize>,
    pub slot: Slot,
    pub value: &'a Value,
}

pub fn hashed(what: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(what)
}

impl Call {
    /// The receiver, the arguments, and the named ones, in that order.
    pub fn inputs(&self) -> Vec<(Slot, &Value)> {
        let function = hashed(&self.function);
        let args = self.args.iter().enumerate().map(|(at, value)| (hashed((function, at)), value));
        let named = self.named.iter().map(|(name, value)| (hashed((function, name)), value));
        self.receiver.iter().map(|value| (function, value)).chain(args).chain(named).collect()
    }

    fn inputs_mut(&mut self) -> Vec<&mut Value> {
        let named = self.named.iter_mut().map(|(_, value)| value);
        self.receiver.iter_mut().chain(&mut self.args).chain(named).collect()
    }

    /// Every value that may be varied, each before those inside it.
    pub fn parts(&self) -> Vec<Part<'_>> {
        fn visit<'a>(inner: Vec<(Slot, &'a Value)>, route: &[usize], all: &mut Vec<Part<'a>>) {
            for (index, (slot, value)) in inner.into_iter().enumerate() {
                let route = [route, &[index]].concat();
                all.push(Part { route: route.clone(), slot, value });
                visit(value.inner(slot), &route, all);
            }
        }
        let mut all = Vec::new();
        visit(self.inputs(), &[], &mut all);
        all
    }

    pub fn at(&mut self, route: &[usize]) -> &mut Value {
        let first = self.inputs_mut().swap_remove(route[0]);
        route[1..].iter().fold(first, |value, &index| value.inner_mut().swap_remove(index))
    }

    pub fn with(&self, route: &[usize], value: Value) -> Self {
        let mut call = self.clone();
        *call.at(route) = value;
        call
    }

    /// Smaller is easier to read.
    pub fn size(&self) -> u128 {
        self.parts().iter().map(|part| part.value.own_size()).sum()
    }

    /// Whether any value in it is like this, the private ones included.
    pub fn holds(&self, is_it: &impl Fn(&Value) -> bool) -> bool {
        self.inputs().iter().any(|(_, value)| value.holds(is_it))
    }

    /// Gives new names to the functions and types that it names.
    pub fn rename(&mut self, rename: &impl Fn(&mut String)) {
        rename(&mut self.function);
        self.inputs_mut().into_iter().for_each(|value| value.rename(rename));
    }
}

impl Value {
    pub fn inner(&self, slot: Slot) -> Vec<(Slot, &Self)> {
        match self {
            Self::Seq { items, fixed: true, .. } => {
                items.iter().enumerate().map(|(at, item)| (hashed((slot, at)), item)).collect()
            }
            Self::Seq { items, .. } | Self::Set { items, .. } | Self::Stub { returns: items } => {
                let slot = hashed(slot);
                items.iter().map(|item| (slot, item)).collect()
            }
            Self::Map { entries, .. } => entries
                .iter()
                .flat_map(|(key, value)| [(hashed(slot), key), (hashed((slot, key)), value)])
                .collect(),
            Self::Record { kind, fields, .. } | Self::Variant { kind, fields, .. } => {
                fields.iter().map(|(name, value)| (hashed((kind, name)), value)).collect()
            }
            Self::Made { by, then } => {
                std::iter::once(&**by).chain(then).flat_map(Call::inputs).collect()
            }
            _ => Vec::new(),
        }
    }

    fn inner_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Seq { items, .. } | Self::Set { items, .. } | Self::Stub { returns: items } => {
                items.iter_mut().collect()
            }
            Self::Map { entries, .. } => {
                entries.iter_mut().flat_map(|(key, value)| [key, value]).collect()
            }
            Self::Record { fields, .. } | Self::Variant { fields, .. } => {
                fields.iter_mut().map(|(_, value)| value).collect()
            }
            Self::Made { by, then } => {
                std::iter::once(&mut **by).chain(then).flat_map(Call::inputs_mut).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn holds(&self, is_it: &impl Fn(&Self) -> bool) -> bool {
        let private = match self {
            Self::Record { private, .. } => private.as_slice(),
            _ => &[],
        };
        is_it(self)
            || self.inner(0).iter().any(|(_, value)| value.holds(is_it))
            || private.iter().any(|(_, value)| value.holds(is_it))
    }

    fn rename(&mut self, rename: &impl Fn(&mut String)) {
        match self {
            Self::Made { by, then } => {
                return std::iter::once(&mut **by).chain(then).for_each(|call| call.rename(rename));
            }
            Self::Record { kind, private, .. } => {
                rename(kind);
                private.iter_mut().for_each(|(_, value)| value.rename(rename));
            }
            Self::Variant { kind: name, .. } | Self::Named { name } => rename(name),
            _ => {}
        }
        self.inner_mut().into_iter().for_each(|value| value.rename(rename));
    }

    fn own_size(&self) -> u128 {
        const UNIT: u128 = 1 << 20;
        let number = |size: u128| u128::from(size.max(1).ilog2()) * UNIT / 4 + size.min(UNIT / 8);
        UNIT + match self {
            Self::Int { v, .. } => number(v.unsigned_abs()) + u128::from(*v < 0),
            Self::Float { v } => {
                number(v.0.abs() as u128) + format!("{:?}", v.0).len() as u128 * UNIT / 4
            }
            Self::Text { v } => v.len() as u128 * UNIT / 2,
            Self::Bytes { v, .. } => v.len() as u128 * UNIT / 2,
            Self::Made { then, .. } => then.len() as u128 * UNIT,
            Self::Record { private, .. } => private.len() as u128 * 4 * UNIT,
            _ => 0,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int { v, .. } => Some(*v as f64),
            Self::Float { v } => Some(v.0),
            _ => None,
        }
    }

    /// How many characters, items or entries it has, if that can vary.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Text { v } => Some(v.chars().count()),
            Self::Bytes { v, .. } => Some(v.len()),
            Self::Seq { items, fixed: false, .. } | Self::Set { items, .. } => Some(items.len()),
            Self::Map { entries, .. } => Some(entries.len()),
            _ => None,
        }
    }

    /// Equal for values of one type.
    pub fn sort(&self) -> u64 {
        let kind = match self {
            Self::Null { kind }
            | Self::Bytes { kind, .. }
            | Self::Seq { kind, .. }
            | Self::Set { kind, .. }
            | Self::Map { kind, .. }
            | Self::Record { kind, .. }
            | Self::Variant { kind, .. } => kind,
            _ => "",
        };
        hashed((std::mem::discriminant(self), kind))
    }

    /// Whether the kit could not say what it holds.
    pub fn is_unseen(&self) -> bool {
        matches!(self, Self::Opaque { text, .. } if text.is_empty())
    }

    /// Python and JavaScript call its kind "function", and Go "func".
    pub fn is_a_function(&self) -> bool {
        matches!(self, Self::Opaque { kind, .. } if ["function", "func"].contains(&kind.as_str()))
    }

    /// An object may have private fields, and only the start of an iterator is taken.
    pub fn may_hold_more(&self) -> bool {
        match self {
            Self::Seq { kind, .. } => kind == "iterator",
            _ => matches!(self, Self::Record { .. } | Self::Opaque { .. }),
        }
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Opaque { .. })
    }
}
