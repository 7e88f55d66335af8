//! Comparing JavaScript and TypeScript inside their tests.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value as Json, json};

use super::fakes::HookFakes;
use super::write::notes;
use super::{JavaScript, Task};
use crate::change;
use crate::compare::harness::{Entry, Harness, Instrumentation, Job};
use crate::compare::inside::protocol::{Dialect, Request, Setting};
use crate::compare::inside::{Action, Expected, Fact, Inside, Recipe, as_text};
use crate::sandbox::interrupt;

const KIT: &[(&str, &str)] = &kit! {
    "inside/calls" "inside/clock" "inside/database" "inside/deferred" "inside/effects"
    "inside/hooks" "inside/http" "inside/index" "inside/markup" "inside/mocks" "inside/site"
    "inside/tokens" "inside/view"
};

impl Inside for JavaScript {
    fn signs_of_requests(&self) -> &'static [&'static str] {
        &["supertest", "chai-http", ".inject(", ".listen(", "getHttpServer"]
    }

    fn instrument(
        &self,
        job: &Job<'_>,
        tests: &[(PathBuf, String)],
        setting: &Setting,
    ) -> Result<Instrumentation> {
        let signature = |entry: &Entry| {
            let parameters = Vec::from_iter(entry.definition.parameters.iter().map(|it| &it.name));
            let is_async = notes(Some(&entry.definition)).is_async;
            (entry.id(), json!({ "parameters": parameters, "isAsync": is_async }))
        };
        let mut settings = serde_json::to_value(setting)?;
        settings["signatures"] = Map::from_iter(job.entries.iter().map(signature)).into();
        let mut made = self.instrumentation(job, Task::Inside, settings)?;
        made.kit.extend(KIT.iter().map(|&(name, text)| (name.into(), text.into())));
        let sends = |text: &str| self.signs_of_requests().iter().any(|sign| text.contains(sign));
        let is_a_helper = |path: &Path| {
            ![".test.", ".spec.", "-spec."].iter().any(|it| path.to_string_lossy().contains(it))
        };
        let has_requests = tests.iter().any(|(_, text)| sends(text));
        let with_fakes =
            tests.iter().filter(|(path, text)| has_requests && (sends(text) || is_a_helper(path)));
        for (path, source) in with_fakes.filter(|(path, _)| job.view.has(path)) {
            let hooks = HookFakes { path: path.to_string_lossy().into(), source: source.clone() };
            // A file that is past a limit of the parser runs as it is.
            let hooked = change::ask(hooks).ok().flatten();
            interrupt::check()?;
            made.files.extend(hooked.map(|text| (path.clone(), text.into_bytes())));
        }
        let preload = format!("{}/{}", self.kit_folder(), Task::Inside.module());
        made.variables.push(("INVIGIL_NODE_PRELOAD".into(), preload.into()));
        Ok(made)
    }

    fn write_action(&self, recipe: &Recipe, action: &Action) -> Option<String> {
        match action {
            Action::Send(request) => {
                Some(format!("{{ {} }}", self.write_send(recipe, request.as_ref())))
            }
            Action::Sql(statements) => {
                let run = if is_postgres(recipe) { "await db.query" } else { "db.exec" };
                let each = statements.iter().map(|it| format!("{run}({});", json!(it)));
                Some(Vec::from_iter(each).join("\n"))
            }
            Action::Set(name, value) if name.starts_with("process.env.") => Some(match value {
                Json::Null => format!("delete {name};"),
                _ => format!("{name} = {};", json!(as_text(value))),
            }),
            _ => None,
        }
    }

    fn write_connection(&self, recipe: &Recipe) -> String {
        let kind = if is_postgres(recipe) { "pool or client of pg" } else { "SQLite database" };
        format!("// db is the tests' own {kind}.")
    }

    fn write_count(&self, recipe: &Recipe, name: &str, query: &str) -> String {
        match is_postgres(recipe) {
            true => format!("const {name} = (await db.query({})).rows[0].count;", json!(query)),
            false => format!("const {name} = db.prepare({}).get().count;", json!(query)),
        }
    }

    /// A request is written for Fastify's `inject`, or else for supertest.
    fn write_send(&self, recipe: &Recipe, request: Option<&Request>) -> String {
        let Some(request) = request else {
            return match is_a_render(recipe) {
                true => format!("const {{ container }} = render({});", recipe.subject),
                false => format!("const result = await {};", recipe.subject),
            };
        };
        let (method, url, body) = (&request.method, request.target(), request.text());
        let headers = Json::from_iter(request.own_headers());
        let sent = if is_injected(recipe) {
            format!(
                "app.inject({})",
                json!({ "method": method, "url": url, "headers": headers, "body": body })
            )
        } else {
            let body = body.map(|body| format!(".send({})", json!(body))).unwrap_or_default();
            format!("request(app).{}({}).set({headers}){body}", method.to_lowercase(), json!(url))
        };
        format!("const response = await {sent};")
    }

    fn write_check(&self, recipe: &Recipe, expected: &Expected) -> Option<String> {
        let body = if is_injected(recipe) { "response.body" } else { "response.text" };
        let (got, wanted) = match expected {
            Expected::Status(status) => ("response.statusCode".into(), status.clone()),
            Expected::Header(name, value) => (
                format!("response.headers[{}]?.toString() ?? null", json!(name)),
                json!(value).to_string(),
            ),
            Expected::Text { part, is_there } => (
                format!("{body}.trim().replace(/\\s+/g, \" \").includes({})", json!(part)),
                is_there.to_string(),
            ),
            Expected::Json(path, fact) => {
                let steps = String::from_iter(path.iter().map(|step| format!("[{step}]")));
                sides(format!("JSON.parse({body}){steps}"), fact)
            }
            Expected::Result(..) if is_a_render(recipe) => return None,
            Expected::Result(steps, fact) => sides(format!("result{steps}"), fact),
            Expected::Count { gain, .. } => ("after - before".into(), gain.to_string()),
        };
        Some(format!("assert.deepStrictEqual({got}, {wanted});"))
    }
}

fn is_injected(recipe: &Recipe) -> bool {
    recipe.client == "fastify"
}

fn is_postgres(recipe: &Recipe) -> bool {
    recipe.database == Some(Dialect::Postgres)
}

fn is_a_render(recipe: &Recipe) -> bool {
    recipe.subject.starts_with('<')
}

/// Two expressions that are equal if the fact holds.
fn sides(subject: String, fact: &Fact<impl ToString>) -> (String, String) {
    match fact {
        Fact::Equals(value) => (subject, value.to_string()),
        Fact::HasLength(length) => (subject + ".length", length.to_string()),
        Fact::LacksKey(key) => {
            (format!("Object.hasOwn({subject}, {})", json!(key)), "false".into())
        }
    }
}
