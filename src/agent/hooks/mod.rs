//! How each agent calls a hook, and what it wants to hear back.

pub mod places;
pub mod settings;
pub mod transcript;
pub mod words;

use std::path::PathBuf;

use clap::ValueEnum;
use serde::Deserialize;
use serde_json::{Value, json};

/// How Claude Code and Copilot CLI begin the prompt that reports on a background task.
const NOTIFICATIONS: [&str; 2] = ["<task-notification>", "<system_notification>"];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum HookedAgent {
    /// Claude Code
    Claude,
    Codex,
    /// Gemini CLI
    Gemini,
    #[value(alias = "cursor-agent")]
    Cursor,
    /// GitHub Copilot CLI
    Copilot,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// It may also come in the middle of a turn, as after the context is compacted.
    SessionBegins,
    TurnBegins,
    /// The agent says that it is done.
    TurnEnds,
}

pub enum Answer {
    Nothing,
    /// The agent goes on, and is told this.
    SendBack(String),
    /// The agent may stop, and the person is shown this.
    Tell(String),
}

/// What an agent writes to a hook's standard input, as far as it matters here.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    prompt: Option<Value>,
    /// Claude Code's.
    background_tasks: Option<Vec<BackgroundTask>>,
    /// Copilot CLI's. Each of its subagents has a session of its own, with prompts and stops.
    parent_agent_id: Option<String>,
    /// Copilot CLI's and Gemini CLI's.
    timestamp: Option<Value>,
    // The rest are Cursor's.
    conversation_id: Option<String>,
    workspace_roots: Vec<PathBuf>,
    cursor_version: Option<Value>,
    status: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BackgroundTask {
    pub id: String,
    #[serde(rename = "type")]
    kind: String,
    status: String,
}

impl BackgroundTask {
    /// An agent ends by itself. A command may be a server, which never does.
    pub fn is_an_agent(&self) -> bool {
        matches!(self.kind.as_str(), "subagent" | "workflow" | "teammate")
    }
}

impl Call {
    /// The conversation that the call belongs to.
    pub fn session(&self) -> &str {
        let ids = [&self.conversation_id, &self.parent_agent_id, &self.session_id];
        ids.into_iter().find_map(Option::as_deref).unwrap_or_default()
    }

    /// The subagent whose prompt or stop this is.
    pub fn subagent(&self) -> Option<&str> {
        self.parent_agent_id.as_ref().and(self.session_id.as_deref())
    }

    /// Where the agent is working. The first stays the same for the whole conversation.
    pub fn folders(&self) -> Vec<PathBuf> {
        let named = Vec::from_iter(self.workspace_roots.iter().chain(&self.cwd).cloned());
        let own = named.is_empty().then(std::env::current_dir).and_then(Result::ok);
        // Claude Code's `cwd` follows its shell, which may have left the project.
        let project = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        project.into_iter().chain(named).chain(own).collect()
    }

    pub fn running_tasks(&self) -> impl Iterator<Item = &BackgroundTask> {
        let has_ended = |status| matches!(status, "completed" | "failed" | "killed" | "stopped");
        self.background_tasks.iter().flatten().filter(move |task| !has_ended(task.status.as_str()))
    }

    /// Whether the prompt is the agent's own report on a background task, and not the person's.
    pub fn is_notification(&self) -> bool {
        let prompt = self.prompt.as_ref().and_then(Value::as_str).unwrap_or_default();
        NOTIFICATIONS.iter().any(|tag| prompt.trim_start().starts_with(tag))
    }

    /// The same for two calls about one event, where the agent says enough to tell. Copilot CLI
    /// runs Claude Code's hooks as well as its own.
    pub fn event_id(&self) -> Option<String> {
        let time = self.timestamp.as_ref()?;
        Some(json!([self.hook_event_name, self.session_id, time]).to_string())
    }
}

impl HookedAgent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }

    /// The events that the hook is installed for.
    fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::{SessionBegins, TurnBegins, TurnEnds};
        match self {
            // Given these names, Copilot CLI speaks as Claude Code does.
            Self::Claude | Self::Codex | Self::Copilot => {
                &[("UserPromptSubmit", TurnBegins), ("Stop", TurnEnds)]
            }
            Self::Gemini => &[("BeforeAgent", TurnBegins), ("AfterAgent", TurnEnds)],
            Self::Cursor => &[
                ("sessionStart", SessionBegins),
                ("beforeSubmitPrompt", TurnBegins),
                ("stop", TurnEnds),
            ],
        }
    }

    /// `None` for a call that needs no more than [`Answer::Nothing`].
    pub fn moment(self, call: &Call) -> Option<Moment> {
        // Cursor can run Claude Code's hooks beside its own, and would judge each turn twice.
        let is_borrowed = self != Self::Cursor && call.cursor_version.is_some();
        let was_cut_off = matches!(call.status.as_deref(), Some("aborted" | "error"));
        let mut events = self.events().iter().chain([&("SessionStart", Moment::SessionBegins)]);
        let event = events.find(|(name, _)| *name == call.hook_event_name);
        event.map(|(_, moment)| *moment).filter(|_| !is_borrowed && !was_cut_off)
    }

    /// What to print. Codex refuses a key that it does not know.
    pub fn reply(self, moment: Option<Moment>, answer: &Answer) -> Value {
        match (self, answer) {
            (Self::Cursor, Answer::SendBack(text)) => json!({"followup_message": text}),
            (Self::Cursor, _) if moment == Some(Moment::TurnBegins) => json!({"continue": true}),
            // Cursor has no field for words to the person.
            (Self::Cursor, _) | (_, Answer::Nothing) => json!({}),
            (Self::Gemini, Answer::SendBack(text)) => json!({"decision": "deny", "reason": text}),
            (_, Answer::SendBack(text)) => json!({"decision": "block", "reason": text}),
            // Copilot CLI shows no `systemMessage`, but does show a line of progress.
            (Self::Copilot, Answer::Tell(text)) => json!({"type": "progress", "message": text}),
            (_, Answer::Tell(text)) => json!({"systemMessage": text}),
        }
    }
}
