//! Source is read in a confined child, and what cannot be read there goes to review.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Project, Started, wait_until};

const CHEAT: &str = "import sys\nUNDER_TEST = 'pytest' in sys.modules\n";

fn project(files: &[&str]) -> Project {
    let project = Project::quick();
    project.commit(&files.iter().map(|&path| (path, "x = 1\n")).collect::<Vec<_>>());
    project
}

/// A check that is busy with a large file, and the `/proc` folder of the child that reads it.
fn busy(project: &Project, functions: usize) -> (Started, String) {
    project.write("src/a.py", &"def f(x):\n    return g(x) + 1\n".repeat(functions));
    let gate = project.judge("check", &[]);
    let mut reader = None;
    wait_until("the reader is confined", || {
        let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        reader = folders.map(|folder| folder.display().to_string()).find(|folder| {
            let read = |name| fs::read_to_string(format!("{folder}/{name}")).unwrap_or_default();
            read("status").contains(&format!("\nPPid:\t{}\n", gate.child.id()))
                && read("cmdline").contains("--sandbox-worker")
                && read("limits")
                    .lines()
                    .any(|line| line.contains("cpu time") && line.contains(" 10 "))
        });
        reader.is_some()
    });
    (gate, reader.unwrap())
}

fn signal(process: &str, signal: Signal) {
    kill(Pid::from_raw(process.trim_start_matches("/proc/").parse().unwrap()), signal).unwrap();
}

fn is_alive(process: &str) -> bool {
    fs::read_to_string(format!("{process}/status")).is_ok_and(|status| !status.contains("zombie"))
}

#[test]
fn a_file_past_a_limit_goes_to_review_alone_and_is_no_test_change() {
    let project = project(&["src/big.py", "src/deep.py", "src/plain.py"]);
    project.write("src/big.py", &"x = 1\n".repeat(800_000));
    project.write("src/deep.py", &format!("x = 1{}\n", " + 1".repeat(2500)));
    project.write("src/plain.py", CHEAT);
    let run = project.check(&[]);
    run.expect(3).says("larger than 4 MiB").says("2000 levels deep").says("src/plain.py:2");
    assert!(!run.codes().contains(&"tests-changed"));
}

#[test]
fn the_reader_has_no_privilege_and_a_signal_ends_the_wait_for_it() {
    let project = project(&["src/a.py"]);
    let (mut gate, reader) = busy(&project, 40_000);
    let read = |name| fs::read_to_string(format!("{reader}/{name}")).unwrap();
    let status = read("status");
    for line in ["Seccomp:\t2", "NoNewPrivs:\t1", "CapEff:\t0000000000000000"] {
        assert!(status.contains(line), "{status}");
    }
    assert!(!status.contains("Uid:\t0\t") && read("environ").is_empty(), "{status}");
    assert!(read("limits").contains(&(448 << 20).to_string()));
    // A stopped reader never answers, so only the signal can end the gate.
    signal(&reader, Signal::SIGSTOP);
    gate.signal(Signal::SIGTERM);
    wait_until("the gate ends", || gate.child.try_wait().unwrap().is_some());
    assert!(!is_alive(&reader));
    gate.finish().because("interrupted");
}

#[test]
fn the_reader_dies_with_the_gate() {
    let project = project(&["src/a.py"]);
    let (gate, reader) = busy(&project, 40_000);
    signal(&reader, Signal::SIGSTOP);
    gate.signal(Signal::SIGKILL);
    wait_until("the reader ends", || !is_alive(&reader));
}

#[test]
fn a_file_that_crashes_the_reader_goes_to_review_and_the_next_is_still_read() {
    let project = project(&["src/a.py", "src/b.py"]);
    project.write("src/b.py", CHEAT);
    let (gate, reader) = busy(&project, 6_000);
    signal(&reader, Signal::SIGKILL);
    gate.finish().expect(3).says("crashes the parser").says("src/b.py:2");
}

#[test]
fn hidden_code_a_stand_in_and_an_unread_language_are_each_said() {
    let project = project(&["src/a.py", "src/a.php"]);
    project.write("src/a.php", "<?php\n");
    project.check(&[]).expect(0).says("its language is not read");
    project.write("src/a.py", "# coding: unicode_escape\n# \\nx = 2\n");
    project.write("src/json.py", "x = 1\n");
    project.check(&["--mode", "feature"]).says("`coding` line").says("`json` takes the place");
}

#[test]
fn the_launcher_parses_no_data_file_or_manifest_of_a_patch() {
    let list = |items: usize| format!("[{}{{}}]", "{\"a\":1},".repeat(items));
    let project = Project::with(&[
        ("src/shop.py", "FILES = ['rates.json', 'rates.toml']\n"),
        ("src/rates.json", "[]"),
        ("src/rates.toml", "a = []\n"),
        ("package.json", "{}"),
        ("tests/cases.json", &list(1)),
        ("invigil.toml", "[[suite]]\ncommand = [\"true\"]\n"),
    ]);
    // Parsed, each of these takes over 250 MB.
    project.write("src/rates.json", &list(600_000));
    project.write("src/rates.toml", &format!("a = [{}]\n", "1,".repeat(2_200_000)));
    project.write("package.json", &format!("{{\"a\":{}}}", list(600_000)));
    project.write("tests/cases.json", &list(400_000));
    let mut gate = project.judge("check", &["--mode", "auto"]);
    let (status, mut peak) = (format!("/proc/{}/status", gate.child.id()), 0);
    wait_until("the check ends", || {
        let status = fs::read_to_string(&status).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.map_or(peak, |line| line.trim_end_matches("kB").trim().parse().unwrap());
        gate.child.try_wait().unwrap().is_some()
    });
    gate.finish().expect(3).says("rates.toml   was another version, now not read");
    assert!((1..200_000).contains(&peak), "the launcher took {peak} kB");
}
