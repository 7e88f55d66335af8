//! Adds invigil's hooks to the text of an agent's settings, and takes them out again.
//!
//! All else stays as it was written: the order of keys, the layout, and any comments.

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::HookedAgent;
use crate::text::Untrusted;

/// Long enough for a slow suite. Gemini CLI's own limit is one minute.
const MOST_SECONDS: u64 = 1800;
/// An invigil too old to know the command exits with 2, which would block the agent for good.
const GUARD: &str = "|| exit 1";
const MARK: &str = "\u{feff}";

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text.trim_start_matches(MARK), &options)?;
    let top = root.object_value_or_create().context("it is not a JSON object")?;
    Ok((root, top))
}

fn text_of(root: &CstRootNode, original: &str) -> String {
    format!("{}{root}", if original.starts_with(MARK) { MARK } else { "" })
}

fn command(hook: &CstNode) -> Option<String> {
    hook.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

/// The words before `invigil hook`, if the command has that.
fn words_before_ours(command: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(command)?;
    let is_invigil =
        |word: &str| word.rsplit('/').next().is_some_and(|name| name.contains("invigil"));
    words.truncate(words.windows(2).position(|pair| is_invigil(&pair[0]) && pair[1] == "hook")?);
    Some(words)
}

/// Whether the node is a hook that runs `invigil hook`, with whatever the user has added.
fn is_ours(hook: &CstNode) -> bool {
    command(hook).is_some_and(|command| words_before_ours(&command).is_some())
}

/// Whether the command runs `invigil hook`, with any flags and variables, and nothing else.
fn runs_only_ours(command: &str) -> bool {
    let line = command.trim_end().trim_end_matches(GUARD);
    let (mut quote, mut is_escaped) = (None, false);
    for (index, c) in line.char_indices() {
        let substitutes = c == '`' || line[index..].starts_with("$(");
        match (quote, c) {
            _ if is_escaped => is_escaped = false,
            (Some(open), _) if open == c => quote = None,
            (Some('\''), _) => {}
            _ if substitutes => return false,
            (_, '\\') => is_escaped = true,
            (None, '"' | '\'') => quote = Some(c),
            (None, ';' | '&' | '|' | '(' | '\n') => return false,
            _ => {}
        }
    }
    words_before_ours(line).is_some_and(|words| words.iter().all(|word| word.contains('=')))
}

/// Cursor and Copilot CLI list an event's hooks. The others list groups of them.
fn group(entry: &CstNode) -> Option<CstArray> {
    entry.as_object()?.array_value("hooks")
}

/// The commands in an entry that run `invigil hook`.
fn our_commands(entry: &CstNode) -> Vec<String> {
    let hooks = group(entry).map_or_else(|| vec![entry.clone()], |group| group.elements());
    hooks.iter().filter(|hook| is_ours(hook)).filter_map(command).collect()
}

fn has_ours(entry: &CstNode) -> bool {
    !our_commands(entry).is_empty()
}

fn all_our_commands(top: &CstObject) -> Vec<String> {
    let events = top.object_value("hooks").map(|hooks| hooks.properties()).unwrap_or_default();
    let entries = events.iter().filter_map(|event| event.array_value());
    entries.flat_map(|list| list.elements()).flat_map(|entry| our_commands(&entry)).collect()
}

fn entry(agent: HookedAgent, command: &str) -> CstInputValue {
    let timeout = MOST_SECONDS * if agent == HookedAgent::Gemini { 1000 } else { 1 };
    match agent {
        HookedAgent::Cursor => json!({"command": command, "timeout": timeout}),
        HookedAgent::Copilot => {
            json!({"type": "command", "command": command, "timeoutSec": timeout})
        }
        _ => {
            let hook = json!({"type": "command", "command": command, "timeout": timeout});
            json!({"hooks": [hook]})
        }
    }
}

/// Whether the agent's file must have the keys `version` and `hooks`.
fn is_versioned(agent: HookedAgent) -> bool {
    matches!(agent, HookedAgent::Cursor | HookedAgent::Copilot)
}

/// The hook's command. `program` is how a shell is to name invigil.
pub fn new_command(agent: HookedAgent, program: &str) -> String {
    format!("{program} hook {} {GUARD}", agent.name())
}

/// The hook's command as these settings have it, with the user's flags.
pub fn installed_command(text: &str) -> Option<String> {
    all_our_commands(&parse(text).ok()?.1).into_iter().rfind(|command| runs_only_ours(command))
}

/// The truth value that `keys` lead to.
pub fn flag(text: &str, keys: &[&str]) -> Option<bool> {
    let ((last, way), (_root, top)) = (keys.split_last()?, parse(text).ok()?);
    let object = way.iter().try_fold(top, |object, key| object.object_value(key))?;
    Some(object.get(last)?.value()?.as_boolean_lit()?.value())
}

/// Hooks that are there already are left alone.
pub fn with_hooks(text: &str, agent: HookedAgent, command: &str) -> Result<String> {
    let (root, top) = parse(text)?;
    if is_versioned(agent) && top.get("version").is_none() {
        top.append("version", json!(1));
    }
    let hooks = top.object_value_or_create("hooks").context("`hooks` is not an object")?;
    for (event, _) in agent.events() {
        let entries = hooks.array_value_or_create(event);
        let entries = entries.with_context(|| format!("`hooks.{event}` is not a list"))?;
        if !entries.elements().iter().any(has_ours) {
            entries.append(entry(agent, command));
        }
    }
    Ok(text_of(&root, text))
}

/// `None` if the file held nothing but invigil's hooks.
pub fn without_hooks(text: &str, agent: HookedAgent) -> Result<Option<String>> {
    let (root, top) = parse(text)?;
    for command in all_our_commands(&top) {
        ensure!(
            runs_only_ours(&command),
            "invigil's hook shares its line with a command of yours. Take `invigil hook` out of:\n  {}",
            Untrusted::new(command)
        );
    }
    let events = top.object_value("hooks").map(|hooks| hooks.properties()).unwrap_or_default();
    let mut is_changed = false;
    for event in events {
        let Some(entries) = event.array_value() else { continue };
        let ours = Vec::from_iter(entries.elements().into_iter().filter(has_ours));
        is_changed |= !ours.is_empty();
        for entry in &ours {
            match group(entry).map(|group| group.elements()) {
                Some(hooks) if !hooks.iter().all(is_ours) => {
                    hooks.into_iter().filter(is_ours).for_each(CstNode::remove);
                }
                _ => entry.clone().remove(),
            }
        }
        if !ours.is_empty() && entries.elements().is_empty() {
            event.remove();
        }
    }
    if !is_changed {
        return Ok(Some(text.into()));
    }
    let is_spent = top.object_value("hooks").is_some_and(|hooks| hooks.properties().is_empty());
    if is_spent && !is_versioned(agent) {
        top.get("hooks").into_iter().for_each(|hooks| hooks.remove());
    }
    let text = text_of(&root, text);
    let rest: String = text.split_whitespace().collect();
    Ok((!["{}", r#"{"version":1,"hooks":{}}"#].contains(&rest.as_str())).then_some(text))
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn taking_the_hooks_out_gives_back_the_text_that_was_there() {
        let own = "{\n\t// Ours.\n\t\"z\": [1, 2],\n\t\"version\": 1,\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t{\"hooks\": [{\"command\": \"make hook\"}]}\n\t\t]\n\t},\n\t\"a\": \"é\"\n}\n";
        for agent in HookedAgent::value_variants() {
            let command = new_command(*agent, "'/my tools/invigil'");
            for text in [own.into(), format!("{MARK}{}", own.replace('\n', "\r\n")), String::new()]
            {
                let added = with_hooks(&text, *agent, &command).unwrap();
                assert_eq!(added.matches("invigil' hook").count(), agent.events().len());
                assert_eq!(with_hooks(&added, *agent, "invigil").unwrap(), added);
                assert_eq!(without_hooks(&added, *agent).unwrap().unwrap_or_default(), text);
            }
        }
    }

    #[test]
    fn only_a_line_that_runs_nothing_else_is_taken_out() {
        let removal = |command: &str| {
            let text = with_hooks("", HookedAgent::Claude, command).unwrap();
            without_hooks(&text, HookedAgent::Claude)
        };
        for own in [
            "invigil hook claude",
            "A=1 $HOME/bin/invigil hook claude --read 'a;b' --read \"c&d\" --read e\\|f || exit 1",
            "'/a&b/$(c)/invigil' hook claude || exit 1",
        ] {
            assert_eq!(removal(own).unwrap(), None, "{own}");
        }
        for shared in [
            "./format && invigil hook claude || exit 1",
            "./format;invigil hook claude",
            "./format\ninvigil hook claude",
            "invigil hook claude | tee log",
            "invigil hook claude || exit 1; ./notify",
            "invigil hook claude --read \"$(./prepare)\"",
            "./wrapper invigil hook claude",
        ] {
            assert!(removal(shared).is_err(), "{shared}");
        }
    }

    #[test]
    fn settings_of_another_shape_are_refused() {
        for text in
            ["[]", "{\"hooks\": []}", "{\"hooks\": {\"Stop\": {}}}", "{\"a\": 1 \"b\": 2}", "{"]
        {
            assert!(with_hooks(text, HookedAgent::Claude, "invigil").is_err(), "{text}");
        }
    }
}
