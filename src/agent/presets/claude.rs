//! Claude Code.

use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use super::{Context, Preset, Setup};
use crate::gateway::DUMMY_KEY;
use crate::gateway::provider::ANTHROPIC;

pub static PRESET: Preset = Preset {
    name: "claude",
    providers: &[&ANTHROPIC],
    hosts: &[],
    litter: &[".claude/settings.local.json", ".claude/scheduled_tasks.lock"],
    setup,
};

const APPEND: &str = "--append-system-prompt";
/// Claude Code remembers an approved key by this many of its last characters.
const KEY_TAIL: usize = 20;

fn setup(context: &Context<'_>) -> Setup {
    let mut setup = Setup::new(context, &["own sandbox and telemetry off"]);
    setup.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    setup.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    let mut settings = json!({"sandbox": {"enabled": false}});
    if !context.server_tools {
        settings["permissions"]["deny"] = json!(["WebSearch"]);
    }
    if let Some(rules) = context.rules {
        settings["permissions"]["defaultMode"] = json!("bypassPermissions");
        settings["skipDangerousModePermissionPrompt"] = json!(true);
        append_to_system_prompt(&mut setup, rules);
        setup.notes.extend(["approvals off", "rules in its system prompt"]);
    }
    setup.write(".claude/settings.json", settings);
    setup.seed(
        ".claude.json",
        json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [&DUMMY_KEY[DUMMY_KEY.len() - KEY_TAIL..]]},
            "projects": {context.directory.to_string_lossy(): {"hasTrustDialogAccepted": true}},
        }),
    );
    setup
}

/// Only the flag's last use counts, so the rules join the user's text where there is one.
fn append_to_system_prompt(setup: &mut Setup, rules: &str) {
    let joined = format!("{APPEND}=");
    let arguments = &mut setup.arguments;
    let own = (0..arguments.len()).rev().find(|&index| {
        arguments[index].as_bytes().starts_with(joined.as_bytes())
            || (index > 0 && arguments[index - 1] == APPEND)
    });
    match own {
        Some(index) => arguments[index].push(format!("\n\n{rules}")),
        None => setup.prepend(joined + rules),
    }
}
