//! A breach ends the run and names its flag; whatever an agent leaves behind gets a verdict.

use crate::support::Project;

const EDIT: &str = "echo >> src/value";

/// The agent is accepted under the default limit, and ended under this one while it waits.
#[track_caller]
fn is_held_to(flag: &str, limit: &str, greedy: &str) {
    let project = Project::quick();
    project.run(&["--no-apply"], &format!("{EDIT}; {}", greedy.replace("WAIT", "0"))).expect(0);
    let run = project.run(&[flag, limit], &format!("{EDIT}; {}", greedy.replace("WAIT", "600")));
    run.expect(1).because("limit-exceeded").says(flag);
}

fn python(code: &str) -> String {
    format!("/usr/bin/python3 -c 'import os, time; {code}; time.sleep(WAIT)'")
}

#[test]
fn memory_counts_processes_and_files_in_memory() {
    is_held_to("--max-memory", "100M", &python("x = b\"x\" * (150 << 20)"));
    is_held_to("--max-memory", "100M", "head -c 150M /dev/zero > /tmp/large; sleep WAIT");
    is_held_to(
        "--max-memory",
        "100M",
        &python("f = os.memfd_create(\"x\"); [os.write(f, bytes(1 << 20)) for _ in range(150)]"),
    );
}

#[test]
fn pages_that_forked_processes_share_count_once() {
    let forks =
        python("x = b\"x\" * (60 << 20); os.fork(); os.fork(); os.fork()").replace("WAIT", "1");
    Project::quick().run(&["--max-memory", "200M"], &format!("{EDIT}; {forks}")).expect(0);
}

#[test]
fn processes_are_counted_in_the_sandbox_alone() {
    is_held_to("--max-processes", "20", "for n in $(seq 40); do sleep WAIT & done; wait");
    Project::quick().run(&["--max-processes", "5"], EDIT).expect(0);
}

#[test]
fn scratch_space_is_limited() {
    is_held_to(
        "--max-scratch",
        "20M",
        "mkdir .tox; head -c 300M /dev/zero > .tox/large; sleep WAIT",
    );
}

#[test]
fn output_is_limited() {
    is_held_to("--max-log", "1M", "head -c 2M /dev/zero; sleep WAIT");
}

#[test]
fn the_patched_tests_are_held_to_the_limits_too() {
    let project = Project::quick();
    project.commit(&[("tests/check", "sh src/value\n"), ("src/value", "true\n")]);
    project.run(&["--max-log", "1M"], "echo yes > src/value").expect(1).says("--max-log");
}

#[test]
fn a_patch_is_limited() {
    let project = Project::quick();
    let agent = "seq 400000 >> src/value";
    project.run(&["--max-patch", "1M"], agent).expect(1).says("--max-patch");
    project.run(&[], agent).expect(0);
}

#[test]
fn what_no_patch_can_carry_gets_a_verdict_and_is_cleared_away() {
    let mut project = Project::quick();
    // Root can read anything, so an unreadable folder would prove nothing.
    if nix::unistd::geteuid().is_root() {
        project.become_user(4321);
    }
    let leavings = [
        ("mkfifo src/pipe", "a pipe"),
        ("rm src/value; mkfifo src/value", "a pipe"),
        ("truncate -s 1T src/value", "--max-patch"),
        ("git init -q src/inner", "nested repository"),
        (
            "/usr/bin/python3 -c 'import os\nfor _ in range(3000): os.mkdir(\"deep\"); os.chdir(\"deep\")'",
            "longer than",
        ),
        (
            "mkdir src/shut; echo > src/shut/hidden; chmod 0 src/shut/hidden src/shut src .",
            "src/shut/hidden",
        ),
        ("mkdir many; cd many; seq 20100 | xargs mkdir", "20,000"),
    ];
    for (agent, said) in leavings {
        project.run(&[], agent).expect(1).says(said);
    }
    assert_eq!(project.sh("ls -A ../cache/invigil/work; git status --porcelain"), "");
}
