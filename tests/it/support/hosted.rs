//! A quick project whose agent has a provider to talk to.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use super::server::{Server, reply};
use super::{Project, Run};

pub const KEY: &str = "made-up-key-that-must-stay-outside";
/// A request to Anthropic's API, to which more of curl's options can be added.
pub const ASK: &str =
    r#"curl -s -d '{"model":"m","max_tokens":64}' $ANTHROPIC_BASE_URL/v1/messages"#;
/// A change that is accepted.
pub const EDIT: &str = "echo 1.0 > src/value";

pub fn message(input: u64, output: u64) -> Vec<u8> {
    let usage = json!({"input_tokens": input, "output_tokens": output});
    reply(200, "", json!({"model": "model-of-the-reply", "usage": usage}).to_string())
}

pub struct Hosted {
    pub project: Project,
    provider: &'static str,
    url: String,
}

impl Hosted {
    pub fn anthropic(server: &Server) -> Self {
        Self::at("anthropic", server.url())
    }

    /// No agent that is installed for the user is on its PATH.
    pub fn at(provider: &'static str, url: String) -> Self {
        let project = Project::quick();
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", project.outside("bin").display());
        let hosted = Self { project, provider, url }.set("PATH", &path);
        hosted.set("ANTHROPIC_API_KEY", KEY).set("OPENAI_API_KEY", KEY).set("GEMINI_API_KEY", KEY)
    }

    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.project.variables.insert(name.into(), value.into());
        self
    }

    pub fn test_with(&self, script: &str) {
        self.project.commit(&[("tests/check", script)]);
    }

    /// Writes an executable file beside the checkout.
    pub fn put(&self, name: &str, text: &str) -> PathBuf {
        let path = self.project.outside(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Whether `text` is in any report, log or record.
    pub fn has_written(&self, text: &str) -> bool {
        self.project.try_sh(&format!("grep -rqF '{text}' ..")).status == Some(0)
    }

    pub fn run(&self, flags: &[&str], script: &str) -> Run {
        self.project.run(&self.with_provider(flags), script)
    }

    pub fn exec(&self, flags: &[&str], script: &str) -> Run {
        self.project.exec(&self.with_provider(flags), script)
    }

    fn with_provider<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        [&["--provider", self.provider, "--base-url", &self.url], flags].concat()
    }
}
