//! Comparing Go inside its tests. Only requests are sites.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value as Json;

use super::fakes::holds_fakes;
use super::hooks::{Hook, may_need_hooks};
use super::source::quoted;
use super::{FOLDER, Go, Module, folder_of, is_test};
use crate::change::{self, Content};
use crate::compare::harness::{Instrumentation, Job};
use crate::compare::inside::protocol::{Request, Setting};
use crate::compare::inside::{Action, Expected, Fact, Inside, Recipe, as_text};
use crate::sandbox::interrupt;

macro_rules! kit {
    ($($name:literal)*) => {
        [$((concat!($name, ".go"), include_str!(concat!("../kit/inside/", $name, ".go")))),*]
    };
}

const KIT: &[(&str, &str)] = &kit! {
    "clock" "connection" "database" "echo" "effects" "fakes" "fields" "gin" "nethttp" "pools" "request"
    "site" "users"
};

const SIGNS: &[&str] = &["\"net/http/httptest\"", ".ServeHTTP(", "gin.CreateTestContext"];
/// Takes the place of a test file that is neither built nor run.
const LEFT_OUT: &str = "//go:build ignore\n\npackage ignored\n";

impl Inside for Go {
    fn signs_of_requests(&self) -> &'static [&'static str] {
        SIGNS
    }

    fn stops_at_calls(&self) -> bool {
        false
    }

    fn instrument(
        &self,
        job: &Job<'_>,
        _: &[(PathBuf, String)],
        setting: &Setting,
    ) -> Result<Instrumentation> {
        let folder = job.entries.first().map_or(&*job.suite.dir, |entry| folder_of(&entry.path));
        let Ok(module) = Module::above(job.view, folder) else { return Ok(Default::default()) };
        let paths = job.view.files().filter(|path| module.has(path, job.view) && is_built(path));
        let (tests, source): (Vec<_>, Vec<_>) = paths
            .map(|path| (path, job.view.text(path)))
            .partition(|(path, _)| is_test(&path.to_string_lossy()));
        // A package's tests may send their requests through a helper, and only check the status.
        let sends = |text: &str| SIGNS.iter().chain(&["\"net/http\""]).any(|it| text.contains(it));
        let senders = tests.iter().filter(|(_, text)| sends(text));
        let senders = BTreeSet::from_iter(senders.map(|(path, _)| folder_of(path)));
        let packages = BTreeSet::from_iter(source.iter().map(|(path, _)| folder_of(path)));
        let (tests, others): (Vec<_>, Vec<_>) =
            tests.into_iter().partition(|(path, _)| senders.contains(folder_of(path)));

        let kit_folder = module.folder.join(FOLDER).join("inside");
        let mut files =
            Vec::from_iter(KIT.iter().map(|&(name, text)| (kit_folder.join(name), text.into())));
        // The go command refuses a package that it is asked for by name if it has no file left.
        let others = others.into_iter().filter(|(path, _)| packages.contains(folder_of(path)));
        files.extend(others.map(|(path, _)| (path.to_owned(), LEFT_OUT.into())));
        let needs_hooks = |(path, text): &(&Path, String)| {
            may_need_hooks(text) || holds_fakes(&path.to_string_lossy())
        };
        for (path, text) in source.into_iter().filter(needs_hooks).chain(tests) {
            let hook = Hook {
                kit: format!("{}/{FOLDER}/inside", module.name),
                path: path.to_string_lossy().into(),
                content: Content::new(text.as_bytes()),
            };
            // A file that is past a limit of the parser gets no hooks, so no trial is seen to run it.
            let hooked = change::ask(hook).ok().flatten();
            interrupt::check()?;
            files.extend(hooked.map(|content| (path.to_owned(), content.to_vec())));
        }
        let variables = vec![("INVIGIL_SETTING".into(), serde_json::to_string(setting)?.into())];
        Ok(Instrumentation { files, variables, ..Instrumentation::default() })
    }

    fn write_action(&self, recipe: &Recipe, action: &Action) -> Option<String> {
        match action {
            Action::Send(request) => {
                let lines = self.write_send(recipe, request.as_ref()).replace('\n', "\n\t");
                Some(format!("{{\n\t{lines}\n}}"))
            }
            Action::Sql(statements) => {
                let each =
                    statements.iter().map(|it| must(&format!("_, err := db.Exec({})", text(it))));
                Some(Vec::from_iter(each).join("\n"))
            }
            Action::Set(name, value) => {
                let quoted = name.strip_prefix("os.Getenv(")?.strip_suffix(')')?;
                let value = if value.is_null() { String::new() } else { as_text(value) };
                Some(format!("t.Setenv({quoted}, {})", text(&value)))
            }
            _ => None,
        }
    }

    fn write_connection(&self, _recipe: &Recipe) -> String {
        "// db is the tests' own *sql.DB or *sql.Tx.".into()
    }

    fn write_count(&self, _recipe: &Recipe, name: &str, query: &str) -> String {
        let scan = must(&format!("err := db.QueryRow({}).Scan(&{name})", text(query)));
        format!("var {name} int\n{scan}")
    }

    fn write_send(&self, recipe: &Recipe, request: Option<&Request>) -> String {
        let mut lines = Vec::new();
        if let Some(request) = request {
            let body = request
                .text()
                .map_or("nil".into(), |it| format!("strings.NewReader({})", text(it)));
            let (method, target) = (text(&request.method), text(&request.target()));
            lines.push(format!("request := httptest.NewRequest({method}, {target}, {body})"));
            let set =
                |(name, value)| format!("request.Header.Set({}, {})", text(name), text(value));
            lines.extend(request.own_headers().map(set));
        }
        lines.push("response := httptest.NewRecorder()".into());
        lines.push(match &*recipe.client {
            "net/http" => "handler.ServeHTTP(response, request)".into(),
            framework => format!("// Call the handler with a context of {framework}'s for these."),
        });
        lines.join("\n")
    }

    fn write_check(&self, _recipe: &Recipe, expected: &Expected) -> Option<String> {
        let mut setup = String::new();
        let (got, wanted) = match expected {
            Expected::Status(status) => ("response.Code".into(), status.clone()),
            Expected::Header(name, value) => (
                format!("response.Header().Get({})", text(name)),
                text(value.as_deref().unwrap_or_default()),
            ),
            Expected::Text { part, is_there } => {
                let words = "strings.Join(strings.Fields(response.Body.String()), \" \")";
                (format!("strings.Contains({words}, {})", text(part)), is_there.to_string())
            }
            Expected::Json(path, fact) => {
                setup = "var body any\njson.Unmarshal(response.Body.Bytes(), &body)\n".into();
                let step = |step: &Json| match step.as_str() {
                    Some(key) => format!(".(map[string]any)[{}]", text(key)),
                    None => format!(".([]any)[{step}]"),
                };
                let place = format!("body{}", String::from_iter(path.iter().map(step)));
                match fact {
                    Fact::Equals(Json::Null) => (place, "nil".into()),
                    Fact::Equals(Json::Number(number)) => (place, format!("float64({number})")),
                    Fact::Equals(Json::String(value)) => (place, text(value)),
                    Fact::Equals(Json::Bool(value)) => (place, value.to_string()),
                    Fact::Equals(_) => (format!("len({place}.(map[string]any))"), "0".into()),
                    Fact::HasLength(length) => {
                        (format!("len({place}.([]any))"), length.to_string())
                    }
                    Fact::LacksKey(key) => {
                        setup += &format!("_, hasKey := {place}.(map[string]any)[{}]\n", text(key));
                        ("hasKey".into(), "false".into())
                    }
                }
            }
            Expected::Count { gain, .. } => ("after - before".into(), gain.to_string()),
            Expected::Result(..) => return None,
        };
        Some(format!("{setup}if got := {got}; got != {wanted} {{\n\tt.Errorf(\"got %v\", got)\n}}"))
    }
}

fn must(statement: &str) -> String {
    format!("if {statement}; err != nil {{\n\tt.Fatal(err)\n}}")
}

fn text(it: &str) -> String {
    quoted(it.as_bytes())
}

/// Whether the file may be part of one of the module's own packages.
fn is_built(path: &Path) -> bool {
    !path.iter().any(|name| name == "vendor" || name == "testdata")
}
