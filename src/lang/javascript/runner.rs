//! The calls through which a file talks to its test runner.

use super::FUNCTIONS;
use crate::change::tree::Node;

const TESTS: &[&str] = &["test", "it", "specify", "xit", "xtest", "fit"];
const GROUPS: &[&str] = &["describe", "suite", "context", "xdescribe", "fdescribe"];
const HOOKS: &[&str] =
    &["before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll", "setup", "teardown"];

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Test,
    Group,
    Hook,
}

/// A call such as `describe.skip.each(table)("title", body)`.
pub struct Call<'t> {
    pub purpose: Purpose,
    /// `describe`, `skip`, `each`.
    words: Vec<&'t str>,
    arguments: Vec<Node<'t>>,
}

/// The names along a chain of calls and members, from its root.
pub fn chain<'t>(expression: Node<'t>) -> Vec<&'t str> {
    let inner = |node: &Node<'t>| node.field("function").or(node.field("object")).map(Node::bare);
    let word = |node: Node<'t>| {
        if node.kind() == "identifier" {
            Some(node.text())
        } else {
            node.field("property").map(Node::text)
        }
    };
    let mut words: Vec<&str> =
        std::iter::successors(Some(expression), inner).filter_map(word).collect();
    words.reverse();
    words
}

impl<'t> Call<'t> {
    pub fn parse(node: Node<'t>) -> Option<Call<'t>> {
        if node.kind() != "call_expression" || node.role() == "function" {
            return None;
        }
        let words = chain(node);
        let arguments: Vec<Node> = node.field("arguments")?.children().collect();
        let (root, last) = (*words.first()?, *words.last()?);
        let titled = matches!(arguments[..], [title, .., body] if title.is(&["string", "template_string"]) && body.is(FUNCTIONS));
        let purpose = if HOOKS.contains(&last) && (words.len() == 1 || TESTS.contains(&root)) {
            Purpose::Hook
        } else if GROUPS.contains(&root)
            || TESTS.contains(&root) && words.iter().any(|word| GROUPS.contains(word))
        {
            Purpose::Group
        } else if TESTS.contains(&root)
            && !matches!(last, "extend" | "use" | "scoped")
            && !words.contains(&"mock")
            || titled && is_custom_test(&words)
        {
            Purpose::Test
        } else {
            return None;
        };
        Some(Call { purpose, words, arguments })
    }

    pub fn title(&self) -> Option<Node<'t>> {
        self.arguments.first().copied().filter(|title| !title.is(FUNCTIONS))
    }

    pub fn body(&self) -> Option<Node<'t>> {
        self.arguments.iter().rev().find(|argument| argument.is(FUNCTIONS))?.field("body")
    }

    /// The longest part of the title that is printed as it is written.
    pub fn label(&self) -> String {
        let Some(title) = self.title() else {
            return String::new();
        };
        let fixed =
            title.language().literal(title).and_then(|value| value.text().map(str::to_owned));
        let is_template = self.words.iter().any(|word| matches!(*word, "each" | "for"));
        let parts: Vec<String> = match fixed {
            Some(text) if !is_template => return text,
            Some(text) => vec![text],
            None => title
                .walk_where(|node| {
                    !node.is(&["template_substitution", "call_expression", "subscript_expression"])
                })
                .filter(|node| node.kind() == "string_fragment")
                .map(|fragment| fragment.text().to_owned())
                .collect(),
        };
        let pieces = parts.iter().flat_map(|part| without_placeholders(part));
        pieces.max_by_key(|piece| piece.len()).unwrap_or_default().to_owned()
    }

    /// Whether it is a plain `test` or `it`, with a title that every runner prints as it is written.
    pub fn has_plain_title(&self) -> bool {
        let is_plain = |word: &str| {
            !word.is_empty()
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-,'".contains(c))
        };
        matches!(self.words[..], ["test" | "it"])
            && self.title().is_some_and(|title| title.kind() == "string")
            && self.label().split(' ').all(is_plain)
    }

    /// Whether it is skipped, or expected to fail, under no condition.
    pub fn is_always_skipped(&self) -> bool {
        const WORDS: &[&str] = &["skip", "todo", "fails", "failing", "xit", "xtest", "xdescribe"];
        let objects = self.arguments.iter().filter(|argument| argument.kind() == "object");
        let is_set = |option: Node| {
            WORDS.contains(&option.text_of("key").trim_matches(['"', '\'']))
                && option.field("value").is_some_and(|value| value.is(&["true", "string"]))
        };
        self.words.iter().any(|word| WORDS.contains(word))
            || objects.flat_map(|object| object.children()).any(is_set)
    }

    /// Whether it makes the runner leave out the other tests.
    pub fn is_focused(&self) -> bool {
        let options = self
            .arguments
            .iter()
            .filter(|argument| argument.kind() == "object")
            .flat_map(|object| object.children());
        let mut keys = options
            .map(|option| option.field("key").unwrap_or(option).text().trim_matches(['"', '\'']));
        self.words.iter().any(|word| matches!(*word, "only" | "fit" | "fdescribe"))
            || keys.any(|key| key == "only")
    }
}

/// A project's own variant of `test`, such as `dbTest` or `itOnLinux`.
fn is_custom_test(words: &[&str]) -> bool {
    let is_it = |word: &str| {
        word.strip_prefix("it").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    words.iter().any(|word| word.to_lowercase().contains("test") || is_it(word))
        && !words.iter().any(|word| word.to_lowercase().contains("mock"))
}

/// The text between `%s` and `$name` placeholders.
fn without_placeholders(title: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = title;
    while let Some(at) = rest.find(['%', '$']) {
        pieces.push(rest[..at].trim());
        let after = &rest[at + 1..];
        rest = match rest[at..].starts_with('%') {
            true => after.get(1..).unwrap_or(after),
            false => {
                after.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '.'))
            }
        };
    }
    pieces.push(rest.trim());
    pieces
}
