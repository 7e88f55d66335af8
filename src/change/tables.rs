//! Tables of test cases. A new row in one is a new test, and leaves the old rows as they were.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::item::sounds_like_a_check;
use super::shape::shape;
use super::splice::{self, Splice};
use super::tree::{Node, Tree};

/// A table has a name, and may be spread into another that has one.
const MOST_NAMES: usize = 2;

/// What becomes of the value of an expression.
pub enum Fate<'t> {
    /// It is, or is gone through by, this larger expression.
    Within(Node<'t>),
    /// This name stands for it in the rest of this block.
    Named(Node<'t>, Node<'t>),
    /// This body runs once for each of its elements.
    Looped(Node<'t>),
    /// The runner makes a test of each of its elements.
    Cases,
    Other,
}

/// How a language writes tables.
pub struct Tables {
    pub is_list: fn(Node) -> bool,
    pub fate: for<'t> fn(Node<'t>) -> Fate<'t>,
    /// The kinds of node whose code runs only when it is called.
    pub functions: &'static [&'static str],
}

impl Tables {
    /// Whether nothing is done with the value but to check each element by itself. That tells a
    /// table from an expected list, or a list of things to leave out.
    fn holds_cases(&self, value: Node, names_left: usize) -> bool {
        match (self.fate)(value) {
            Fate::Within(outer) => self.holds_cases(outer, names_left),
            Fate::Named(name, block) if names_left > 0 => {
                let is_shadowed = |word: &Node| {
                    let mut between = word.ancestors().take_while(|&inner| inner != block);
                    between.any(|inner| self.rebinds(inner, name))
                };
                let words =
                    block.occurrences(name.text()).filter(|word| word.kind() == "identifier");
                let mut uses = words.filter(|word| *word != name && !is_shadowed(word)).peekable();
                uses.peek().is_some() && uses.all(|word| self.holds_cases(word, names_left - 1))
            }
            Fate::Looped(body) => checks(body) && !self.at_once(body).any(ends_the_loop),
            Fate::Cases => true,
            Fate::Named(..) | Fate::Other => false,
        }
    }

    /// Whether `block` gives the name to a value of its own.
    fn rebinds(&self, block: Node, name: Node) -> bool {
        let is_block = |node: Node| node.kind().ends_with("block");
        let own = block.walk_where(|node| node == block || !is_block(node));
        let mut values = own.filter(|node| matches!(node.role(), "right" | "value"));
        is_block(block)
            && values.any(|value| {
                matches!((self.fate)(value), Fate::Named(other, _) if other.text() == name.text())
            })
    }

    fn at_once<'t>(&self, code: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        code.walk_where(|node| !node.is(self.functions))
    }

    fn find<'t>(&self, root: Node<'t>) -> Vec<Vec<Row<'t>>> {
        let lists = root.walk().filter(|&node| (self.is_list)(node));
        lists.filter(|&list| self.holds_cases(list, MOST_NAMES)).map(rows).collect()
    }

    /// Whether the row can neither replace another of its table, nor change anything as it is built.
    /// `keys` says how many rows of the table have each key.
    fn is_inert(&self, row: &Row, keys: &HashMap<String, usize>) -> bool {
        let is_distinct = !row.parts[0].parent_is(&["object", "dictionary"])
            || row.key().is_some_and(|own| keys.get(&own) == Some(&1));
        let assigns =
            |node: Node| node.kind().contains("assignment") || node.kind() == "named_expression";
        is_distinct && !row.parts.iter().any(|&part| self.at_once(part).any(assigns))
    }
}

fn checks(body: Node) -> bool {
    let is_check = |word: &str| {
        sounds_like_a_check(word)
            || word == "it"
            || word.starts_with("Error")
            || word.starts_with("Fatal")
    };
    body.walk().any(|node| node.is_leaf() && !node.is_comment() && is_check(node.text()))
}

fn ends_the_loop(node: Node) -> bool {
    let skips = node.text_of("function").rsplit('.').next().unwrap_or_default().to_lowercase();
    node.is(&["break", "return", "goto"]) || skips.starts_with("skip") || skips == "xfail"
}

struct Row<'t> {
    parts: Vec<Node<'t>>,
    /// With its comma.
    span: Range<usize>,
    shape: String,
}

impl Row<'_> {
    fn key(&self) -> Option<String> {
        let key = self.parts[0].field("key")?;
        let value = key.language().literal(key);
        match value.as_ref().and_then(|value| value.text()) {
            Some(text) => Some(text.to_owned()),
            None => (value.is_some() || key.kind() == "property_identifier")
                .then(|| key.text().to_owned()),
        }
    }
}

fn rows(list: Node<'_>) -> Vec<Row<'_>> {
    let tokens: Vec<Node> = list.tokens().filter(|token| !token.is_comment()).collect();
    let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
    let rows = inside.split_inclusive(|token| token.kind() == ",").map(|parts| Row {
        span: parts[0].span().start..parts[parts.len() - 1].span().end,
        shape: parts.iter().filter(|part| part.kind() != ",").map(|&part| shape(part)).collect(),
        parts: parts.to_vec(),
    });
    rows.collect()
}

/// The rows that `new` has beyond `old`, if it has all of those in their order.
fn additions<'a, 't>(old: &[Row], new: &'a [Row<'t>]) -> Option<Vec<&'a Row<'t>>> {
    let mut due = old.iter().peekable();
    let added = new.iter().filter(|row| due.next_if(|old| old.shape == row.shape).is_none());
    let added = added.collect();
    (!old.is_empty() && due.peek().is_none()).then_some(added)
}

/// `new` with spaces in place of the rows that its tables have gained, if they have gained any.
pub fn without_new_rows(old: Node, new: Node) -> Option<Tree> {
    let language = new.language().tables();
    let known = language.find(old);
    let shapes = |table: &[Row]| table.iter().map(|row| row.shape.clone()).collect::<Vec<_>>();
    let mut unchanged = HashSet::new();
    let mut by_first_row: HashMap<&str, Vec<&[Row]>> = HashMap::new();
    for table in known.iter().filter(|table| !table.is_empty() && unchanged.insert(shapes(table))) {
        by_first_row.entry(&table[0].shape).or_default().push(table);
    }
    let mut blanks = Vec::new();
    for table in language.find(new).into_iter().filter(|table| !unchanged.contains(&shapes(table)))
    {
        let mut tried = HashSet::new();
        let distinct = table.iter().map(|row| row.shape.as_str()).filter(|row| tried.insert(*row));
        let earlier = distinct.filter_map(|row| by_first_row.get(row)).flatten();
        let added = earlier.filter_map(|old| additions(old, &table)).min_by_key(Vec::len);
        let mut keys = HashMap::new();
        table.iter().filter_map(Row::key).for_each(|key| *keys.entry(key).or_default() += 1);
        let inert = added.into_iter().flatten().filter(|row| language.is_inert(row, &keys));
        let inert: Vec<_> = inert.map(|row| row.span.clone()).collect();
        // A list of arguments may not end in a comma.
        let last_kept = table
            .iter()
            .rfind(|row| inert.binary_search_by_key(&row.span.start, |span| span.start).is_err());
        let comma = last_kept.and_then(|row| row.parts.last()).filter(|end| {
            end.kind() == "," && end.parent_is(&["argument_list"]) && !inert.is_empty()
        });
        let spans = inert.into_iter().chain(comma.map(|comma| comma.span()));
        blanks.extend(spans.map(|span| Splice::replace(span.clone(), " ".repeat(span.len()))));
    }
    if blanks.is_empty() {
        return None;
    }
    Tree::parse(new.confined(), new.path(), &splice::apply(new.bytes(0..new.span().end), blanks))
}
