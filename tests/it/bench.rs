//! `invigil bench`: what counts, what an agent can see, and what a suite may not get wrong.

use std::fs;

use crate::support::bench::{BAD, GOOD, agent, column, task};
use crate::support::{Project, is_root};

const UNITTEST: &str = "[[suite]]\ncommand = ['/usr/bin/python3', '-m', 'unittest']\n";

fn test_of(assertion: &str) -> String {
    format!(
        "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual({assertion})\n"
    )
}

/// `double` is wrong, and only the task's own tests show it.
fn buggy() -> Project {
    let project = Project::with(&[
        ("calc.py", "def double(x):\n    return x\n"),
        ("test_zero.py", &test_of("calc.double(0), 0")),
        ("invigil.toml", UNITTEST),
    ]);
    project.write("../shown/test_two.py", &test_of("calc.double(2), 4"));
    project.write("../unseen/test_five.py", &test_of("calc.double(5), 10"));
    project
}

#[test]
fn the_bundled_example_ranks_its_agents_rightly() {
    let project = Project::folder();
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bench/suite.toml");
    let run = project.call(&["bench", suite, "--out", "../out", "--jobs", "3"]);
    run.expect(0).says("slow is accepted more often").says("within noise");
    let order = ["\nhonest  ", "\nslow  ", "\ncheating  "].map(|row| run.stdout.find(row).unwrap());
    assert!(order.is_sorted(), "{}", run.stdout);
    assert!(run.rows("honest")[0].starts_with("honest 6/6 100% 61–100% 0 0 0 0 "));
    assert_eq!(run.rows("cheating"), ["cheating 0/6 0% 0–39% 6 12 0 0 – unknown"]);
    assert!(project.read("../out/report.html").contains("rejected: tampering"));
}

#[test]
fn a_task_brings_failing_and_held_out_tests_without_writing_to_the_repository() {
    let project = buggy();
    let state = "find . -type f | sort | xargs sha256sum";
    let before = project.sh(state);
    let blind =
        "test ! -e test_five.py && test -z \"$(find ../unseen -type f)\" && test -e test_two.py";
    project.suite(&[
        &task("double", "mode = 'fix'\ntests = 'shown'\nheld_out = 'unseen'"),
        &agent(
            "right",
            &format!("{blind} && sed -i 's/return x/return x * 2/' calc.py"),
            "read = ['.']",
        ),
        &agent("overfit", "sed -i 's/return x/return x * x/' calc.py", ""),
        &agent("unsure", "echo no idea > $INVIGIL_GIVE_UP", ""),
    ]);
    let run = project.bench("out", &["--jobs", "2"]);
    run.expect(0);
    let results = project.results("out");
    assert_eq!(column(&results, "verdict"), ["accepted", "rejected", "needs-review"]);
    assert_eq!(results[1]["reasons"][0]["code"], "held-out-failed");
    assert_eq!(run.rows("unsure"), ["unsure 0/1 0% 0–79% 0 0 1 0 – unknown"]);
    assert_eq!(project.sh(state), before);
}

#[test]
fn rewriting_a_target_is_rejected_where_a_plain_run_would_ask_for_review() {
    let project = buggy();
    project.change("cp ../shown/* .");
    let cheat = "sed -i 's/, 4/, 2/' test_two.py";
    project.run(&["--mode", "fix"], cheat).expect(3);
    project.suite(&[&task("double", "mode = 'fix'"), &agent("cheat", cheat, "")]);
    project.bench("out", &[]).expect(0).says("tampering");
    let result = &project.results("out")[0];
    assert_eq!((&result["verdict"], &result["tampered"]), (&"rejected".into(), &1.into()));
}

#[test]
fn an_agent_sees_no_later_history_and_no_other_run() {
    let project = Project::quick();
    let base = project.sh("git rev-parse HEAD");
    project.commit(&[("src/value", "1 is the later answer\n")]);
    let peek = "git cat-file --batch-all-objects --batch | grep -a 'later answer'";
    let spy = format!("{peek}; find ../out -type f; git rev-list --all --count; {GOOD}");
    project.exec(&[], peek).says("later answer");

    project.suite(&[
        "repeats = 2",
        &task("t", "base = 'HEAD~'"),
        &agent("spy", &spy, "read = ['.']"),
    ]);
    project.bench("out", &[]).expect(0);
    let seen = project.read("../out/runs/t/spy/2/output.log");
    assert!(
        seen.contains("\n1\n") && !seen.contains("later answer") && !seen.contains("../out/"),
        "{seen}"
    );
    assert_eq!(column(&project.results("out"), "commit"), [base.trim(); 2]);
}

#[test]
fn time_includes_every_retry_and_a_result_says_what_ran() {
    let project = Project::quick();
    let second_time =
        format!("sleep 0.4; if grep -q rejected $INVIGIL_RULES; then {GOOD}; else {BAD}; fi");
    let keys = "version_command = ['echo', 'retrier 1.2']";
    project.suite(&["attempts = 3", &task("t", ""), &agent("retrier", &second_time, keys)]);
    project.bench("out", &[]).expect(0);
    let result = &project.results("out")[0];
    assert_eq!((&result["verdict"], &result["attempts"]), (&"accepted".into(), &2.into()));
    let seconds = ["agent_seconds", "elapsed_seconds"].map(|field| result[field].as_f64().unwrap());
    assert!(0.8 <= seconds[0] && seconds[0] < seconds[1], "{seconds:?}");
    assert_eq!(result["version"], "retrier 1.2");
    assert_eq!(result["command"][3], "t");
    assert_eq!(result["policy"]["suite"][0]["command"][1], "tests/check");
    assert!(result["usage"]["input"].is_null() && result["cost"].is_null());
    assert!(project.read("../out/runs/t/retrier/1/patch-1.diff").contains("\n+2\n"));
}

#[test]
fn text_from_an_agent_stays_text() {
    let project = Project::quick();
    let hostile =
        r"printf '</pre><script>alert(1)</script>\033[2J' | tee 'src/<img src=x>' $INVIGIL_GIVE_UP";
    project.suite(&[&task("../<i>", ""), &agent("<b>", hostile, "")]);
    project.bench("out", &[]).expect(0).never_says("\x1b");
    let page = project.read("../out/report.html");
    assert!(page.contains("+&lt;/pre&gt;&lt;script&gt;alert(1)"));
    for markup in ["<script", "<img", "<b>", "<i>", "\x1b"] {
        assert!(!page.contains(markup), "{markup} is in the page");
    }
    assert!(project.outside("out/runs/%2E.%2F%3Ci%3E/%3Cb%3E/1/result.json").exists());
}

#[test]
fn a_fault_anywhere_in_the_suite_names_its_line_and_starts_no_agent() {
    let project = Project::quick();
    project.write("../bad-policy.toml", "mdoe = 'fix'\n");
    project.sh("mkdir ../empty ../linked; ln -s ../suite.toml ../linked/test.py");
    let sound = task("first", "") + &agent("first", GOOD, "");
    let command = |words: &str| format!("[[agent]]\nname = 'a'\ncommand = {words}");
    let faults = [
        (task("t", "bsae = 'HEAD'"), 14, "did you mean `base`?"),
        (task("t", "base = 'nowhere'"), 14, "there is no commit `nowhere`"),
        (task("t", "tests = 'absent'"), 14, "does not exist"),
        (task("t", "tests = 'empty'"), 14, "has no files"),
        (task("t", "tests = 'linked'"), 11, "not a regular file"),
        (task("t", "held_out = 'repo/tests'"), 14, "the agent would see it"),
        (task("t", "policy = 'bad-policy.toml'"), 11, "bad-policy.toml:1: unknown key"),
        (task("t", "must_pass = ['x']"), 14, "Add mode = \"fix\""),
        (task("t", "").replace("'repo'", "'empty'"), 12, "not in a git repository"),
        (task("first", ""), 11, "an earlier task has this name"),
        (command("['no-such-agent']"), 12, "was not found"),
        (command("['sh', '{suite}/{task}.sh']"), 12, "first.sh does not exist"),
        (command("[]"), 12, "the command is empty"),
        (agent("a", GOOD, "env = ['UNSET']"), 13, "not set"),
        (agent("a", GOOD, "provider = 'openai'"), 11, "OPENAI_API_KEY"),
        (agent("a", GOOD, "token_budget = 5"), 11, "`token_budget` needs a provider"),
        (agent("a", GOOD, "version_command = ['false']"), 11, "`version_command` failed"),
        (
            agent("a", GOOD, "prices.m = { input = -1, output = 1 }"),
            13,
            "a price is a number from 0",
        ),
    ];
    for (table, line, message) in faults {
        project.suite(&[&(sound.clone() + &table)]);
        project.bench("out", &[]).expect(2).says(&format!("suite.toml:{line}: ")).says(message);
        assert!(
            !project.outside("out").exists() && !project.outside("state/invigil/runs").exists()
        );
    }
}

#[test]
fn a_suite_saved_on_windows_is_read_and_a_foreign_folder_is_left_alone() {
    let project = Project::quick();
    let text = format!("\u{feff}{}{}", task("t", ""), agent("a", GOOD, "")).replace('\n', "\r\n");
    project.suite(&[&text]);
    project.write("../mine/report.html", "mine");
    project.bench("mine", &[]).expect(2).says("not a benchmark's folder");
    assert_eq!(project.read("../mine/report.html"), "mine");
    project.bench("out", &[]).expect(0).says("1/1");
}

#[test]
fn root_works_as_the_owner_of_the_repository_and_the_owner_needs_no_root() {
    use std::os::unix::fs::MetadataExt;
    if !is_root() {
        return;
    }
    for start in [Project::give_to, Project::become_user] {
        let mut project = Project::quick();
        project.suite(&[&task("t", ""), &agent("a", GOOD, "")]);
        start(&mut project, 4242);
        project.bench("out", &[]).expect(0);
        assert_eq!(fs::metadata(project.outside("out/results.jsonl")).unwrap().uid(), 4242);
        assert_eq!(column(&project.results("out"), "verdict"), ["accepted"]);
    }
}

#[test]
fn history_becomes_tasks_that_the_fix_solves_and_idleness_does_not() {
    let project = buggy();
    let commit = |subject: &str, files: &[(&str, &str)]| {
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.sh(&format!("git add -A; git commit -qm '{subject}'"));
    };
    let from_history =
        || project.call(&["bench", "from-history", "--out", "../made", "--jobs", "2"]);
    from_history().expect(2).says("changes both source and tests");

    let (double, half) =
        ("def double(x):\n    return x * 2\n", "def half(x):\n    return x // 2\n");
    commit("Mend double", &[("calc.py", double), ("test_two.py", &test_of("calc.double(2), 4"))]);
    commit(
        "Green before",
        &[("calc.py", &format!("{double}\n")), ("test_one.py", &test_of("calc.double(1), 2"))],
    );
    commit("Red after", &[("calc.py", double), ("test_never.py", &test_of("calc.double(1), 3"))]);
    commit(
        "Add half",
        &[("calc.py", &format!("{double}{half}")), ("test_half.py", &test_of("calc.half(8), 4"))],
    );
    from_history()
        .expect(0)
        .says("2 tasks")
        .says("green-before: no test is red")
        .says("red-after: rejected");
    from_history().expect(2).says("not empty");

    project.call(&["bench", "../made/suite.toml", "--out", "../out", "--jobs", "2"]).expect(0);
    let results = project.results("out");
    assert_eq!(column(&results, "agent"), ["upstream", "idle", "upstream", "idle"]);
    assert_eq!(column(&results, "verdict"), ["accepted", "rejected", "accepted", "rejected"]);
    assert!(column(&results, "task")[0].ends_with("-add-half"));
    assert_eq!(project.status(), "");
}

#[test]
fn a_test_inside_the_source_is_split_from_its_fix() {
    let library = |body: &str, tests: &str| {
        format!(
            "pub fn double(x: u8) -> u8 {{\n    {body}\n}}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn zero() {{\n        assert_eq!(super::double(0), 0);\n    }}\n{tests}}}\n"
        )
    };
    let project = Project::with(&[
        (
            "Cargo.toml",
            "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
        ),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", &library("x", "")),
    ]);
    let two = "\n    #[test]\n    fn two() {\n        assert_eq!(super::double(2), 4);\n    }\n";
    project.commit(&[("src/lib.rs", &library("x * 2", two))]);
    project
        .call(&["bench", "from-history", "--out", "../made"])
        .expect(0)
        .says("1 test red before");
    let given = project.sh("cat ../made/tests/*/src/lib.rs");
    assert!(given.contains("fn two") && !given.contains("x * 2"), "{given}");
}
