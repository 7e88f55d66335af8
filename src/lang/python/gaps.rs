//! The Python that the grammar lacks.

use crate::change::gaps::{is_word_character, overwrite, replace};

pub fn respelled(text: String) -> String {
    // The keyword moves onto `lazy`, so that its node's text still tells the two imports apart.
    let text = replace(text, "lazy import ", "import      ");
    let text = replace(text, "lazy from ", "from      ");
    // In `f"{x:=^10}"`, the `=` is a fill character.
    let text = overwrite(text, ":=", |_, rest| {
        rest[2..].starts_with(['^', '<', '>']).then(|| ": ".to_owned())
    });
    ["def ", "class ", "type "].into_iter().fold(text, |text, keyword| {
        overwrite(text, keyword, |_, rest| defaults_as_bounds(rest, keyword.len()))
    })
}

/// `class A[T = int]` becomes `class A[T : int]`. The name starts at the offset `name`.
fn defaults_as_bounds(definition: &str, name: usize) -> Option<String> {
    let list = definition[name..].trim_start_matches(is_word_character).strip_prefix('[')?;
    let mut spelling = definition[..definition.len() - list.len()].to_owned();
    let mut depth = 0;
    for c in list.chars() {
        match c {
            ']' if depth == 0 => return Some(spelling),
            '[' | '(' => depth += 1,
            ']' | ')' => depth -= 1,
            _ => {}
        }
        spelling.push(if c == '=' && depth == 0 { ':' } else { c });
    }
    None
}
