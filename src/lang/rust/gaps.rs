//! The Rust that the grammar lacks.

use crate::change::gaps::replace;

pub fn respelled(text: String) -> String {
    let text = replace(text, "safe fn ", "    ");
    let text = replace(text, "safe static ", "    ");
    // The grammar takes `str` for the type, and never for a macro's name.
    replace(text, "str!", "S")
}
