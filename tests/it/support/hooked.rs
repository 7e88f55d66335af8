//! Calls `invigil hook` as an agent does.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::SystemTime;

use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use super::{Project, wait_until};

fn start(project: &Project, agent: &str, input: &Value) -> Child {
    let mut command = project.invigil();
    // An agent may start its hooks anywhere.
    command.args(["hook", agent]).current_dir(project.scratch.path());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    child
}

pub fn call(project: &Project, agent: &str, input: &Value) -> Value {
    let output = start(project, agent, input).wait_with_output().unwrap();
    assert!(output.status.success());
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The folder of each recorded run.
fn records(project: &Project) -> Vec<PathBuf> {
    let entries = fs::read_dir(project.outside("state/invigil/runs")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

pub fn runs(project: &Project) -> usize {
    records(project).len()
}

/// Every path in any patch that has been judged.
pub fn judged_files(project: &Project) -> Vec<String> {
    let reports = records(project).into_iter().flat_map(|run| fs::read(run.join("report.json")));
    let reports = reports.map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap());
    let files = reports.flat_map(|report| report["files"].as_array().unwrap().clone());
    let mut paths = Vec::from_iter(files.map(|file| file["path"].as_str().unwrap().to_owned()));
    paths.sort();
    paths.dedup();
    paths
}

#[track_caller]
pub fn has(answer: &Value, key: &str, text: &str) {
    assert!(answer[key].as_str().is_some_and(|said| said.contains(text)), "{answer}");
    assert!(key != "systemMessage" || answer.get("decision").is_none(), "{answer}");
}

/// A conversation with Claude Code.
pub struct Chat<'a> {
    project: &'a Project,
    pub id: &'a str,
    /// Where the agent's shell is.
    pub cwd: PathBuf,
}

impl<'a> Chat<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, id: "one", cwd: project.root.clone() }
    }

    fn transcript(&self) -> PathBuf {
        self.project.outside(&format!("{}.jsonl", self.id))
    }

    fn input(&self, event: &str, mut more: Value) -> Value {
        more["hook_event_name"] = event.into();
        more["session_id"] = self.id.into();
        more["cwd"] = json!(self.cwd);
        more["transcript_path"] = json!(self.transcript());
        more
    }

    pub fn send(&self, event: &str, more: Value) -> Value {
        call(self.project, "claude", &self.input(event, more))
    }

    pub fn prompt(&self) {
        assert_eq!(self.send("UserPromptSubmit", json!({"prompt": "Go on."})), json!({}));
    }

    /// The prompt with which the agent hears that a background task has ended.
    pub fn notify(&self) {
        let prompt = json!({"prompt": "<task-notification>\n</task-notification>"});
        assert_eq!(self.send("UserPromptSubmit", prompt), json!({}));
    }

    pub fn stop(&self) -> Value {
        self.stop_during(&[])
    }

    /// `tasks` are the kind and the id of each that is still running.
    pub fn stop_during(&self, tasks: &[(&str, &str)]) -> Value {
        let task = |(kind, id): &(&str, &str)| json!({"type": kind, "id": id, "status": "running"});
        self.send("Stop", json!({"background_tasks": Vec::from_iter(tasks.iter().map(task))}))
    }

    /// Stops beside a background command, which does `work` again and again until the hook answers.
    pub fn stop_while(&self, mut work: impl FnMut()) -> Value {
        let tasks = json!({"background_tasks": [{"type": "shell", "id": "busy"}]});
        let mut hook = start(self.project, "claude", &self.input("Stop", tasks));
        wait_until("the hook ends", || {
            work();
            hook.try_wait().unwrap().is_some()
        });
        serde_json::from_slice(&hook.wait_with_output().unwrap().stdout).unwrap()
    }

    /// Stops, and signals the hook as soon as it has begun a run. Returns any answer that it gave.
    pub fn stop_and_signal(&self, signal: Signal) -> Option<Value> {
        let before = runs(self.project);
        let mut hook = start(self.project, "claude", &self.input("Stop", json!({})));
        wait_until("the hook begins a run, or ends", || {
            let has_begun = runs(self.project) > before;
            if has_begun {
                kill(nix::unistd::Pid::from_raw(hook.id() as i32), signal).unwrap();
            }
            has_begun || hook.try_wait().unwrap().is_some()
        });
        serde_json::from_slice(&hook.wait_with_output().unwrap().stdout).ok()
    }

    /// Runs a command with the agent's shell tool, which the transcript records.
    pub fn sh(&self, command: &str) {
        let line = json!({
            "cwd": self.cwd,
            "timestamp": humantime::format_rfc3339_nanos(SystemTime::now()).to_string(),
            "message": {"content": [{"input": {"command": command}}]},
        });
        let transcript = fs::File::options().create(true).append(true).open(self.transcript());
        writeln!(transcript.unwrap(), "{line}").unwrap();
        self.project.sh(&format!("cd '{}'; {command}", self.cwd.display()));
    }
}
