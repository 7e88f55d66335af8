//! Being killed, and many runs at once. `scripts/stress` does both at scale.

use nix::sys::signal::Signal;

use crate::support::{Project, wait_until};

/// An argument to `sleep` that no other test uses, and whether a process has it.
fn marked(project: &Project) -> (String, impl Fn() -> bool) {
    let digits: String = project
        .scratch
        .path()
        .to_str()
        .unwrap()
        .bytes()
        .rev()
        .take(6)
        .map(|byte| byte.to_string())
        .collect();
    let seconds = format!("600.{digits}");
    let wanted = format!("sleep\0{seconds}\0");
    let processes = || std::fs::read_dir("/proc").unwrap().flatten();
    (seconds, move || {
        processes().any(|entry| {
            std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes())
        })
    })
}

#[test]
fn a_daemon_ends_with_its_agent() {
    let project = Project::quick();
    let (seconds, is_alive) = marked(&project);
    let started = project
        .start(&[], &format!("setsid sleep {seconds} & echo ready; cat; echo >> src/value"))
        .until("ready");
    wait_until("the daemon starts", &is_alive);
    started.finish().expect(0);
    assert!(!is_alive());
}

#[test]
fn killing_the_gate_ends_the_agent_and_the_next_run_clears_up() {
    let project = Project::quick();
    let (seconds, is_alive) = marked(&project);
    let started = project
        .start(&[], &format!("echo 2 > src/value; echo ready; sleep {seconds}; true"))
        .until("ready");
    wait_until("the agent sleeps", &is_alive);
    started.signal(Signal::SIGKILL);
    assert_eq!(started.finish().status, None);
    wait_until("the agent ends", || !is_alive());
    assert_eq!(project.sh("git status --porcelain; grep -F \"$PWD\" /proc/self/mountinfo || ls ../cache/invigil/work | wc -l"), "1\n");
    project.call(&["list"]).says("interrupted");
    project.run(&[], "echo >> src/value").expect(0);
    assert_eq!(project.sh("ls -A ../cache/invigil/work"), "");
}

#[test]
fn an_apply_that_was_killed_is_finished_by_the_next_command() {
    let project = Project::quick();
    project.change("for n in 1 2 3 4; do echo old > src/$n; done");
    let run = project.run(&["--no-apply"], "for n in 1 2 3 4; do echo new > src/$n; done");
    // The first rename is that of the note which says that an apply is under way.
    let kill = "-e inject=rename,renameat,renameat2:signal=KILL:when=4";
    project.try_sh(&format!("strace -o /dev/null {kill} $INVIGIL apply {}", run.expect(0).id()));
    assert_eq!(project.sh("cat src/[1-4] | xargs"), "new new old old\n");
    project.call(&["list"]).says("finished applying");
    assert_eq!(
        project.sh("cat src/[1-4] | xargs; git status --porcelain | grep -vc '^ M' || true"),
        "new new new new\n0\n"
    );
}

#[test]
fn of_simultaneous_patches_to_one_file_only_one_is_applied() {
    let project = Project::quick();
    let start = |number: usize| {
        let value = if number < 6 { format!("1-{number}") } else { "broken".into() };
        project
            .start(&["--base", "HEAD"], &format!("echo {value} > src/value; echo ready; cat"))
            .until("ready")
    };
    let mut runs: Vec<_> = (0..8).map(start).collect();
    runs.iter_mut().for_each(|run| drop(run.child.stdin.take()));
    let statuses: Vec<i32> = runs.into_iter().map(|run| run.finish().status.unwrap()).collect();
    let winner = statuses.iter().position(|status| *status == 0).unwrap();
    let expected: Vec<i32> = (0..8)
        .map(|number| {
            if number >= 6 {
                1
            } else if number == winner {
                0
            } else {
                4
            }
        })
        .collect();
    assert_eq!((statuses, project.read("src/value")), (expected, format!("1-{winner}\n")));
}
