//! Line endings, which git may write into a checkout otherwise than it stores them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Git, Repo, fields, list_of, path_of};

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    lines.flat_map(|line| match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
        Some(text) => [text, b"\n"],
        None => [line, b""],
    })
}

fn has_crlf(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"\r\n").is_some()
}

pub fn same_but_for_line_endings(one: &[u8], other: &[u8]) -> bool {
    one == other || (!one.contains(&0) && lines(one).eq(lines(other)))
}

/// `text`, with every line ended in CRLF if any of `model` is, and otherwise in LF.
pub(super) fn with_endings_of(model: &[u8], text: &[u8]) -> Vec<u8> {
    if text.contains(&0) {
        return text.into();
    }
    let has_crlf = has_crlf(model);
    let parts = lines(text).map(|part| if has_crlf && part == b"\n" { b"\r\n" } else { part });
    parts.flatten().copied().collect()
}

/// Whether `git add` would store `content` as it is, because the index has `path` with CRLF and git
/// is left to guess what is text. `git hash-object` reads no index, and would convert it.
pub(super) fn keeps_crlf(git: &dyn Fn() -> Git, path: &Path, content: &[u8]) -> Result<bool> {
    if !has_crlf(content) {
        return Ok(false);
    }
    let about = |command: &[&str]| git().args(command).args([Path::new("--"), path]);
    // The answer is like `i/crlf  w/crlf  attr/text=auto eol=lf`, then a tab and the path.
    let listed = about(&["ls-files", "--eol"]).text()?;
    let words = Vec::from_iter(listed.split_whitespace().take(3));
    if !matches!(words[..], ["i/crlf" | "i/mixed", _, "attr/" | "attr/text=auto"]) {
        return Ok(false);
    }
    // A file with any other conversion has to go through git, whatever becomes of its endings.
    let others =
        about(&["check-attr", "-z", "filter", "ident", "working-tree-encoding"]).output()?;
    Ok(fields(&others).skip(2).step_by(3).all(|value| matches!(value, b"unspecified" | b"unset")))
}

impl Repo {
    /// Those of `paths` whose line endings git converts, so that LF and CRLF are one content to it.
    pub fn with_converted_endings<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<BTreeSet<PathBuf>> {
        let is_automatic = self.setting("core.autocrlf").is_some_and(|value| {
            !["false", "no", "off", "0", ""].contains(&value.to_lowercase().as_str())
        });
        let ask = ["check-attr", "-z", "--stdin", "text", "eol"];
        let answers = self.git(ask).input(list_of(paths)).output()?;
        let answers: Vec<&[u8]> = answers.split(|byte| *byte == 0).collect();
        // Each attribute of each path is three fields: the path, the name and the value.
        let is_converted = |answer: &&[&[u8]]| match (answer[2], answer[5]) {
            (b"set" | b"auto", _) | (b"unspecified", b"lf" | b"crlf") => true,
            (b"unspecified", _) => is_automatic,
            _ => false,
        };
        Ok(answers.chunks_exact(6).filter(is_converted).map(|answer| path_of(answer[0])).collect())
    }
}
