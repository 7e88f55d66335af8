//! `[[service]]` and `[[migration]]`. The doc comments here become the JSON schema's descriptions.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::file::Folder;
use super::{CommandLine, Pattern, Patterns};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ServiceKind {
    #[serde(alias = "postgresql")]
    Postgres,
    /// MySQL or MariaDB, whichever the host has.
    #[serde(alias = "mariadb")]
    Mysql,
    /// Redis or Valkey, whichever the host has.
    #[serde(alias = "valkey")]
    Redis,
}

impl ServiceKind {
    pub const ALL: [Self; 3] = [Self::Postgres, Self::Mysql, Self::Redis];

    pub fn usual_port(self) -> u16 {
        match self {
            Self::Postgres => 5432,
            Self::Mysql => 3306,
            Self::Redis => 6379,
        }
    }
}

impl fmt::Display for ServiceKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
            Self::Redis => "Redis",
        })
    }
}

/// A server of which each sandbox gets its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub kind: ServiceKind,
    /// Its port on localhost. The default is the kind's usual one.
    pub port: Option<NonZeroU16>,
    /// Other host names for it, such as its name in a compose file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// A user with every privilege. The default is postgres, or root.
    pub user: Option<String>,
    /// That user's password. Without one, none is asked for.
    pub password: Option<String>,
    /// For MySQL, the password of root where `user` is another.
    pub root_password: Option<String>,
    /// A database to create. For PostgreSQL the default is the user's name.
    pub database: Option<String>,
    /// PostgreSQL extensions that the host must have, such as vector or postgis.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// SQL files and shell scripts to run on the new database, or folders of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub init: Vec<Folder>,
    /// Variables that lead the project to it, such as DATABASE_URL. The agent gets them too.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The other variables of the job or the containers around it. A migration may load the
    /// project's settings with no test runner to supply them.
    #[serde(skip)]
    pub other_env: BTreeMap<String, String>,
    /// The file that it was detected in.
    #[serde(skip)]
    pub found_in: Option<PathBuf>,
}

impl Service {
    pub fn new(kind: ServiceKind) -> Self {
        let (port, user, password, root_password, database, found_in) = Default::default();
        let (hosts, extensions, init, env, other_env) = Default::default();
        Self {
            kind,
            port,
            hosts,
            user,
            password,
            root_password,
            database,
            extensions,
            init,
            env,
            other_env,
            found_in,
        }
    }

    pub fn port(&self) -> u16 {
        self.port.map_or(self.kind.usual_port(), NonZeroU16::get)
    }
}

impl fmt::Display for Service {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} on port {}", self.kind, self.port())
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MigrationEntry {
    /// The folder to run in, from the repository's root.
    #[schemars(with = "Option<String>")]
    pub dir: Option<Folder>,
    /// Brings an empty database up to date. Leave it out where the test runner does that itself.
    pub command: Option<CommandLine>,
    /// The migrations, from the repository's root. Where a patch touches one, all are applied again.
    pub files: Vec<Pattern>,
    /// Other files that the command reads, such as a schema. A change to one also has it run again.
    #[serde(default)]
    pub inputs: Vec<Pattern>,
    /// Exits 0 if the migrations match the models.
    pub check: Option<CommandLine>,
}

/// One tool's migrations. The commands are lines for `sh`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Migration {
    #[serde(serialize_with = "super::folder_or_dot")]
    pub dir: PathBuf,
    pub command: Option<String>,
    pub files: Patterns,
    pub inputs: Patterns,
    pub check: Option<String>,
    /// The variables of the suite around it.
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    #[serde(skip)]
    pub is_detected: bool,
}
