//! What it takes to show that a file parses or compiles, where the tests have not shown it.
//!
//! This only says which command to run. The gate runs it, in a sandbox.

mod condition;
mod formats;

use std::collections::HashSet;

pub use condition::Condition;
pub use formats::{ParseData, is_data};
use serde::{Deserialize, Serialize};

use super::modules::Files;
use super::{Confined, Content, Node, Question, Tree, ask, language};

/// What a language must say about its own tools.
pub trait Toolchain {
    fn needs(&self, file: &Subject) -> Vec<Need>;

    /// Text without which a file has no [`Toolchain::conditional_code`].
    fn marks_a_condition(&self) -> Option<&'static str> {
        None
    }

    /// The parts of a file that are compiled only under some condition.
    fn conditional_code<'t>(&self, _root: Node<'t>) -> Vec<(Condition, Node<'t>)> {
        Vec::new()
    }
}

/// A file of the patched tree that may not build.
pub struct Subject<'a> {
    pub path: &'a str,
    pub content: &'a Content,
    /// The tests opened it.
    pub was_loaded: bool,
    /// The grammar objects to it.
    pub is_doubtful: bool,
    /// Under which the code in question is compiled.
    pub conditions: Vec<Condition>,
    /// The words of the command that tests it.
    pub suite: &'a [String],
    pub files: &'a dyn Files,
}

pub enum Need {
    /// The parser, and the ending that tells it the file's dialect.
    Parse(Parser, String),
    Compile(Compilation),
    /// Why no tool here can build it.
    Impossible(String),
}

/// A command that is given a folder, and prints a line for each file in it that it can judge:
/// `parsed NAME`, or `refused NAME LINE MESSAGE`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parser(pub Vec<String>);

/// A command that succeeds if the code compiles.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Compilation {
    pub folder: String,
    pub words: Vec<String>,
}

/// A tool's complaint about a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    pub line: Option<usize>,
    pub message: String,
}

/// Languages that are not read, but whose interpreter can check a file without running it.
const CHECKERS: &[(&str, &str)] = &[
    ("rb", "ruby -c"),
    ("php", "php -n -l"),
    ("sh", "bash -O extglob -n"),
    ("bash", "bash -O extglob -n"),
];
const CHECK_EACH: &str = r#"command -v "${0%% *}" >/dev/null || exit 127
for file in "$1"/*; do
  if said=$($0 "$file" 2>&1); then echo "parsed ${file##*/}"
  else echo "refused ${file##*/} 0 $(echo "$said" | grep . | head -n 1 | sed "s|$file|the file|g")"; fi
done"#;

fn toolchain_of(path: &str) -> Option<&'static dyn Toolchain> {
    language::of(path)?.0.toolchain()
}

/// `None` if no tool is known for such a file.
pub fn needs(file: &Subject) -> Option<Vec<Need>> {
    if let Some(toolchain) = toolchain_of(file.path) {
        return Some(toolchain.needs(file));
    }
    let (ending, checker) = CHECKERS.iter().find(|(ending, _)| *ending == file.ending())?;
    Some(vec![Need::Parse(Parser::of(&["sh", "-c", CHECK_EACH, checker]), (*ending).to_owned())])
}

/// Whether a file's language has code that a build can leave out.
pub fn has_conditions(path: &str) -> bool {
    toolchain_of(path).and_then(Toolchain::marks_a_condition).is_some()
}

/// The conditions on the code of `new` that is not in `old`, or that mentions one of `words`.
pub fn conditions(
    path: &str,
    old: Content,
    new: Content,
    words: &HashSet<String>,
) -> Vec<Condition> {
    let mark = toolchain_of(path).and_then(Toolchain::marks_a_condition);
    if mark.is_none_or(|mark| memchr::memmem::find(&new, mark.as_bytes()).is_none()) {
        return Vec::new();
    }
    let question = Conditions { path: path.to_owned(), old, new, words: words.clone() };
    ask(question).ok().flatten().unwrap_or_default()
}

#[derive(Serialize, Deserialize)]
struct Conditions {
    path: String,
    old: Content,
    new: Content,
    words: HashSet<String>,
}

impl Question for Conditions {
    type Answer = Option<Vec<Condition>>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let (old, new) = (
            Tree::parse(confined, &self.path, &self.old)?,
            Tree::parse(confined, &self.path, &self.new)?,
        );
        let toolchain = new.language.toolchain()?;
        let written =
            |(condition, code): &(Condition, Node)| (condition.clone(), super::shape::shape(*code));
        let known: HashSet<_> =
            toolchain.conditional_code(old.root()).iter().map(written).collect();
        let is_affected = |part: &(Condition, Node)| {
            !known.contains(&written(part))
                || part.1.walk().any(|word| word.is_leaf() && self.words.contains(word.text()))
        };
        let mut said = HashSet::new();
        let affected = toolchain.conditional_code(new.root()).into_iter().filter(is_affected);
        Some(
            affected
                .map(|(condition, _)| condition)
                .filter(|condition| said.insert(condition.clone()))
                .collect(),
        )
    }
}

impl Subject<'_> {
    pub fn ending(&self) -> &str {
        self.path.rsplit_once('.').map_or("", |(_, ending)| ending)
    }

    /// Whether an interpreter has yet to show that it parses.
    pub fn is_unproven(&self) -> bool {
        self.is_doubtful || !self.was_loaded
    }
}

impl Parser {
    pub fn of(words: &[&str]) -> Parser {
        Parser(words.iter().map(|&word| word.to_owned()).collect())
    }

    /// What a parser's output says of each file, by name.
    pub fn verdicts(output: &str) -> impl Iterator<Item = (&str, Option<Objection>)> {
        output.lines().filter_map(|line| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            ["parsed", name] => Some((name, None)),
            ["refused", name, line, message] => {
                let line = line.parse().ok().filter(|&line| line > 0);
                Some((name, Some(Objection { line, message: message.to_owned() })))
            }
            _ => None,
        })
    }
}

impl Compilation {
    /// The first error in a compiler's output.
    pub fn complaint(output: &str) -> &str {
        let is_placed = |line: &&str| {
            line.split(':').nth(1).is_some_and(|number| number.parse::<usize>().is_ok())
        };
        let lines = || {
            output
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.contains(": warning"))
        };
        lines().find(is_placed).or(lines().next()).unwrap_or_default()
    }
}
