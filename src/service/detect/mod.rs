//! Reads services from the containers that a project's CI workflows and compose files start.

mod ci;
mod compose;
#[cfg(test)]
mod tests;
mod variables;

use std::num::NonZeroU16;
use std::path::PathBuf;

use serde_json::Value;

use self::variables::Variables;
use super::url::ConnectionUrl;
use super::{fault, is_host_name};
use crate::policy::{Folder, Service, ServiceKind};
use crate::workspace::View;

/// The last part of an image's name, the server in that image, and the extension that it adds.
const IMAGES: [(&str, ServiceKind, Option<&str>); 15] = [
    ("postgres", ServiceKind::Postgres, None),
    ("postgresql", ServiceKind::Postgres, None),
    ("pgautoupgrade", ServiceKind::Postgres, None),
    ("pgvector", ServiceKind::Postgres, Some("vector")),
    ("postgis", ServiceKind::Postgres, Some("postgis")),
    ("timescaledb", ServiceKind::Postgres, Some("timescaledb")),
    ("timescaledb-ha", ServiceKind::Postgres, Some("timescaledb")),
    ("mysql", ServiceKind::Mysql, None),
    ("mysql-server", ServiceKind::Mysql, None),
    ("mariadb", ServiceKind::Mysql, None),
    ("percona", ServiceKind::Mysql, None),
    ("redis", ServiceKind::Redis, None),
    ("redis-stack", ServiceKind::Redis, None),
    ("redis-stack-server", ServiceKind::Redis, None),
    ("valkey", ServiceKind::Redis, None),
];

/// Containers that are started together: a CI job's, or a compose file's.
struct Stack {
    file: PathBuf,
    containers: Vec<Container>,
    /// What the project's own code is given beside them.
    variables: Variables,
}

#[derive(Default)]
struct Container {
    image: String,
    hosts: Vec<String>,
    /// Each as `[[ADDRESS:]PUBLISHED:]PORT[/PROTOCOL]`.
    ports: Vec<String>,
    variables: Variables,
    command: Vec<String>,
    init: Vec<PathBuf>,
}

/// Each kind of server comes from the first stack that has one. CI goes first, since it runs the tests.
pub fn services(view: &View<'_>) -> Vec<Service> {
    let mut found: Vec<Service> = Vec::new();
    for stack in ci::stacks(view).into_iter().chain(compose::stacks(view)) {
        let taken = Vec::from_iter(found.iter().map(|service| service.kind));
        let mut services = Vec::from_iter(stack.containers.iter().filter_map(Container::service));
        services.retain(|service| !taken.contains(&service.kind));
        services.sort_by_key(|service| service.port.is_none());
        for mut service in services {
            // A container that publishes no port is known by its name, so any free port will do.
            let is_free = |port: &u16| found.iter().all(|other| other.port() != *port);
            service.port = (service.port()..=u16::MAX).find(is_free).and_then(NonZeroU16::new);
            let variables = stack.variables.clone().into_iter();
            (service.env, service.other_env) =
                variables.partition(|(name, value)| leads_to(&service, name, value));
            service.found_in = Some(stack.file.clone());
            if fault(&service, &found, view).is_none() {
                found.push(service);
            }
        }
    }
    found
}

/// Whether a variable tells the project how to reach this service.
fn leads_to(service: &Service, name: &str, value: &str) -> bool {
    if value.contains("://") {
        return ConnectionUrl::parse(value).is_some_and(|url| url.leads_to(service));
    }
    let signs: &[&str] = match service.kind {
        ServiceKind::Postgres => &[
            "DATABASE",
            "DB",
            "SQL",
            "POSTGRES",
            "POSTGRESQL",
            "PG",
            "PGHOST",
            "PGPORT",
            "PGUSER",
            "PGPASSWORD",
            "PGDATABASE",
        ],
        ServiceKind::Mysql => &["DATABASE", "DB", "SQL", "MYSQL", "MARIADB"],
        ServiceKind::Redis => &["REDIS", "VALKEY"],
    };
    let is_word = |word: &str| signs.contains(&word.to_ascii_uppercase().as_str());
    !value.is_empty() && !name.contains('=') && name.split('_').any(is_word)
}

impl Container {
    fn service(&self) -> Option<Service> {
        let (kind, extension) = server_in(&self.image)?;
        let first = |names: &[&str]| {
            let mut values = names.iter().filter_map(|name| self.variables.get(*name));
            values.find(|value| !value.is_empty()).cloned()
        };
        let mut service = Service::new(kind);
        service.port = self.published(kind.usual_port());
        service.hosts = self.hosts.iter().filter(|name| is_host_name(name)).cloned().collect();
        service.hosts.dedup();
        service.extensions.extend(extension.map(Into::into));
        match kind {
            ServiceKind::Postgres => {
                let is_open = first(&["POSTGRES_HOST_AUTH_METHOD"]).is_some_and(|it| it == "trust");
                service.user = first(&["POSTGRES_USER", "POSTGRESQL_USERNAME"]);
                service.password =
                    first(&["POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD"]).filter(|_| !is_open);
                service.database = first(&["POSTGRES_DB", "POSTGRESQL_DATABASE"]);
            }
            ServiceKind::Mysql => {
                service.user = first(&["MARIADB_USER", "MYSQL_USER"]).filter(|user| user != "root");
                service.password = first(&["MARIADB_ROOT_PASSWORD", "MYSQL_ROOT_PASSWORD"]);
                if service.user.is_some() {
                    service.root_password = service.password.take();
                    service.password = first(&["MARIADB_PASSWORD", "MYSQL_PASSWORD"]);
                }
                service.database = first(&["MARIADB_DATABASE", "MYSQL_DATABASE"]);
            }
            ServiceKind::Redis => {
                let given = self.command.iter().skip_while(|word| *word != "--requirepass").nth(1);
                // Only Bitnami's image reads the variable.
                let by_variable =
                    first(&["REDIS_PASSWORD"]).filter(|_| self.image.contains("bitnami"));
                service.password = given.filter(|word| !word.is_empty()).cloned().or(by_variable);
                return Some(service);
            }
        }
        service.init = self.init.iter().cloned().map(Folder).collect();
        Some(service)
    }

    /// The host's port for the container's `usual` one, or else for its only one.
    fn published(&self, usual: u16) -> Option<NonZeroU16> {
        let pairs = Vec::from_iter(self.ports.iter().filter_map(|mapping| {
            let mut parts = mapping.split('/').next()?.rsplit(':').map(str::parse::<NonZeroU16>);
            Some((parts.next()?.ok()?, parts.next()?.ok()?))
        }));
        let pair = pairs.iter().find(|(inner, _)| inner.get() == usual);
        pair.or(pairs.first().filter(|_| self.ports.len() == 1)).map(|(_, published)| *published)
    }
}

fn server_in(image: &str) -> Option<(ServiceKind, Option<&'static str>)> {
    let name = image.rsplit('/').next()?.split([':', '@']).next()?;
    IMAGES.iter().find(|(known, ..)| *known == name).map(|&(_, kind, extension)| (kind, extension))
}

/// The items of a list, or else the value as the only one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        alone => std::slice::from_ref(alone),
    }
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A command that is written as a list, or as one line.
fn words(command: &Value) -> Vec<String> {
    let texts = items(command).iter().filter_map(Value::as_str);
    texts.flat_map(|text| shlex::split(text).unwrap_or_default()).collect()
}
