//! OpenAI's Codex.

use toml::{Table, toml};

use super::{Context, Preset, Setup};
use crate::gateway::provider::OPENAI;

pub static PRESET: Preset =
    Preset { name: "codex", providers: &[&OPENAI], hosts: &[], litter: &[], setup };

fn setup(context: &Context<'_>) -> Setup {
    let mut setup = Setup::new(context, &["own sandbox and telemetry off"]);
    let base_url = format!("{}/v1", context.origin);
    let (key, server_tools) = (OPENAI.key_variable(), context.server_tools);
    let mut config = toml! {
        model_provider = "invigil"
        sandbox_mode = "danger-full-access"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false

        [features]
        image_generation = server_tools
        plugins = false

        [model_providers.invigil]
        name = "invigil"
        base_url = base_url
        env_key = key
    };
    let project =
        (context.directory.to_string_lossy().into(), toml! { trust_level = "trusted" }.into());
    config.insert("projects".into(), Table::from_iter([project]).into());
    if !server_tools {
        config.insert("web_search".into(), "disabled".into());
    }
    if let Some(rules) = context.rules {
        config.insert("approval_policy".into(), "never".into());
        config.insert("developer_instructions".into(), rules.into());
        setup.notes.extend(["approvals off", "rules as developer instructions"]);
    }
    setup.write(".codex/config.toml", config);
    setup
}
