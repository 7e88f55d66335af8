//! The TypeScript and JSX that the grammars lack.

use crate::change::gaps::{is_word_character, overwrite, replace};

pub fn respelled(text: String) -> String {
    // The star moves onto `type`, so that its node's text still tells the two exports apart.
    let text = replace(text, "export type *", "export *     ");
    let text = ["in out ", "in ", "out "].into_iter().fold(text, without_variance);
    let text = overwrite(text, "import(", imported_type_as_a_name);
    let text = overwrite(text, "<", without_a_tags_type_arguments);
    let has_jsx = text.contains("</") || text.contains("/>");
    if has_jsx { overwrite(text, "&", bare_ampersand_as_a_bar) } else { text }
}

/// `<in T>` becomes `<   T>`.
fn without_variance(text: String, modifier: &str) -> String {
    overwrite(text, modifier, |before, rest| {
        let is_modifier = before.trim_end().ends_with(['<', ','])
            && rest[modifier.len()..].starts_with(char::is_uppercase);
        is_modifier.then(|| " ".repeat(modifier.len()))
    })
}

/// `import("x").T<U>` becomes `___________.T<U>`. A promise has no member with a capital.
fn imported_type_as_a_name(before: &str, rest: &str) -> Option<String> {
    let (call, after) = rest.split_once(')').filter(|(call, _)| !call.contains('\n'))?;
    let is_type = before.ends_with("typeof ")
        || after.strip_prefix('.').is_some_and(|member| member.starts_with(char::is_uppercase));
    (is_type && call.ends_with(['"', '\''])).then(|| "_".repeat(call.len() + 1))
}

/// ``sql<Row>`…` `` becomes ``sql     `…` ``. What could be a call or an assignment stays.
fn without_a_tags_type_arguments(before: &str, rest: &str) -> Option<String> {
    let is_in_a_type = |c: char| c.is_ascii_alphanumeric() || " _.,:;?|&[]{}<>".contains(c);
    let (arguments, after) = rest.split_at(rest.find(|c| !is_in_a_type(c))?);
    let has_tag = before.ends_with(|c| is_word_character(c) || c == ')');
    let is_balanced = arguments.matches('{').count() == arguments.matches('}').count();
    (has_tag && is_balanced && arguments.ends_with('>') && after.starts_with('`'))
        .then(|| " ".repeat(arguments.len()))
}

/// JSX takes `|` as text, and code takes it wherever it takes `&`. The two group differently only
/// beside another bitwise operator.
fn bare_ampersand_as_a_bar(before: &str, rest: &str) -> Option<String> {
    let line = [before.rsplit('\n').next()?, rest.split('\n').next()?];
    let is_bare = !before.ends_with('&') && !rest.starts_with("&&");
    let is_beside_another =
        line.iter().any(|part| part.contains('^') || part.replace("||", "").contains(" | "));
    (is_bare && !is_beside_another).then(|| "|".to_owned())
}
