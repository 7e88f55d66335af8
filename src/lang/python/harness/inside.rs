//! Comparing Python inside its tests.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value as Json;

use super::{Python, handed_to, instrumentation, write};
use crate::compare::harness::{Harness, Instrumentation, Job};
use crate::compare::inside::protocol::{Request, Setting};
use crate::compare::inside::{Action, Expected, Fact, Inside, Recipe, as_text};
use crate::compare::value::Value;

macro_rules! kit {
    ($($name:literal)*) => {
        [$((concat!("invigil_", $name, ".py"), include_str!(concat!("../kit/inside/invigil_", $name, ".py")))),*]
    };
}

const KIT: &[(&str, &str)] = &kit! {
    "calls" "clock" "database" "django" "effects" "flask" "hooks" "http" "inside" "jwt" "loop"
    "postgres" "reads" "site" "sqlalchemy" "sqlite" "stores" "view"
};

impl Inside for Python {
    fn signs_of_requests(&self) -> &'static [&'static str] {
        &[
            "client.get",
            "client.post",
            "client.put",
            "client.patch",
            "client.delete",
            "test_client",
            "TestClient",
            "TestApp",
            "wsgi",
        ]
    }

    fn instrument(
        &self,
        job: &Job<'_>,
        _: &[(PathBuf, String)],
        setting: &Setting,
    ) -> Result<Instrumentation> {
        let mut kit = instrumentation(job, serde_json::to_value(setting)?).kit;
        kit.extend(KIT.iter().map(|&(name, text)| (name.into(), text.into())));
        let variables = [
            ("INVIGIL_PRELOAD", format!("{}/invigil_inside", self.kit_folder())),
            ("PYTHONHASHSEED", setting.seed.to_string()),
            // Tests that share a database must run in the same order each time.
            ("PYTEST_XDIST_AUTO_NUM_WORKERS", "0".into()),
            ("DJANGO_TEST_PROCESSES", "1".into()),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        Ok(Instrumentation { files: handed_to("invigil_inside", job)?, kit, variables })
    }

    fn comment_mark(&self) -> &'static str {
        "#"
    }

    fn write_action(&self, recipe: &Recipe, action: &Action) -> Option<String> {
        let lines = match (action, Client::of(recipe)) {
            (Action::Send(request), _) => vec![self.write_send(recipe, request.as_ref())],
            (Action::Sql(statements), client) => {
                let each = statements.iter().map(|it| format!("cursor.execute({})", text(it)));
                // The application may have a connection of its own. Django's test shares it.
                let commits = recipe.request.is_some() && client != Client::Django;
                each.chain(commits.then(|| "connection.commit()".into())).collect()
            }
            (Action::Set(name, value), _) if name.starts_with("os.environ[") => {
                let line = match value {
                    Json::Null => format!("del {name}"),
                    _ => format!("{name} = {}", text(&as_text(value))),
                };
                vec!["import os".into(), line]
            }
            (Action::Set(name, value), Client::Flask) if name.starts_with("config[") => {
                vec![format!("client.application.{name} = {}", literal(value))]
            }
            (Action::Set(name, value), Client::Django) => vec![
                format!(
                    "setting = self.settings({}={})",
                    name.strip_prefix("settings.")?,
                    literal(value)
                ),
                "setting.enable()".into(),
                "self.addCleanup(setting.disable)".into(),
            ],
            (Action::Set(name, value), _) if name.starts_with("settings.") => {
                vec![format!("{name} = {}", literal(value))]
            }
            (Action::LogIn(Some(user)), Client::Django) => {
                let mut lines = vec![
                    "from django.contrib.auth import get_user_model".into(),
                    format!("other = get_user_model().objects.get(pk={})", text(user)),
                    "self.client.force_login(other)".into(),
                ];
                let is_rest = recipe.client == "rest_framework";
                lines.extend(is_rest.then(|| "self.client.force_authenticate(other)".into()));
                lines
            }
            (Action::LogIn(None), Client::Django) => vec!["self.client.logout()".into()],
            // The request brings its own cookie.
            (Action::LogIn(_), Client::Flask) => {
                vec!["client = client.application.test_client(use_cookies=False)".into()]
            }
            (Action::LogIn(_), Client::Httpx) => vec!["client.cookies.clear()".into()],
            _ => return None,
        };
        Some(lines.join("\n"))
    }

    fn write_connection(&self, recipe: &Recipe) -> String {
        let origin = match Client::of(recipe) {
            Client::Django => "from django.db import connection",
            _ => "# connection is the tests' own, such as SQLAlchemy's engine.raw_connection().",
        };
        format!("{origin}\ncursor = connection.cursor()")
    }

    fn write_count(&self, _recipe: &Recipe, name: &str, query: &str) -> String {
        format!("cursor.execute({})\n[({name},)] = cursor.fetchall()", text(query))
    }

    fn write_send(&self, recipe: &Recipe, request: Option<&Request>) -> String {
        let Some(request) = request else { return recipe.source.clone().unwrap_or_default() };
        let (client, method, target) =
            (Client::of(recipe), text(&request.method), text(&request.target()));
        let (start, body) = match client {
            Client::Django => (format!("self.client.generic({method}, {target}"), "data"),
            Client::Flask => (format!("client.open({target}, method={method}"), "data"),
            Client::Httpx => (format!("client.request({method}, {target}"), "content"),
        };
        let mut arguments = vec![start];
        arguments.extend(request.text().map(|it| format!("{body}={}", text(it))));
        let mut headers = Vec::new();
        for (name, value) in request.own_headers() {
            match (name, client) {
                ("cookie", _) if client == Client::Django || !recipe.changes_the_user() => {}
                ("content-type", Client::Django) => {
                    arguments.push(format!("content_type={}", text(value)));
                }
                _ => headers.push(format!("{}: {}", text(name), text(value))),
            }
        }
        arguments
            .extend((!headers.is_empty()).then(|| format!("headers={{{}}}", headers.join(", "))));
        format!("response = {})", arguments.join(", "))
    }

    fn write_check(&self, recipe: &Recipe, expected: &Expected) -> Option<String> {
        let (body, json) = match Client::of(recipe) {
            Client::Flask => ("response.text", "response.json"),
            _ => ("response.content.decode()", "response.json()"),
        };
        let condition = match expected {
            Expected::Status(status) => format!("response.status_code == {status}"),
            Expected::Header(name, None) => format!("{} not in response.headers", text(name)),
            Expected::Header(name, Some(value)) => {
                format!("response.headers[{}] == {}", text(name), text(value))
            }
            Expected::Text { part, is_there } => {
                let not = if *is_there { "" } else { "not " };
                format!("{} {not}in \" \".join({body}.split())", text(part))
            }
            Expected::Json(path, fact) => {
                let steps = String::from_iter(path.iter().map(|it| format!("[{}]", literal(it))));
                holds(&format!("{json}{steps}"), fact, literal)
            }
            Expected::Result(steps, fact) => holds(&format!("result{steps}"), fact, String::clone),
            Expected::Count { gain, .. } => format!("after - before == {gain}"),
        };
        Some(format!("assert {condition}"))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Client {
    Django,
    Flask,
    /// Starlette's is one of these, and so is any that the gate does not know.
    Httpx,
}

impl Client {
    fn of(recipe: &Recipe) -> Self {
        match &*recipe.client {
            "django" | "rest_framework" => Self::Django,
            "flask" => Self::Flask,
            _ => Self::Httpx,
        }
    }
}

fn text(it: &str) -> String {
    write::value(&Value::text(it))
}

fn literal(json: &Json) -> String {
    match json {
        Json::Object(_) => "{}".into(),
        _ => write::value(&Value::scalar(json)),
    }
}

fn holds<T>(subject: &str, fact: &Fact<T>, source: impl Fn(&T) -> String) -> String {
    match fact {
        Fact::Equals(value) => format!("{subject} == {}", source(value)),
        Fact::HasLength(length) => format!("len({subject}) == {length}"),
        Fact::LacksKey(key) => format!("{} not in {subject}", text(key)),
    }
}
