//! The user's keys stay out of all that invigil prints and stores.

use crate::support::Project;

const SECRET: &str = "made-up-value-4711";
const EDIT: &str = "echo 1.0 > src/value";

/// The files beside the checkout that hold the secret: records, caches, reports and captured output.
fn leaks(project: &Project) -> String {
    project.try_sh(&format!("grep -rl --exclude-dir=repo -e {SECRET} ..")).stdout
}

fn hook(event: &str, flags: &str) -> String {
    format!(
        r#"printf '{{"hook_event_name":"{event}","session_id":"s","cwd":"%s"}}' "$PWD" | $INVIGIL hook claude {flags}"#
    )
}

#[test]
fn a_variables_value_is_blanked_in_every_output() {
    let source = "import os\ndef headers(retries):\n    \
        return {'Authorization': os.environ['API_TOKEN'], 'Retries': min(retries, 5)}\n";
    let test = "import unittest, client\nclass T(unittest.TestCase):\n    def test_retries(self):\n        \
        print(client.headers(1))\n        self.assertEqual(client.headers(1)['Retries'], 1, client.headers(1))\n";
    let mut project = Project::with(&[("client.py", source), ("test_client.py", test)]);
    let summary = project.outside("summary").display().to_string();
    let variables =
        [("API_TOKEN", SECRET), ("GITHUB_ACTIONS", "true"), ("GITHUB_STEP_SUMMARY", &summary)];
    project.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
    // The second value is a part of the checkout's path, by which `show` finds the run.
    let flags = ["--test-env=API_TOKEN", "--test-env=NAME=invigil-test"];

    let told = "grep Authorization $INVIGIL_RULES; sed -i s/5/0/ client.py";
    let run = project.run(&[&flags[..], &["--attempts=2"]].concat(), told);
    assert!(run.expect(1).stdout.contains("'Authorization': '***'"), "{}", run.stdout);

    project.sh(&hook("UserPromptSubmit", flags[0]));
    project.write("client.py", &source.replace('5', "4"));
    project.try_sh(&hook("Stop", flags[0])).says("***").never_says(SECRET);
    let check = project.check(&flags);
    check.expect(3).because("behaviour-changed").says("***");
    project.call(&["show"]).says(check.id()).never_says(SECRET);
    project
        .sh("grep -qF '***' ../summary; grep -qF '***' ../state/invigil/runs/*/logs/*baseline.log");
    assert_eq!(leaks(&project), "");
}

#[test]
fn a_remembered_baseline_still_knows_a_test_that_is_named_after_a_value() {
    let test =
        "import unittest\nclass T(unittest.TestCase):\n    def test_on_production(self): pass\n";
    let project = Project::with(&[("test_it.py", test), ("README.md", "old\n")]);
    project.write("README.md", "new\n");
    for _ in 0..2 {
        project.check(&["--mode=auto", "--test-env=STAGE=production"]).expect(0);
    }
}

#[test]
fn an_untracked_dotenv_file_is_named_and_not_stored_until_git_tracks_it() {
    let project = Project::quick();
    project.sh(&hook("UserPromptSubmit", ""));
    project.sh(&format!("{EDIT}; echo KEY={SECRET} | tee .env tests/.env > src/prod.env"));
    project.sh(&hook("Stop", ""));
    project.call(&["show"]).says("may hold keys").says("src/prod.env");
    let run = project.check(&[]);
    run.expect(0).says("may hold keys").says("src/prod.env");
    assert_eq!(run.report["files"].as_array().unwrap().len(), 1);
    assert_eq!(leaks(&project), "");

    project.sh("git add .env");
    assert_eq!(project.check(&[]).expect(1).report["files"][0]["path"], ".env");
}

#[test]
fn a_template_or_a_fixture_is_no_secret() {
    let project = Project::quick();
    let files = ".env.example tests/fixtures/.env tests/parse.env";
    project.sh(&format!("mkdir tests/fixtures; touch {files}"));
    let run = project.check(&["--mode=auto"]);
    let paths =
        run.report["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    assert_eq!(Vec::from_iter(paths).join(" "), files);
    project.run(&["--dirty"], &format!("cat {files} && {EDIT}")).expect(0);
}

#[test]
fn an_agent_is_told_when_its_test_fails_for_a_dotenv_file_that_was_left_out() {
    let project = Project::quick();
    project.commit(&[("tests/check", "sh src/value\n"), ("src/value", "true\n")]);
    project.sh(&format!("touch .env.local; {}", hook("UserPromptSubmit", "")));
    project.sh("echo A=1 > .env.test; echo '. ./.env.test' > src/value; sh tests/check");
    let reply = project.try_sh(&hook("Stop", ""));
    reply.says("block").says(".env.test was left out").never_says(".env.local was");
}
