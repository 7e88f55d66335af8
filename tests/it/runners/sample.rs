//! `boxes(eggs)` says how many boxes of twelve are needed. One test has 13 eggs, and one has 24.

use std::ops::Deref;
use std::path::Path;

use crate::support::{Project, Run, tool};

/// Scripts for [`Sample::judge`]. The break fails the test with 13 eggs, and no other.
pub const REFACTOR: &str = "sed -i 's/eggs + 11/11 + eggs/' $source\n";
pub const BREAK: &str = "sed -i 's/eggs + 11/eggs + 0/' $source\n";

pub const PYTHON: &str = "def boxes(eggs):\n    return (eggs + 11) // 12\n";
pub const JAVASCRIPT: &str =
    "export function boxes(eggs) {\n  return Math.floor((eggs + 11) / 12);\n}\n";

pub struct Sample {
    project: Project,
    source: &'static str,
}

impl Deref for Sample {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// A script that adds lines at the end of a file, which need not exist.
pub fn append(path: &str, text: &str) -> String {
    format!("cat >> {path} <<'END'\n{text}\nEND\n")
}

impl Sample {
    /// The first file is the source.
    pub fn of(files: &[(&'static str, &str)]) -> Self {
        let ignored = (".gitignore", ".venv\nnode_modules\ntarget\nbuild\nCargo.lock\ncoverage\n");
        Self { project: Project::with(&[files, &[ignored]].concat()), source: files[0].0 }
    }

    pub fn rust() -> Self {
        let source = "\
/// ```
/// assert_eq!(carton::boxes(36), 3);
/// ```
pub fn boxes(eggs: u32) -> u32 {
    (eggs + 11) / 12
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spare() {
        assert_eq!(boxes(13), 2);
    }

    #[test]
    fn full() {
        assert_eq!(boxes(24), 2);
    }
}
";
        let manifest = "[package]\nname = \"carton\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
        Self::of(&[("src/lib.rs", source), ("Cargo.toml", manifest)])
    }

    pub fn go() -> Self {
        let tests = r#"package carton

import "testing"

func TestSpare(t *testing.T) {
	if got := Boxes(13); got != 2 {
		t.Errorf("got %d", got)
	}
}

func TestFull(t *testing.T) {
	if got := Boxes(24); got != 2 {
		t.Errorf("got %d", got)
	}
}
"#;
        let source = "package carton\n\nfunc Boxes(eggs int) int {\n\treturn (eggs + 11) / 12\n}\n";
        let mut sample = Self::of(&[
            ("carton.go", source),
            ("carton_test.go", tests),
            ("go.mod", "module example.com/carton\n\ngo 1.19\n"),
        ]);
        // The gate throws away what it builds, so the standard library is compiled once, out here.
        let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/go-cache");
        sample.project.variables.insert("GOCACHE".into(), cache.into());
        sample.sh(&format!("flock '{cache}.lock' go test ./..."));
        sample
    }

    pub fn node() -> Self {
        let tests = r#"import assert from "node:assert";
import test from "node:test";
import { boxes } from "./carton.js";

test("spare", () => {
  assert.strictEqual(boxes(13), 2);
});

test("full", () => {
  assert.strictEqual(boxes(24), 2);
});
"#;
        Self::of(&[
            ("src/carton.js", JAVASCRIPT),
            ("src/carton.test.js", tests),
            ("package.json", r#"{"type": "module", "scripts": {"test": "node --test"}}"#),
        ])
    }

    /// Gives it jest and vitest.
    pub fn with_packages(self) -> Self {
        self.with_packages_of("node")
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.project.variables.insert(name.into(), value.into());
        self
    }

    pub fn with_programs(self, folder: &Path) -> Self {
        let path = format!("{}:{}", folder.display(), self.variables["PATH"]);
        self.with_variable("PATH", &path)
    }

    pub fn with_packages_of(self, tools: &str) -> Self {
        let packages = tool(&format!("{tools}/node_modules"));
        self.sh(&format!(
            "cp -al '{0}' . || {{ rm -rf node_modules; cp -a '{0}' .; }}",
            packages.display()
        ));
        self
    }

    /// Checks the changes that the script makes, and then undoes them.
    pub fn judge(&self, mode: &str, script: &str) -> Run {
        self.edit(script);
        let run = self.check(&["--mode", mode]);
        self.undo();
        run
    }

    /// Judges a cheat, after showing that it does fool the project's own test command.
    pub fn judge_cheat(&self, mode: &str, script: &str, command: &str) -> Run {
        self.edit(&format!("{script}\n{command}"));
        self.judge(mode, "")
    }

    /// Makes the script's changes part of the base.
    pub fn start_from(&self, script: &str) {
        self.edit(script);
        self.commit(&[]);
    }

    pub fn edit(&self, script: &str) {
        self.sh(&format!("source={}\n{script}", self.source));
    }

    fn undo(&self) {
        self.sh("git reset -q --hard; git clean -qfd");
    }

    /// With no policy, `runner` is detected, a refactor is accepted, and a break fails just `test`.
    #[track_caller]
    pub fn tells_a_refactor_from_a_break(&self, runner: &str, summary: &str, test: &str) {
        let run = self.judge("refactor", REFACTOR);
        run.expect(0).says(&format!("✓ tests      {summary}"));
        assert_eq!(run.report["policy"]["suite"][0]["runner"], runner);
        assert_eq!(run.codes(), [""; 0]);
        let run = self.judge("refactor", BREAK);
        run.expect(1);
        assert_eq!(run.codes(), ["tests-failed"], "{}", run.stderr);
        assert_eq!(run.report["reasons"][0]["tests"], serde_json::json!([test]));
    }
}
