//! opencode.

use serde_json::json;

use super::{Context, Preset, Setup};
use crate::gateway::DUMMY_KEY;
use crate::gateway::provider::{ANTHROPIC, GEMINI, OPENAI};

pub static PRESET: Preset = Preset {
    name: "opencode",
    providers: &[&ANTHROPIC, &OPENAI, &GEMINI],
    hosts: &[],
    litter: &[".opencode/.gitignore", ".opencode/package.json", ".opencode/package-lock.json"],
    setup,
};

const RULES_FILE: &str = ".config/opencode/invigil-rules.md";

fn setup(context: &Context<'_>) -> Setup {
    let mut setup = Setup::new(context, &["sharing, updates and downloads off"]);
    let (name, version) = match context.provider {
        Some(provider) if provider.name == GEMINI.name => ("google", "v1beta"),
        provider => (provider.unwrap_or(&ANTHROPIC).name, "v1"),
    };
    let options = json!({"baseURL": format!("{}/{version}", context.origin), "apiKey": DUMMY_KEY});
    let mut config = json!({
        "enabled_providers": [name],
        "provider": {name: {"options": options}},
        "share": "disabled",
        "autoupdate": false,
    });
    if let Some(rules) = context.rules {
        config["instructions"] = json!([context.home.join(RULES_FILE).to_string_lossy()]);
        setup.write(RULES_FILE, rules);
        setup.notes.push("rules as instructions");
    }
    setup.set("OPENCODE_CONFIG_CONTENT", config.to_string());
    setup.set("OPENCODE_DISABLE_MODELS_FETCH", "true");
    setup.set("OPENCODE_DISABLE_LSP_DOWNLOAD", "true");
    // It installs its plugin library at every start, unless these two say that it has done so.
    setup.seed(".config/opencode/node_modules/.keep", "");
    setup.seed(
        ".config/opencode/package-lock.json",
        json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}),
    );
    setup
}
