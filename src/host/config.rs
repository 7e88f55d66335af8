//! The user's own configuration. Unlike a repository's policy, it may open the host.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Host;
use crate::policy::parse_toml;
use crate::sandbox::Size;
use crate::text::shown;

/// Each list adds to the flag of the same name.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    schema: Option<u32>,
    pub read: Vec<PathBuf>,
    pub env: Vec<String>,
    pub test_env: Vec<String>,
    pub allow_host: Vec<String>,
    pub records: Retention,
}

/// How much the store of runs may hold. The oldest go first.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub max_runs: usize,
    #[serde(deserialize_with = "size")]
    pub max_size: Size,
}

impl Default for Retention {
    fn default() -> Self {
        Self { max_runs: 1000, max_size: Size(2 << 30) }
    }
}

fn size<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Size, D::Error> {
    String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
}

impl Config {
    pub fn load(host: &Host) -> Result<Self> {
        let name = shown(&host.config_file).to_string();
        let bytes = match fs::read(&host.config_file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("cannot read {name}"))?,
        };
        let (mut config, _) = parse_toml::<Self>(&name, &bytes)?;
        ensure!(
            config.schema.is_none_or(|version| version == 1),
            "{name} is in a newer format\nUpgrade invigil."
        );
        for path in &mut config.read {
            if let Ok(below) = path.strip_prefix("~") {
                *path = host.home.join(below);
            }
            ensure!(
                path.is_absolute(),
                "{name}: {} is a relative path\nStart it with / or ~/.",
                shown(&path)
            );
        }
        Ok(config)
    }
}
