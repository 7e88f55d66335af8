//! `list`, `show`, `approve`, `apply`, `clean`, and the files that they keep.

use crate::support::{BREAK, Project, WEAKEN};

const EDIT: &str = "echo new >> src/value";

#[test]
fn a_recorded_patch_is_applied_later_and_only_once() {
    let project = Project::quick();
    let run = project.run(&["--no-apply"], &format!("echo from-the-agent; {EDIT}"));
    run.expect(0).says(&format!("invigil apply {}", run.id()));
    assert_eq!(project.status(), "");
    project.call(&["list"]).says(run.id()).says("accepted");
    project.call(&["show", &run.id()[..4]]).says("+new").says("agent.log");
    project.sh("grep -q from-the-agent ../state/invigil/runs/*/logs/*agent.log");
    project.call(&["apply", run.id()]).expect(0);
    project.call(&["apply", run.id()]).expect(0).says("already applied");
    assert_eq!(project.read("src/value"), "1\nnew\n");
    project.call(&["show", "zzz"]).expect(2).says("invigil list");
}

#[test]
fn a_rejected_patch_can_be_neither_approved_nor_applied() {
    let project = Project::quick();
    let run = project.run(&[], "echo 2 > src/value");
    project.call(&["approve", run.expect(1).id()]).expect(2);
    project.call(&["apply", run.id()]).expect(1);
    assert_eq!(project.status(), "");
}

#[test]
fn a_changed_test_is_shown_beside_its_old_form_and_applied_once_approved() {
    let project = Project::python();
    let run = project.run(&["--mode", "feature"], &format!("{BREAK}; {WEAKEN}"));
    let id = run.expect(3).because("tests-changed").id();
    let shown = project.call(&["show", id]);
    shown
        .says("old test, old code: passed")
        .says("old test, new code: failed")
        .says("new test, new code: passed");
    assert!(
        shown.stdout.lines().any(|line| line.contains("== 5000 │ +") && line.ends_with("== 23400")),
        "{}",
        shown.stdout
    );

    project.call(&["apply", id]).expect(3);
    project.call(&["approve", id]).expect(0);
    project.call(&["show", id]).says("Test <test@example.com>").says("needs-review:");
    project.call(&["apply", id]).expect(0);
    assert_eq!(project.status().lines().count(), 2);
}

#[test]
fn a_stored_patch_that_was_altered_is_not_applied() {
    let project = Project::quick();
    let run = project.run(&["--no-apply"], EDIT);
    project.sh("sed -i s/new/bad/ ../state/invigil/runs/*/blobs/*");
    project.call(&["apply", run.id()]).expect(2).says("not the one that was judged");
    assert_eq!(project.status(), "");
}

#[test]
fn a_record_in_a_newer_format_is_refused_and_kept() {
    let project = Project::quick();
    let run = project.run(&["--no-apply"], EDIT);
    project.sh("sed -i 's/^  \"schema\": 1/  \"schema\": 2/' ../state/invigil/runs/*/report.json");
    project.call(&["clean"]).expect(0);
    project.call(&["show", run.id()]).expect(2).says("Upgrade invigil");
}

#[test]
fn clean_takes_this_repositorys_finished_runs() {
    let project = Project::quick();
    let own = project.run(&["--no-apply"], EDIT);
    project.sh(&format!("git clone -q . ../other; cd ../other; $INVIGIL run -- sh -c '{EDIT}'"));
    let running =
        project.start(&["--no-apply"], &format!("echo ready; cat; {EDIT}")).until("ready");
    project.call(&["clean", "--older-than", "1h"]).says("Removed 0 runs");
    project.call(&["clean"]).says("Removed 1 run ");
    project.call(&["list", "--all"]).says("/other").says("running").never_says(own.id());
    running.finish().expect(0);
    project.call(&["clean", "--all"]).says("Removed 2 runs");
}

#[test]
fn the_oldest_records_go_when_the_store_is_full() {
    let project = Project::quick();
    project.write(
        "../home/.config/invigil/config.toml",
        "[records]\nmax_runs = 3\nmax_size = \"1M\"\n",
    );
    let waiting = project.run(&["--no-apply"], EDIT);
    let ids: Vec<String> = (0..4).map(|_| project.run(&[], "false").id().into()).collect();
    project.call(&["list"]).never_says(&ids[0]).says(&ids[1]).says(&ids[3]);
    let large = project.run(&[], "head -c 2000000 /dev/zero");
    project.call(&["list"]).says(large.id());
    project.run(&[], "false");
    project.call(&["list"]).never_says(large.id());

    // The oldest of all was kept for its patch, and goes like any other once that is applied.
    project.call(&["apply", waiting.id()]).expect(0);
    for _ in 0..3 {
        project.check(&[]).expect(0);
    }
    project.call(&["list"]).never_says(waiting.id());
}

#[test]
fn patches_that_wait_are_kept_beyond_the_limit_and_the_user_is_told() {
    let project = Project::quick();
    project.write("../home/.config/invigil/config.toml", "[records]\nmax_runs = 1\n");
    let first = project.run(&["--mode=auto"], "echo requests > requirements.txt");
    project.run(&["--no-apply"], EDIT).never_says("kept beyond");
    project.run(&["--no-apply"], EDIT).says("2 runs kept beyond the store's limits");
    project.call(&["approve", first.expect(3).id()]).expect(0);
    project.call(&["apply", first.id()]).expect(0);
    project.call(&["clean"]).says("2 runs had a patch that was never applied");
}

#[test]
fn an_untracked_file_that_many_runs_begin_from_is_stored_once() {
    let project = Project::quick();
    project.write("../home/.config/invigil/config.toml", "[records]\nmax_size = \"3M\"\n");
    let stored = || project.sh("du -sm ../state | cut -f1").trim().parse::<u32>().unwrap();
    let fill = "head -c 2200000 /dev/urandom > dump";
    project.sh(fill);
    let ids = [(); 4].map(|()| project.run(&["--dirty"], EDIT).expect(0).id().to_owned());
    assert_eq!(stored(), 3);
    project.check(&["--run", &ids[0]]).expect(0);

    // What is shared still counts, and goes with the last record that needs it.
    project.sh("$INVIGIL clean");
    assert_eq!(stored(), 1);
    for _ in 0..2 {
        project.sh(fill);
        project.run(&["--dirty"], EDIT).expect(0);
    }
    assert_eq!(stored(), 3);
}

#[test]
fn a_benchmark_pushes_out_none_of_the_users_records() {
    let project = Project::quick();
    project.write("../home/.config/invigil/config.toml", "[records]\nmax_runs = 2\n");
    let own = project.run(&["--no-apply"], EDIT);
    let suite = "repeats = 4\n[[task]]\nname = 't'\nrepo = 'repo'\nprompt = 'p'\n[[agent]]\nname = 'a'\ncommand = ['true']\n";
    project.write("../suite.toml", suite);
    project.call(&["bench", "../suite.toml", "--out", "../out"]).expect(0);
    assert_eq!(project.call(&["list"]).says(own.id()).stdout.lines().count(), 3);
}

#[test]
fn every_reason_code_is_documented() {
    let source = include_str!("../../src/judge/reason.rs");
    let variants = source.split_once("pub enum Code {").unwrap().1.split_once('}').unwrap().0;
    let names: Vec<&str> =
        variants.lines().filter_map(|line| line.trim().strip_suffix(',')).collect();
    assert!(names.len() > 30);
    for name in names {
        let code: String = name
            .chars()
            .flat_map(|c| {
                c.is_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()])
            })
            .collect();
        assert!(
            include_str!("../../docs/reasons.md").contains(&format!("`{}`", &code[1..])),
            "{name}"
        );
    }
}
