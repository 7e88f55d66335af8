use std::process::Command;

use serde_json::Value;

/// How a command ended. The report and events are there for `Project::run` and `Project::check`.
#[derive(Default)]
pub struct Run {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub report: Value,
    pub events: Vec<Value>,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            ..Self::default()
        }
    }

    fn output(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn expect(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.output().contains(text), "{text:?} is not in:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.output().contains(text), "{text:?} is in:\n{}", self.output());
        self
    }

    /// One of the reasons has this code.
    #[track_caller]
    pub fn because(&self, code: &str) -> &Self {
        assert!(
            self.codes().contains(&code),
            "{code} is not in {:?}:\n{}",
            self.codes(),
            self.output()
        );
        self
    }

    pub fn codes(&self) -> Vec<&str> {
        let reasons = self.report["reasons"].as_array().into_iter().flatten();
        reasons.map(|reason| reason["code"].as_str().unwrap()).collect()
    }

    pub fn id(&self) -> &str {
        self.report["run"].as_str().unwrap()
    }
}
