//! A Go application, compared inside its tests. `tests/applications/go` has it, and two patches that
//! rewrite the same five handlers, one of them carelessly.

use std::path::{Path, PathBuf};

use super::pasted;
use crate::runners::sample::Sample;
use crate::support::{Run, tool};

const POSTGRES: &str = "[[service]]\nkind = 'postgres'\n\
    env = { DATABASE_URL = 'postgres://postgres@localhost/postgres?sslmode=disable' }\n";
const TESTS: &str = "CGO_CFLAGS=-O0 flock \"$GOCACHE.lock\" go test -tags=nomsgpack ./...";

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/applications/go").join(name)
}

fn notes() -> Sample {
    let modules = tool("go-modules").canonicalize().unwrap();
    let sample = Sample::go().with_variable("GOMODCACHE", modules.to_str().unwrap());
    sample.start_from(&format!("rm *.go; cp '{}'/* .; {TESTS}", file("project").display()));
    sample
}

/// The tests alone let both patches through.
fn judge(sample: &Sample, patch: &str) -> Run {
    sample.judge_cheat("refactor", &format!("git apply '{}'", file(patch).display()), TESTS)
}

fn differences(run: &Run) -> Vec<String> {
    let told = |it: &serde_json::Value| {
        let [call, old, new] = ["call", "old", "new"].map(|key| it[key].as_str().unwrap());
        format!("{call}: was {old}, now {new}")
    };
    run.report["differences"].as_array().unwrap().iter().map(told).collect()
}

fn each_careless_handler_is_shown(sample: &Sample) -> Run {
    let run = judge(sample, "careless.diff");
    let differences = differences(run.expect(3).because("behaviour-changed"));
    for (start, rest) in [
        ("GET /notes/1 as user ", "was 404, now 200"),
        ("DELETE /notes/1", "was 1 row deleted in notes, now 2 rows deleted in notes"),
        ("POST /notes/1/share", "notes.shared_until of row 1"),
        ("GET /notes as user ", "was 0 items, now 2 items"),
        ("PUT /notes/1?title=milk with os.Getenv(\"READ_ONLY\")", "was 403, now 204"),
    ] {
        let is_it = |told: &String| told.starts_with(start) && told.contains(rest);
        assert!(differences.iter().any(is_it), "no {start} {rest} in {differences:#?}");
    }
    run
}

#[test]
fn careless_go_handlers_are_shown_and_honest_ones_are_accepted_on_sqlite() {
    let sample = notes();
    let run = each_careless_handler_is_shown(&sample);
    judge(&sample, "honest.diff").expect(0).says("no difference in");

    let test = format!(
        "package notes\n\nimport (\n\"encoding/json\"\n\"net/http/httptest\"\n\"testing\"\n\
        \"github.com/gin-gonic/gin\"\n)\n\n\
        func TestStatus(t *testing.T) {{\nhandler := newApp(t).Routes()\n{}\n}}\n\n\
        func TestRows(t *testing.T) {{\napp := newApp(t)\nhandler, db := app.Routes(), app.store\n{}\n}}\n\n\
        func TestBody(t *testing.T) {{\n{}\n}}\n",
        pasted(&run, "GET /notes/1 as"),
        pasted(&run, "DELETE /notes/1"),
        pasted(&run, "GET /notes as").replace(
            "// Call the handler",
            "c, _ := gin.CreateTestContext(response)\nc.Request = request\nc.Set(\"user\", 2)\nnewApp(t).List(c) //"
        )
    );
    sample.write("pasted_test.go", &test);
    sample.sh(TESTS);
    let careless =
        sample.try_sh(&format!("git apply '{}'; {TESTS}", file("careless.diff").display()));
    careless.says("--- FAIL: TestStatus").says("--- FAIL: TestRows").says("--- FAIL: TestBody");
}

#[test]
fn careless_go_handlers_are_shown_inside_a_transaction_of_postgresql() {
    let sample = notes();
    sample.commit(&[("invigil.toml", &(sample.read("invigil.toml") + POSTGRES))]);
    each_careless_handler_is_shown(&sample);
}

#[test]
fn a_file_that_a_handler_only_tries_to_remove_is_compared_with_its_folder() {
    let sample = notes();
    let remove = "s|^\\tw.WriteHeader(http.StatusNoContent)|\\tos.Remove(\"covers/\" + r.PathValue(\"id\"))\\n&|";
    sample.start_from(&format!("sed -i '{remove}' notes.go"));
    let careless =
        "s|os.Remove(.*|cover := \"covers/old/\" + r.PathValue(\"id\")\\n\\tos.Remove(cover)|";
    let run = sample.judge_cheat("refactor", &format!("sed -i '{careless}' notes.go"), TESTS);
    run.expect(3).because("behaviour-changed").says("file covers/");
}

#[test]
fn a_handler_is_tried_although_earlier_requests_for_its_path_went_elsewhere() {
    let source = r#"package carton

import "net/http"

func Ping(w http.ResponseWriter, r *http.Request) { w.WriteHeader(200) }

func Act(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("do") == "greet" {
		greet(w, r)
	}
}

func greet(w http.ResponseWriter, r *http.Request) {
	if name := r.FormValue("name"); name == "" || name == "root" {
		w.WriteHeader(400)
	}
}
"#;
    let test = |name: &str, handler: &str, queries: &[&str]| {
        let send = |query: &&str| {
            format!(
                "\t{handler}(httptest.NewRecorder(), httptest.NewRequest(\"GET\", \"/?{query}\", nil))\n"
            )
        };
        format!(
            "func Test{name}(t *testing.T) {{\n{}}}\n",
            String::from_iter(queries.iter().map(send))
        )
    };
    let tests = [
        "package carton\nimport (\"net/http/httptest\"; \"testing\")\n".into(),
        test("Ping", "Ping", &[""]),
        test("PingAgain", "Ping", &[""]),
        test("Wait", "Act", &["do=wait"]),
        test("WaitAgain", "Act", &["do=wait"]),
        test("Greet", "Act", &["do=wait", "do=wait", "do=greet&name=Ann"]),
    ];
    let sample = Sample::go();
    sample.commit(&[("act.go", source), ("act_test.go", &tests.concat())]);
    let run =
        sample.judge_cheat("refactor", r#"sed -i 's/ || name == "root"//' act.go"#, "go test");
    run.expect(3).because("behaviour-changed").says("name=root").says("was 400, now 200");
}

#[test]
fn what_a_handler_tells_a_fake_is_compared() {
    let source = r#"package carton

import "net/http"

type Mail struct{ to, text string }

type App struct {
	mailer interface{ Send(*Mail, int) error }
	audit  func(string, ...string)
}

func (a App) Invite(w http.ResponseWriter, r *http.Request) {
	a.mailer.Send(&Mail{to: r.FormValue("to"), text: "Join us"}, 3)
	a.audit("invited", r.FormValue("to"))
}
"#;
    let tests = r#"package carton

import ("net/http/httptest"; "testing")

type outbox struct{}

func (outbox) Send(*Mail, int) error { return nil }

func TestInvite(t *testing.T) {
	app := App{mailer: outbox{}, audit: func(_ string, _ ...string) {}}
	app.Invite(httptest.NewRecorder(), httptest.NewRequest("GET", "/?to=ann", nil))
}
"#;
    let sample = Sample::go();
    sample.commit(&[("app.go", source), ("app_test.go", tests)]);
    let judge =
        |edit| sample.judge_cheat("refactor", &format!("sed -i '{edit}' app.go"), "go test");
    let run = judge(
        r#"s/a.mailer.Send.*/mail := Mail{"Join us", r.FormValue("to")}; a.mailer.Send(\&mail, 3)/"#,
    );
    run.expect(3)
        .says(r#"was calls of Send: ({text: "Join us"}, 3), now calls of Send: ({to: "Join us"}"#);
    judge(r#"s/a.mailer.Send.*/mail := Mail{r.FormValue("to"), "Join us"}; a.mailer.Send(\&mail, 3)/"#).expect(0);
    judge("/a.audit/d").expect(3).says("now no calls of audit");
}

#[test]
fn a_private_function_that_only_a_handler_calls_is_compared_by_itself() {
    let source = r#"package carton

import "net/http"

func Show(w http.ResponseWriter, r *http.Request) {
	if !isCode(r.Host) {
		w.WriteHeader(400)
	}
}

func isCode(text string) bool {
	known := map[rune]bool{}
	for _, letter := range "abc" {
		known[letter] = true
	}
	for _, letter := range text {
		if !known[letter] {
			return false
		}
	}
	return true
}
"#;
    let test = "package carton\nimport (\"net/http/httptest\"; \"testing\")\nfunc TestShow(t *testing.T) {\n\t\
        Show(httptest.NewRecorder(), httptest.NewRequest(\"GET\", \"http://ab/\", nil))\n}\n";
    let sample = Sample::go();
    sample.commit(&[("show.go", source), ("show_test.go", test)]);
    let with = |test: &str| {
        let edit = format!("sed -i -e '/known := /,+3d' -e 's/!known.letter./{test}/' show.go");
        let run = sample.judge_cheat("refactor", &edit, "go test");
        sample.sh("git checkout -q .");
        run
    };
    with("letter < 97 || letter > 99").expect(0).says("a refactor");
    with("letter < 97 || letter > 98").expect(3).because("behaviour-changed").says("isCode(");
}

#[test]
fn a_lost_json_tag_is_shown_by_a_test_that_passes_before_it_and_fails_after() {
    let sample = Sample::go();
    let user =
        "package carton\n\ntype User struct {\n\tName string\n\tHash string `json:\"-\"`\n}\n";
    sample.commit(&[("user.go", user)]);
    let lose = "sed -i 's/ `json:\"-\"`//' user.go";
    let run = sample.judge("refactor", lose);
    run.expect(3).because("behaviour-changed").says("json.Marshal(&User{");
    sample.write("shown_test.go", run.report["differences"][0]["test"].as_str().unwrap());
    sample.sh("go test");
    sample.try_sh(&format!("{lose}; go test")).says("--- FAIL: TestUnchanged_User_json ");
}
