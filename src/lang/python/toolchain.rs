//! Python's own word on whether a file parses.

use super::Python;
use crate::change::building::{Need, Parser, Subject, Toolchain};

impl Toolchain for Python {
    fn needs(&self, file: &Subject) -> Vec<Need> {
        let is_python =
            |word: &&String| word.rsplit('/').next().is_some_and(|name| name.starts_with("python"));
        let python = file.suite.first().filter(is_python).map_or("python3", String::as_str);
        let parser = Parser::of(&[python, "-I", "-S", "-c", include_str!("kit/parse.py")]);
        Vec::from_iter(file.is_unproven().then(|| Need::Parse(parser, "py".into())))
    }
}
