//! Node's own word on whether a file parses, or that of the project's TypeScript or esbuild.

use serde::{Deserialize, Serialize};

use super::JavaScript;
use crate::change::building::{Need, Parser, Subject, Toolchain};
use crate::change::{Confined, Content, Question, Tree, ask};

impl Toolchain for JavaScript {
    fn needs(&self, file: &Subject) -> Vec<Need> {
        if !file.is_unproven() {
            return Vec::new();
        }
        if memchr::memmem::find(file.content, b"@flow").is_some() {
            return vec![Need::Impossible("Flow is not parsed".into())];
        }
        let is_extended = || ask(IsExtended(file.content.clone())).unwrap_or(false);
        let ending = match file.ending() {
            "js" if is_extended() => "jsx".to_owned(),
            ending if file.path.contains(".d.") => format!("d.{ending}"),
            ending => ending.to_owned(),
        };
        let node = [
            "node",
            "--experimental-vm-modules",
            "--no-warnings",
            "-e",
            include_str!("kit/parse.cjs"),
        ];
        vec![Need::Parse(Parser::of(&node), ending)]
    }
}

/// Whether a `.js` file has syntax that a compiler takes out before Node sees it.
#[derive(Serialize, Deserialize)]
struct IsExtended(Content);

impl Question for IsExtended {
    type Answer = bool;

    fn answer(self, confined: Confined) -> bool {
        let kinds = ["jsx_element", "jsx_self_closing_element", "decorator"];
        Tree::parse(confined, ".js", &self.0)
            .is_some_and(|tree| tree.root().find(&kinds).next().is_some())
    }
}
