//! Google's Gemini CLI.

use serde_json::json;

use super::{Context, Preset, Setup, has_flag};
use crate::gateway::provider::GEMINI;

pub static PRESET: Preset =
    Preset { name: "gemini", providers: &[&GEMINI], hosts: &[], litter: &[], setup };

fn setup(context: &Context<'_>) -> Setup {
    let mut setup = Setup::new(context, &["own sandbox and telemetry off"]);
    setup.set("GEMINI_SANDBOX", "false");
    setup.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    setup.write(
        ".gemini/settings.json",
        json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
        }),
    );
    // Written even when empty, so that a session does not keep an earlier run's rules.
    setup.write(".gemini/GEMINI.md", context.rules.unwrap_or_default());
    if context.rules.is_some() {
        // No setting can choose this mode.
        if !has_flag(context.arguments, &["--approval-mode", "--yolo", "-y"]) {
            setup.prepend("--approval-mode=yolo");
            setup.notes.push("approvals off");
        }
        setup.notes.push("rules in ~/.gemini/GEMINI.md");
    }
    setup
}
