//! Bad input: exit 2 with the cause and the remedy, no agent, and an untouched checkout.

use crate::support::{BREAK, Project, Run};

#[track_caller]
fn refused(project: &Project, flags: &[&str]) -> Run {
    let files = || project.sh("find . -type f -not -path './.venv/*' -exec cksum {} + | sort");
    let before = files();
    let run = project.run(flags, "echo agent-ran");
    run.expect(2).never_says("agent-ran").never_says("panicked");
    assert_eq!(run.report["verdict"], "not-judged");
    assert_eq!(files(), before);
    run
}

#[test]
fn outside_a_repository_or_without_commits() {
    let project = Project::folder();
    refused(&project, &[]).says("not in a git repository").says("git init");
    project.sh("git init -q");
    refused(&project, &[]).says("no commits").says("git commit");
}

#[test]
fn a_dirty_checkout_is_listed() {
    let project = Project::quick();
    project.sh("echo 1 >> src/value; echo > src/new; mkdir __pycache__; echo > __pycache__/x.pyc");
    refused(&project, &[])
        .because("dirty-checkout")
        .says("src/value")
        .says("src/new")
        .says("--base")
        .never_says("x.pyc");
}

#[test]
fn a_red_baseline_names_its_tests() {
    let project = Project::python();
    project.change(BREAK);
    refused(&project, &[]).because("baseline-red").says("test_price_is_capped").says("--mode fix");
}

#[test]
fn no_tests_is_no_baseline() {
    refused(&Project::with(&[("src/a.py", "")]), &[]).because("no-tests").says("[[suite]]");
    let project = Project::python();
    project.commit(&[("tests/test_price.py", "")]);
    refused(&project, &[]).because("no-tests");
}

#[test]
fn a_missing_test_runner_is_named() {
    let project = Project::python();
    project.sh("rm -r .venv/lib/*/site-packages/*pytest*");
    refused(&project, &[]).because("baseline-unusable").says("No module named pytest");
}

#[test]
fn a_missing_agent_is_named_before_the_baseline() {
    Project::quick()
        .call(&["run", "--", "no-such-agent"])
        .expect(2)
        .says("no-such-agent")
        .says("PATH")
        .never_says("baseline");
}

#[test]
fn a_broken_policy_shows_its_line() {
    let project = Project::quick();
    let policies = [
        ("[paths]\nsorce = []\n", "invigil.toml:2: unknown key `sorce`"),
        ("\n[[suite]]\ncommand = [\"true\"]\nrunner = \"pytset\"\n", "did you mean `pytest`"),
        ("[[suite]]\ncommand = [\"true\"]\ndir = \"nowhere\"\n", "invigil.toml:1"),
        ("[[suite]]\ncommand = []\n", "is empty"),
        ("[paths]\nheld_out = [\"tests/hidden\"]\n", "matches no file"),
        ("[paths]\nborrow = [\".env\"]\n", "dotenv"),
        ("[paths]\nborrow = [\"/etc\"]\n", "--read"),
        ("mode = \n", "invigil.toml:1"),
    ];
    for (policy, said) in policies {
        project.commit(&[("invigil.toml", policy)]);
        refused(&project, &[]).because("bad-policy").says(said);
    }
}

#[test]
fn a_bad_option_is_named_and_the_old_report_replaced() {
    let project = Project::quick();
    let options: [(&[&str], &str); 7] = [
        (&["--base", "nowhere"], "git fetch"),
        (&["--read", "/no/such/path"], "does not exist"),
        (&["--env", "UNSET_NAME"], "is not set"),
        (&["--must-pass", "x"], "--mode fix"),
        (&["--branch", "a..b"], "not a valid branch name"),
        (&["--agent-timeout", "5"], "90s"),
        (&["--no-such-option"], "--no-such-option"),
    ];
    for (flags, said) in options {
        refused(&project, flags).says(said);
    }
    project.sh("echo '{\"verdict\": \"accepted\"}' > ../old.json");
    project.call(&["run", "--report", "../old.json", "--oops", "--", "true"]).expect(2);
    assert!(project.read("../old.json").contains("not-judged"));
}

#[test]
fn an_installed_copy_of_the_project_is_no_baseline() {
    let project = Project::python();
    project.sh(
        "site=$(echo .venv/lib/*/site-packages); rm $site/project.pth; cp -r src/postage $site",
    );
    refused(&project, &[]).because("source-not-loaded").says("pip install -e");
}
