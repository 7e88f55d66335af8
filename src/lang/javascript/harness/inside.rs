//! Comparing JavaScript and TypeScript inside their tests.

use anyhow::Result;
use serde_json::{Map, json};

use super::write::notes;
use super::{JavaScript, Task};
use crate::compare::harness::{Entry, Harness, Instrumentation, Job};
use crate::compare::inside::protocol::{Request, Setting};
use crate::compare::inside::{Expected, Inside, Recipe};

const KIT: &[(&str, &str)] = &kit! {
    "inside/calls" "inside/clock" "inside/database" "inside/deferred" "inside/effects"
    "inside/hooks" "inside/http" "inside/index" "inside/markup" "inside/mocks" "inside/site"
    "inside/tokens" "inside/view"
};

impl Inside for JavaScript {
    fn signs_of_requests(&self) -> &'static [&'static str] {
        &["supertest", "chai-http", ".inject(", ".listen(", "getHttpServer"]
    }

    fn instrument(&self, job: &Job<'_>, setting: &Setting) -> Result<Instrumentation> {
        let signature = |entry: &Entry| {
            let parameters = Vec::from_iter(entry.definition.parameters.iter().map(|it| &it.name));
            let is_async = notes(Some(&entry.definition)).is_async;
            (entry.id(), json!({ "parameters": parameters, "isAsync": is_async }))
        };
        let mut settings = serde_json::to_value(setting)?;
        settings["signatures"] = Map::from_iter(job.entries.iter().map(signature)).into();
        let mut made = self.instrumentation(job, Task::Inside, settings)?;
        made.kit.extend(KIT.iter().map(|&(name, text)| (name.into(), text.into())));
        let preload = format!("{}/{}", self.kit_folder(), Task::Inside.module());
        made.variables.push(("INVIGIL_NODE_PRELOAD".into(), preload.into()));
        Ok(made)
    }

    fn write_test(&self, recipe: &Recipe, expected: &Expected<'_>) -> String {
        let is_injected = recipe.client == "fastify";
        let (action, result) = match &recipe.request {
            Some(request) => {
                (format!("const response = await {};", sent(request, is_injected)), "")
            }
            None if recipe.subject.starts_with('<') => {
                (format!("const {{ container }} = render({});", recipe.subject), "")
            }
            None => (format!("const result = await {};", recipe.subject), "result"),
        };
        let check = match expected {
            Expected::Status(status) => format!("assert.equal(response.statusCode, {status});"),
            Expected::Text(part) => format!(
                "assert.ok(response.{}.replace(/\\s+/g, \" \").includes({}));",
                if is_injected { "body" } else { "text" },
                json!(part.trim())
            ),
            Expected::Result(value) if !result.is_empty() => {
                format!("assert.deepEqual({result}, {value});")
            }
            Expected::Result(words) | Expected::Other(words) => format!("// Check for: {words}"),
        };
        let comments = recipe.preparations().into_iter().map(|line| format!("// {line}"));
        Vec::from_iter(comments.chain([action, check])).join("\n")
    }
}

/// The request as Fastify's `inject` makes it, or else supertest.
fn sent(request: &Request, is_injected: bool) -> String {
    let (method, url) = (&request.method, json!(request.target()));
    let kind = json!(request.headers.get("content-type"));
    let body = request.body.as_deref().filter(|body| !body.is_empty()).map(|body| json!(body));
    if is_injected {
        let rest =
            body.map(|body| format!(", headers: {{ \"content-type\": {kind} }}, body: {body}"));
        format!(
            "app.inject({{ method: {}, url: {url}{} }})",
            json!(method),
            rest.unwrap_or_default()
        )
    } else {
        let rest = body.map(|body| format!(".type({kind}).send({body})"));
        format!("request(app).{}({url}){}", method.to_lowercase(), rest.unwrap_or_default())
    }
}
