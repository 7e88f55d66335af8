//! The Java that the grammar lacks.

use crate::change::gaps::{is_word_character, overwrite, replace};

pub fn respelled(text: String) -> String {
    let text = replace(text, "import module ", "import module.");
    // The record pattern `Outer.Inner(int x)` becomes `Outer_Inner(int x)`.
    ["case ", "instanceof "].into_iter().fold(text, |text, keyword| {
        overwrite(text, keyword, |_, rest| {
            let (name, _) = rest[keyword.len()..].split_once('(')?;
            let is_name = name.chars().all(|c| is_word_character(c) || c == '.');
            is_name.then(|| keyword.to_owned() + &name.replace('.', "_"))
        })
    })
}
