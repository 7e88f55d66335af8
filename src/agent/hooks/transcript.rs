//! The folders and names that an agent's tool calls mention, from the transcript that it keeps.
//!
//! A hook is told only where the agent stands when it stops. The transcript shows where else it has
//! been. Each agent writes one JSON value to a line, and only the few keys that they share are read.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err::{self as fs, File};
use serde_json::Value;

/// The keys that hold a tool call's arguments.
const CALLS: [&str; 3] = ["input", "arguments", "args"];
/// The arguments that say where a tool acts. The text that it writes may mention any path.
const PLACES: [&str; 8] =
    ["command", "cmd", "path", "file_path", "notebook_path", "dir_path", "workdir", "cwd"];

#[derive(Default)]
pub struct Mentions {
    /// Each word of a command or a path, with the folder that the agent stood in.
    words: BTreeSet<(PathBuf, String)>,
    /// Each folder that the agent went from, and when.
    departures: Vec<(PathBuf, SystemTime)>,
    /// The folders that it stood in, and is not known to have left.
    stays: Vec<PathBuf>,
}

impl Mentions {
    /// Reads `transcript` from the byte `offset`, and the transcripts of the subagents that have
    /// worked `since` then. `cwd` is for lines that name no folder. `None` if there is no such file.
    pub fn read(transcript: &Path, offset: u64, since: SystemTime, cwd: &Path) -> Option<Self> {
        let mut mentions = Self::default();
        mentions.add_file(transcript, offset, cwd)?;
        let subagents = fs::read_dir(transcript.with_extension("").join("subagents"));
        for entry in subagents.into_iter().flatten().flatten() {
            if entry.metadata().and_then(|found| found.modified()).is_ok_and(|time| time >= since) {
                mentions.add_file(&entry.path(), 0, cwd);
            }
        }
        Some(mentions)
    }

    /// Every word, taken as a path. Most do not exist.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.words.iter().map(|(folder, word)| folder.join(word))
    }

    /// When the agent last went from a checkout, or `since` if it was never there. `None` if it may
    /// still be there, or has reached into it from outside. `is_inside` tells the checkout's paths.
    pub fn left(&self, is_inside: impl Fn(&Path) -> bool, since: SystemTime) -> Option<SystemTime> {
        let reaches_in = |(folder, word): &(PathBuf, String)| {
            !is_inside(folder) && is_inside(&folder.join(word))
        };
        let has_left = !self.stays.is_empty()
            && !self.stays.iter().any(|folder| is_inside(folder))
            && !self.words.iter().any(reaches_in);
        let times = self.departures.iter().filter(|(folder, _)| is_inside(folder));
        has_left.then(|| times.map(|(_, time)| *time).fold(since, SystemTime::max))
    }

    pub fn has_word(&self, wanted: &str) -> bool {
        self.words.iter().any(|(_, word)| word == wanted)
    }

    fn add_file(&mut self, path: &Path, offset: u64, cwd: &Path) -> Option<()> {
        let mut file = File::open(path).ok()?;
        // A transcript that has become shorter was written anew.
        let offset = if offset <= file.metadata().ok()?.len() { offset } else { 0 };
        file.seek(SeekFrom::Start(offset)).ok()?;
        let mut current: Option<PathBuf> = None;
        let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
        for value in lines.filter_map(|line| parsed(&line)) {
            let named = value["cwd"].as_str().map(Path::new);
            if let Some(folder) = named
                && let Some(last) = current.replace(folder.into()).filter(|last| last != folder)
            {
                match value["timestamp"].as_str().map(humantime::parse_rfc3339) {
                    Some(Ok(time)) => self.departures.push((last, time)),
                    _ => self.stays.push(last),
                }
            }
            let folder = named.unwrap_or(cwd);
            self.words.insert((folder.into(), String::new()));
            self.add_value(&value, false, folder);
        }
        self.stays.extend(current);
        Some(())
    }

    fn add_value(&mut self, value: &Value, is_in_call: bool, folder: &Path) {
        for item in value.as_array().into_iter().flatten() {
            self.add_value(item, is_in_call, folder);
        }
        for (key, value) in value.as_object().into_iter().flatten() {
            let is_call = CALLS.contains(&key.as_str());
            match value.as_str() {
                Some(text) if is_in_call && PLACES.contains(&key.as_str()) => {
                    self.add_words(text, folder);
                }
                // Codex stores a call's arguments as JSON inside a string.
                Some(text) if is_call => {
                    parsed(text.as_bytes()).inspect(|inner| self.add_value(inner, true, folder));
                }
                _ => self.add_value(value, is_in_call || is_call, folder),
            }
        }
    }

    /// The whole text and its quoted parts count too, since a path may hold spaces.
    fn add_words(&mut self, text: &str, folder: &Path) {
        let plain = text.split(|c: char| c.is_whitespace() || "\"'`;&|()<>=".contains(c));
        let words = plain.chain(text.split(['"', '\''])).filter(|word| !word.contains('\n'));
        self.words.extend(words.map(|word| (folder.into(), word.into())));
    }
}

#[allow(clippy::disallowed_methods, reason = "the agent's transcript, which is no part of a patch")]
fn parsed(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_where_a_tool_acted_is_a_mention() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("chat.jsonl");
        let earlier = format!("{}\n", json!({"input": {"command": "cd /earlier"}}));
        let lines = [
            json!({"cwd": "/a", "content": [{"input": {"command": "cd ../b&&git checkout 'my branch'"}}]}),
            json!({"payload": {"arguments": r#"{"cmd": "ls", "workdir": "/c d"}"#}}),
            json!({"toolCalls": [{"args": {"file_path": "e/f", "content": "import /written"}}]}),
            json!({"result": {"command": "/printed"}, "message": "/said"}),
        ];
        let text: String = lines.iter().map(|line| format!("{line}\nnot JSON\n")).collect();
        fs::write(&file, format!("{earlier}{text}")).unwrap();
        fs::create_dir_all(folder.path().join("chat/subagents")).unwrap();
        fs::write(folder.path().join("chat/subagents/one.jsonl"), r#"{"cwd": "/g"}"#).unwrap();

        let offset = earlier.len() as u64;
        let found =
            Mentions::read(&file, offset, SystemTime::UNIX_EPOCH, "/here".as_ref()).unwrap();
        let has = |path: &str| found.paths().any(|mentioned| mentioned == Path::new(path));
        assert_eq!(["/a/../b", "/c d", "/here/e/f", "/g"].map(has), [true; 4]);
        assert_eq!(["/earlier", "/written", "/printed", "/said"].map(has), [false; 4]);
        assert!(found.has_word("my branch"));
    }
}
