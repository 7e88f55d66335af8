//! Comparing Python inside its tests.

use anyhow::Result;

use super::{Python, handed_to, instrumentation, write};
use crate::compare::harness::{Harness, Instrumentation, Job};
use crate::compare::inside::protocol::{Request, Setting};
use crate::compare::inside::{Expected, Inside, Recipe};
use crate::compare::value::Value;

macro_rules! kit {
    ($($name:literal)*) => {
        [$((concat!("invigil_", $name, ".py"), include_str!(concat!("../kit/inside/invigil_", $name, ".py")))),*]
    };
}

const KIT: &[(&str, &str)] = &kit! {
    "calls" "clock" "database" "django" "effects" "flask" "hooks" "http" "inside" "jwt" "loop"
    "postgres" "reads" "site" "sqlalchemy" "sqlite" "view"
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

    fn instrument(&self, job: &Job<'_>, setting: &Setting) -> Result<Instrumentation> {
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

    fn write_test(&self, recipe: &Recipe, expected: &Expected<'_>) -> String {
        let action = match &recipe.request {
            Some(request) => format!("response = {}", sent(request, &recipe.client)),
            None => format!("result = {}", recipe.subject),
        };
        let check = match expected {
            Expected::Status(status) => format!("assert response.status_code == {status}"),
            Expected::Text(part) => {
                format!("assert {} in \" \".join(response.text.split())", text(part.trim()))
            }
            Expected::Result(value) => format!("assert result == {value}"),
            Expected::Other(words) => format!("# Check for: {words}"),
        };
        let comments = recipe.preparations().into_iter().map(|line| format!("# {line}"));
        Vec::from_iter(comments.chain([action, check])).join("\n")
    }
}

fn text(it: &str) -> String {
    write::value(&Value::text(it))
}

/// The request as the framework's own test client makes it.
fn sent(request: &Request, client: &str) -> String {
    let (method, target) = (text(&request.method), text(&request.target()));
    let body = request.body.as_deref().filter(|body| !body.is_empty()).map(text);
    let kind = text(request.headers.get("content-type").map_or("", String::as_str));
    let (start, rest) = match client {
        "django" | "rest_framework" => (
            format!("self.client.generic({method}, {target}"),
            body.map(|body| format!(", {body}, content_type={kind}")),
        ),
        "flask" => (
            format!("client.open({target}, method={method}"),
            body.map(|body| format!(", data={body}, content_type={kind}")),
        ),
        _ => (
            format!("client.request({method}, {target}"),
            body.map(|body| format!(", content={body}, headers={{\"content-type\": {kind}}}")),
        ),
    };
    format!("{start}{})", rest.unwrap_or_default())
}
