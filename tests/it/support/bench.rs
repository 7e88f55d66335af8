//! A project with a benchmark suite beside it.

use std::fs;

use serde_json::Value;

use super::{Project, Run};

/// For [`Project::quick`]: a change that is accepted, and one that is not.
pub const GOOD: &str = "echo 1.0 > src/value";
pub const BAD: &str = "echo 2 > src/value";

pub fn task(name: &str, keys: &str) -> String {
    format!("[[task]]\nname = '{name}'\nrepo = 'repo'\nprompt = 'Do it.'\n{keys}\n")
}

/// A shell script, which gets the task's name as `$0`.
pub fn agent(name: &str, script: &str, keys: &str) -> String {
    let command = serde_json::json!(["sh", "-c", script, "{task}"]);
    format!("[[agent]]\nname = '{name}'\ncommand = {command}\n{keys}\n")
}

/// One field of each result, as text.
pub fn column(results: &[Value], field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    results.iter().map(|result| text(&result[field])).collect()
}

impl Project {
    pub fn suite(&self, tables: &[&str]) {
        self.write("../suite.toml", &tables.join("\n"));
    }

    pub fn bench(&self, out: &str, flags: &[&str]) -> Run {
        self.call(&[&["bench", "../suite.toml", "--out", &format!("../{out}")], flags].concat())
    }

    pub fn results(&self, out: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.outside(out).join("results.jsonl")).unwrap_or_default();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Run {
    /// The table rows that start with this name, with single spaces between their cells.
    pub fn rows(&self, name: &str) -> Vec<String> {
        let rows = self.stdout.lines().filter(|line| line.starts_with(&format!("{name}  ")));
        rows.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }
}
