//! The Go that the grammar lacks.

use crate::change::gaps::{is_word_character, overwrite};

const TYPE_LITERALS: &[&str] =
    &["[", "*", "(", "<-", "map[", "chan ", "func(", "struct", "interface"];

/// The grammar gives `new` only a type, so `new(30)` becomes `New(30)`.
pub fn respelled(text: String) -> String {
    overwrite(text, "new(", |_, rest| {
        let argument = rest.strip_prefix("new(")?.split(')').next()?;
        let is_a_name = !argument.starts_with(|c: char| c.is_ascii_digit())
            && argument.chars().all(|c| is_word_character(c) || ".*[], ".contains(c));
        let is_type = is_a_name || TYPE_LITERALS.iter().any(|start| argument.starts_with(start));
        (!is_type).then(|| "New".to_owned())
    })
}
