//! The words of a part, and the operands of its condition.

use serde::{Deserialize, Serialize};

use super::structure::Structure;
use crate::change::shape::{Piece, pieces};
use crate::change::tree::Node;
use crate::change::value::Value;
use crate::text::Untrusted;

/// A longer literal is kept as its hash.
const LONGEST_TOKEN: usize = 64;
const MOST_OPERANDS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Token {
    /// For a literal, the debug form of its [`Value`], or in some languages a number's digits.
    pub text: String,
    pub kind: TokenKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TokenKind {
    /// A name that is looked up in the scopes around it.
    Variable,
    /// A name that is looked up elsewhere: a field, a method, a keyword argument.
    Member,
    /// A variable whose spelling also means something else, as in `{ total }` or `global total`.
    Shorthand,
    Literal,
    /// A keyword or an operator.
    Mark,
}

impl Token {
    pub fn new(leaf: Node, text: String) -> Self {
        let is_member = matches!(leaf.role(), "attribute" | "field")
            || leaf.role() == "name" && leaf.parent_is(&["keyword_argument", "method_invocation"]);
        let kind = match leaf.kind() {
            _ if leaf.language().literal(leaf).is_some() => TokenKind::Literal,
            "identifier" if is_member => TokenKind::Member,
            "identifier" if leaf.parent_is(&["global_statement", "nonlocal_statement"]) => {
                TokenKind::Shorthand
            }
            "identifier" | "type_identifier" | "package_identifier" => TokenKind::Variable,
            kind if kind.starts_with("shorthand") => TokenKind::Shorthand,
            kind if kind.ends_with("identifier") => TokenKind::Member,
            _ => TokenKind::Mark,
        };
        let mut token = Self { text, kind };
        if token.text.len() > LONGEST_TOKEN && !token.is_name() {
            token.text = format!("#{:x}", super::model::hashed(&token.text));
        }
        token
    }

    /// Whether the same thing is often said with and without it, as in `bool(x)` or `set([x])`.
    pub fn is_only_spelling(&self) -> bool {
        const WORDS: [&str; 9] =
            ["if", "else", "pass", "bool", "set", "list", "dict", "tuple", "f"];
        let is_plain = |value: Value| self.text == format!("{value:?}");
        WORDS.contains(&&*self.text)
            || self.text.chars().all(|c| "[]{}.:?".contains(c))
            || [Value::Bool(true), Value::Bool(false), Value::Nothing].into_iter().any(is_plain)
    }

    /// Whether it is a number that could be a limit, as 0 and 1 seldom are.
    pub fn is_a_limit(&self) -> bool {
        self.digits().is_some_and(|digits| !["0", "1"].contains(&digits))
    }

    /// `None` unless it is a number.
    pub fn digits(&self) -> Option<&str> {
        let digits = ["Int(", "Float(\""].iter().find_map(|start| self.text.strip_prefix(start));
        let digits = digits.unwrap_or(&self.text).trim_end_matches(')');
        (self.is_a_value() && digits.starts_with(|c: char| c.is_ascii_digit())).then_some(digits)
    }

    /// Whether it is a literal, but no text of several words. A long one, kept as its hash, is none.
    pub fn is_a_value(&self) -> bool {
        self.kind == TokenKind::Literal && !self.text.starts_with('#') && !self.text.contains(' ')
    }

    pub fn is_name(&self) -> bool {
        self.kind <= TokenKind::Shorthand
    }
}

/// Leaves out the `name=` of each keyword argument, which may become positional, unless its value
/// is only a flag.
pub fn without_keywords(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    let is_keyword = |at: usize| match tokens.get(at.wrapping_sub(1)..at + 3) {
        Some([before, name, mark, value]) => {
            (name.kind, &*mark.text) == (TokenKind::Member, "=")
                && before.text != "."
                && !value.is_only_spelling()
        }
        _ => false,
    };
    let is_kept = move |at: &usize| !is_keyword(*at) && !is_keyword(at.saturating_sub(1));
    (0..tokens.len()).filter(is_kept).map(|at| &tokens[at])
}

pub fn first_line(code: &str) -> String {
    Untrusted::headline(code.trim_start().lines().next().unwrap_or_default()).raw().into()
}

/// Whether a call of this function only tells a person something.
pub fn is_logging(callee: &str) -> bool {
    const WORDS: [&str; 10] = [
        "console", "log", "logger", "logging", "slog", "debug", "trace", "warn", "warning",
        "warnings",
    ];
    let callee = callee.to_ascii_lowercase();
    !callee.contains([' ', '='])
        && !callee.starts_with("math.")
        && callee.split(|c: char| !c.is_alphanumeric()).any(|word| WORDS.contains(&word))
}

/// Whether this node is a name that is being bound as a local variable.
pub fn is_local(structure: &dyn Structure, name: Node) -> bool {
    // In a pattern, a name with a capital is a constant or a variant.
    if name.kind() != "identifier" || name.text().starts_with(char::is_uppercase) {
        return false;
    }
    let mut target = name;
    for holder in name.ancestors() {
        if structure.local_binders().contains(&(holder.kind(), target.role())) {
            return true;
        }
        let is_pattern = holder.kind().contains("pattern") || holder.kind() == "expression_list";
        if !is_pattern || matches!(target.role(), "right" | "type" | "key") {
            break;
        }
        target = holder;
    }
    false
}

/// One of the tests that `and` and `or` join in a condition, or the filter of a comprehension.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operand {
    pub node: usize,
    pub line: usize,
    pub text: String,
    pub tokens: Vec<Token>,
}

impl Operand {
    fn of(node: Node) -> Self {
        let (line, text) = (node.line(), first_line(node.text()));
        Self { node: node.id(), line, text, tokens: tokens_of(node) }
    }
}

pub fn tokens_of(node: Node) -> Vec<Token> {
    let token = |piece| match piece {
        Piece::Token(leaf, text) => Some(Token::new(leaf, text)),
        _ => None,
    };
    pieces(node, |_| false).filter_map(token).collect()
}

pub fn operands<'t>(nodes: impl Iterator<Item = Node<'t>>) -> Vec<Operand> {
    nodes.filter(|it| deciding_value(*it).is_some()).take(MOST_OPERANDS).map(Operand::of).collect()
}

/// Those that their statement may run without: the right ones of `and`, `or` and `??`.
pub fn skippable_operands<'t>(nodes: impl Iterator<Item = Node<'t>>) -> Vec<Operand> {
    let joined = nodes.filter(|it| joins(*it).is_some() || it.text_of("operator") == "??");
    joined.filter_map(|it| it.field("right")).take(MOST_OPERANDS).map(Operand::of).collect()
}

/// If `node` is an [`Operand`], the value by which it decides: false under `and`, true under `or`.
pub fn deciding_value(node: Node) -> Option<bool> {
    let is_test = |test: &Node| {
        test.is_named() && !test.is_comment() && *test == test.bare() && joins(*test).is_none()
    };
    let outer = Some(node).filter(is_test)?.ancestors().find(|outer| *outer == outer.bare())?;
    let value = if outer.kind() == "if_clause" { false } else { joins(outer)? };
    // Elsewhere a script language may use an operand's value, and not only its truth.
    let mut whole = std::iter::once(outer).chain(outer.ancestors()).take_while(|inner| {
        joins(*inner).is_some()
            || inner.is(&["parenthesized_expression", "not_operator", "if_clause"])
            || inner.kind() == "unary_expression" && inner.text().starts_with('!')
    });
    let is_tested = |inner: Node| inner.role() == "condition" || inner.kind() == "if_clause";
    whole
        .any(|inner| {
            is_tested(inner) || inner.parent_is(&["return_statement"]) && is_a_truth(inner)
        })
        .then_some(value)
}

/// Whether it is made of comparisons alone, so that it has no value but true or false.
fn is_a_truth(node: Node) -> bool {
    const COMPARISONS: [&str; 8] = ["==", "!=", "===", "!==", "<", "<=", ">", ">="];
    let node = node.bare();
    match joins(node) {
        Some(_) => ["left", "right"].iter().all(|side| node.field(side).is_some_and(is_a_truth)),
        None => {
            node.kind() == "comparison_operator" || COMPARISONS.contains(&node.text_of("operator"))
        }
    }
}

fn joins(node: Node) -> Option<bool> {
    match node.is(&["boolean_operator", "binary_expression"]).then(|| node.text_of("operator"))? {
        "and" | "&&" => Some(false),
        "or" | "||" => Some(true),
        _ => None,
    }
}
