//! aider.

use super::{Context, Preset, Setup};
use crate::gateway::provider::{ANTHROPIC, GEMINI, OPENAI};

pub static PRESET: Preset = Preset {
    name: "aider",
    providers: &[&ANTHROPIC, &OPENAI, &GEMINI],
    hosts: &[],
    litter: &[".aider.tags.cache.v3", ".aider.tags.cache.v4"],
    setup,
};

const RULES_FILE: &str = "invigil-rules.md";

fn setup(context: &Context<'_>) -> Setup {
    let mut setup = Setup::new(context, &["commits, .gitignore edits and analytics off"]);
    for switch in [
        "AIDER_ANALYTICS",
        "AIDER_AUTO_COMMITS",
        "AIDER_CHECK_UPDATE",
        "AIDER_DIRTY_COMMITS",
        "AIDER_GITIGNORE",
        "AIDER_SHOW_RELEASE_NOTES",
    ] {
        setup.set(switch, "false");
    }
    let in_home = |name| context.home.join(name).to_string_lossy().into_owned();
    setup.set("AIDER_CHAT_HISTORY_FILE", in_home(".aider.chat.history.md"));
    setup.set("AIDER_INPUT_HISTORY_FILE", in_home(".aider.input.history"));
    // It calls providers through LiteLLM, which has its own names for their base URLs.
    setup.set("ANTHROPIC_API_BASE", context.origin);
    setup.set("OPENAI_API_BASE", format!("{}/v1", context.origin));
    setup.set("GEMINI_API_BASE", format!("{}/v1beta", context.origin));
    setup.set("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    // With a fresh list of prices here, it uses LiteLLM's own and downloads none.
    setup.write(".aider/caches/model_prices_and_context_window.json", r#"{"none": {}}"#);
    if let Some(rules) = context.rules {
        setup.set("AIDER_YES_ALWAYS", "true");
        setup.write(RULES_FILE, rules);
        setup.prepend(format!("--read={}", in_home(RULES_FILE)));
        setup.notes.extend(["approvals off", "rules as a read-only file"]);
    }
    setup
}
