//! A benchmark in parts: interrupted and resumed, or sharded and merged.

use std::fs;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::bench::{BAD, GOOD, agent, column, task};
use crate::support::{Project, wait_until};

/// Three tasks, the second of which lasts until `flags/go` exists.
fn stalling() -> Project {
    let project = Project::quick();
    fs::create_dir(project.outside("flags")).unwrap();
    let wait = "while [ $0 = two ] && [ ! -e ../flags/go ]; do echo waiting; sleep 0.1; done";
    let agent = agent("a", &format!("{wait}; {GOOD}"), "read = ['flags']");
    project.suite(&[&task("one", ""), &task("two", ""), &task("three", ""), &agent]);
    project
}

fn log(project: &Project) -> String {
    fs::read_to_string(project.outside("out/runs/two/a/1/output.log")).unwrap_or_default()
}

fn start_until_stalled(project: &Project) -> Child {
    let mut command = project.invigil();
    command.args(["bench", "../suite.toml", "--out", "../out"]).stderr(Stdio::null());
    let child = command.spawn().unwrap();
    wait_until("the second task is under way", || log(project).contains("waiting"));
    child
}

#[test]
fn a_stopped_benchmark_leaves_no_agent_and_resumes_where_it_was() {
    for (signal, status) in [(Signal::SIGINT, Some(130)), (Signal::SIGKILL, None)] {
        let project = stalling();
        let mut child = start_until_stalled(&project);
        project.bench("out", &[]).expect(2).says("another benchmark is writing");
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), status);
        wait_until("the run has ended too", || log(&project).contains("interrupted by SIGTERM"));
        let first = project.results("out");
        assert_eq!(column(&first, "task"), ["one"]);

        project.write("../flags/go", "");
        project.commit(&[("src/other", "HEAD moves on\n")]);
        project
            .bench("out", &[])
            .expect(0)
            .says("1 of 3 runs already finished")
            .says("HEAD has moved");
        let all = project.results("out");
        assert_eq!(column(&all, "verdict"), ["accepted"; 3]);
        assert_eq!(all[0], first[0]);
        assert_eq!(all[2]["commit"], first[0]["commit"]);
    }
}

#[test]
fn a_run_that_ended_just_before_a_crash_is_not_repeated() {
    let project = Project::quick();
    project.suite(&[&task("t", ""), &agent("a", GOOD, "")]);
    project.bench("out", &[]).expect(0);
    let before = project.results("out");
    let digests = ["task_digest", "agent_digest"].map(|field| column(&before, field).concat());
    project.sh(&format!(
        "cd ../out; : > results.jsonl; cd runs/t/a/1; rm result.json; mv report.json report-{}-0.json",
        digests.join("-")
    ));
    project.bench("out", &[]).expect(0).says("1 of 1 run already finished");
    assert_eq!(project.results("out"), before);
}

#[test]
fn a_suite_may_grow_but_results_never_pass_for_an_edited_entry() {
    let project = Project::quick();
    let (t, a) = (task("t", ""), agent("a", GOOD, ""));
    project.suite(&[&t, &a]);
    project.bench("out", &[]).expect(0);
    project.suite(&[&t, &a, &agent("b", BAD, "")]);
    project.bench("out", &[]).expect(0).says("1 of 2 runs already finished");
    let grown = project.results("out");

    project.suite(&[&t, &agent("a", BAD, "")]);
    project.bench("out", &[]).expect(2).says("suite.toml:8: this agent");
    project.suite(&[&t.replace("Do it", "Do more"), &a]);
    project.bench("out", &[]).expect(2).says("suite.toml:2: this task");
    assert_eq!(project.results("out"), grown);
}

#[test]
fn merged_shards_equal_the_whole_and_gaps_and_duplicates_are_refused() {
    let project = Project::quick();
    let tables =
        [task("t", ""), task("u", ""), agent("good", GOOD, ""), agent("bad", BAD, "")].concat();
    project.suite(&[&tables]);
    project.bench("whole", &["--jobs", "2"]).expect(0);
    for number in ["1", "2", "3"] {
        project
            .bench(number, &["--shard", &format!("{number}/3")])
            .expect(0)
            .says("of 4 runs are here");
    }
    project.bench("0", &["--shard", "0/3"]).expect(2).says("from 1 to N");
    project.suite(&[&tables.replace("Do it", "Do more")]);
    project.bench("other", &["--shard", "3/3"]).expect(0);

    let merge = |folders: &str| {
        project.try_sh(&format!("cd ..; $INVIGIL bench merge {folders} --out merged"))
    };
    merge("1 3").expect(2).says("1 missing run").says("of shard 2/3");
    merge("1 2 2 3").expect(2).says("1 duplicate run");
    merge("1 2 other").expect(2).says("differ in the task t");
    merge("1 2 repo").expect(2).says("holds no benchmark");
    assert!(!project.outside("merged").exists());
    merge("3 1 2").expect(0).never_says("runs are here");
    merge("1 2 3").expect(0);
    merge("whole").expect(2).says("already holds other results");

    let (whole, merged) = (project.results("whole"), project.results("merged"));
    for field in ["task", "agent", "repeat", "verdict", "attempts", "usage", "patch_hash", "commit"]
    {
        assert_eq!(column(&merged, field), column(&whole, field), "{field}");
    }
    assert_eq!(merged.len(), 4);
    assert!(project.read("../merged/report.html").contains("+1.0"));
}
