//! Which file each agent reads its hooks from, when it is started in a given folder.

use std::path::{Path, PathBuf};

use super::HookedAgent;
use crate::text::shown;

/// Where the user is.
pub struct Location<'a> {
    pub folder: &'a Path,
    /// The root of the checkout around `folder`.
    pub root: &'a Path,
    /// The same as `root`, except in a linked worktree.
    pub main: &'a Path,
}

const CLAUDE_SHARED: &str = ".claude/settings.json";
const CLAUDE_LOCAL: &str = ".claude/settings.local.json";
const GEMINI: &str = ".gemini/settings.json";

/// A settings file that may hold the hooks.
pub struct Place {
    pub file: PathBuf,
    /// Whether the agent reads the file when it is started where the user is.
    pub is_read: bool,
}

impl HookedAgent {
    /// Every file that may hold the hooks for this location. The first is where to install them.
    pub fn places(self, &Location { folder, root, main }: &Location<'_>) -> Vec<Place> {
        let files = match self {
            // Claude Code reads the main checkout's local settings from everywhere, and the shared
            // ones only in the folder where it starts.
            Self::Claude if folder == main => {
                vec![(main, CLAUDE_SHARED, true), (main, CLAUDE_LOCAL, true)]
            }
            Self::Claude => vec![(main, CLAUDE_LOCAL, true), (root, CLAUDE_SHARED, folder == root)],
            Self::Codex => {
                vec![(main, ".codex/hooks.json", true), (root, ".codex/hooks.json", false)]
            }
            Self::Gemini => vec![(folder, GEMINI, true), (root, GEMINI, false)],
            Self::Cursor => vec![(root, ".cursor/hooks.json", true)],
            Self::Copilot => vec![(root, ".github/hooks/invigil.json", true)],
        };
        let places = files.into_iter();
        let places = places.map(|(above, name, is_read)| Place { file: above.join(name), is_read });
        let mut places = Vec::from_iter(places);
        places.dedup_by(|later, earlier| later.file == earlier.file);
        places
    }

    /// What the user must still do or know for the hooks in the first of the places to run.
    pub fn conditions(self, location: &Location<'_>) -> String {
        let folder = shown(location.folder);
        match self {
            Self::Claude if location.folder == location.main => format!(
                "They hold from Claude Code's next session, if it starts in {folder}. A worktree has them once the file is committed.\n\
                 For hooks that hold in every subfolder and worktree, run this command in one of those."
            ),
            Self::Claude => {
                "They hold from Claude Code's next session, in every subfolder and worktree.".into()
            }
            Self::Codex => "Start Codex, trust this project, and approve them with /hooks.".into(),
            Self::Gemini => format!(
                "Start Gemini CLI again in {folder}, and trust the folder. Started elsewhere, it does not read them."
            ),
            Self::Cursor => "They hold from the agent's next session.".into(),
            Self::Copilot => {
                "Start Copilot CLI again, and trust this folder. A worktree has them once the file is committed.".into()
            }
        }
    }

    /// `None` if the agent has no such setting in JSON.
    pub fn switch(self, location: &Location<'_>, home: &Path) -> Option<Switch> {
        let Location { folder, root, main } = location;
        let (keys, off, files): (&[&str], _, _) = match self {
            Self::Claude => {
                let files =
                    [main.join(CLAUDE_LOCAL), folder.join(CLAUDE_SHARED), home.join(CLAUDE_SHARED)];
                (&["disableAllHooks"], true, files.into())
            }
            Self::Gemini => {
                (&["hooksConfig", "enabled"], false, vec![folder.join(GEMINI), home.join(GEMINI)])
            }
            Self::Copilot => {
                let own = [".github/copilot/settings.local.json", ".github/copilot/settings.json"];
                let files = own.iter().map(|name| root.join(name));
                let files = files.chain([home.join(".copilot/settings.json")]);
                (&["disableAllHooks"], true, files.collect())
            }
            Self::Codex | Self::Cursor => return None,
        };
        Some(Switch { keys, off, files })
    }
}

/// The setting that turns off all of an agent's hooks.
pub struct Switch {
    /// The keys that lead to its value.
    pub keys: &'static [&'static str],
    /// The value that turns the hooks off.
    pub off: bool,
    /// The first of these that has the setting decides.
    pub files: Vec<PathBuf>,
}
