//! When a piece of code is compiled: a Rust `cfg`, or a Go build constraint.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Beyond this many switches, not every combination is tried.
const MAX_SWITCHES: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Condition {
    /// A tag, a name, or a `key=value`.
    Flag(String),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn holds(&self, is_set: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Self::Flag(flag) => is_set(flag),
            Self::Not(inner) => !inner.holds(is_set),
            Self::All(parts) => parts.iter().all(|part| part.holds(is_set)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(is_set)),
        }
    }

    pub fn flags(&self) -> BTreeSet<&str> {
        match self {
            Self::Flag(flag) => BTreeSet::from([flag.as_str()]),
            Self::Not(inner) => inner.flags(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::flags).collect(),
        }
    }

    /// Each choice among its flags that can be switched on, the smallest first.
    pub fn choices(&self, is_switch: impl Fn(&str) -> bool) -> Vec<Vec<&str>> {
        let mut choices = vec![Vec::new()];
        for flag in self.flags().into_iter().filter(|flag| is_switch(flag)).take(MAX_SWITCHES) {
            choices.extend(choices.clone().into_iter().map(|choice| [choice, vec![flag]].concat()));
        }
        choices.sort_by_key(Vec::len);
        choices
    }

    /// Why code under this condition was left unbuilt.
    pub fn out_of_reach(&self) -> String {
        format!("no build here meets its condition on {}", Vec::from_iter(self.flags()).join(", "))
    }
}
