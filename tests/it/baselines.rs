//! A baseline is remembered for as long as nothing that could change it has changed.

use crate::support::{Project, Run};

const EDIT: &str = "echo new >> src/value";
const REMEMBERED: &str = "(remembered)";

fn run(project: &Project, flags: &[&str]) -> Run {
    project.run(&[&["--no-apply"], flags].concat(), EDIT)
}

#[test]
fn a_base_judged_before_is_not_tested_again() {
    let project = Project::quick();
    project
        .commit(&[("tests/check", "grep -q '^1' src/value && cat /proc/sys/kernel/random/uuid\n")]);
    let log = |run: &Run| project.sh(&format!("cat ../state/invigil/runs/{}/logs/01-*", run.id()));
    let (first, second) = (run(&project, &[]), run(&project, &["--env=FOR=the-agent"]));
    first.expect(0).never_says(REMEMBERED);
    second.expect(0).says(REMEMBERED);
    assert_eq!(log(&first), log(&second));
    project.run(&[], "echo 2 > src/value").expect(1).says(REMEMBERED).because("tests-failed");
}

#[test]
fn whatever_could_change_a_baseline_has_it_run_again() {
    let mut project = Project::quick();
    project.commit(&[(".gitignore", "node_modules\nyarn.lock\n")]);
    project.sh("mkdir -p node_modules/a ../data/b ../lent ../tool/bin ../tool/lib/node_modules/c
                echo 1 | tee node_modules/a/file ../data/b/file ../lent/file yarn.lock
                cp invigil.toml ../policy.toml");
    let path = format!("{}:{}", project.outside("tool/bin").display(), project.variables["PATH"]);
    project.variables.insert("PATH".into(), path);
    let mut flags =
        vec!["--read=../data", "--borrow=../lent", "--policy=../policy.toml", "--test-env=A=1"];
    run(&project, &flags).expect(0);
    let changes = |project: &Project, flags: &[&str], what: &str| {
        assert!(!run(project, flags).expect(0).stderr.contains(REMEMBERED), "{what}");
        assert!(run(project, flags).expect(0).stderr.contains(REMEMBERED), "{what}");
    };
    for script in [
        "git commit -q --allow-empty -m again",
        "cp -p node_modules/a/file ../old; echo 2 > node_modules/a/file; touch -r ../old node_modules/a/file",
        "echo 2 > yarn.lock",
        "echo 2 > ../data/b/file",
        "rm ../lent/file",
        "echo 'timeout = \"1m\"' >> ../policy.toml",
        "touch ../tool/bin/program",
        "touch ../tool/lib/node_modules/c/index.js",
        "echo '*.log' > .git/info/exclude",
        "git config core.eol lf",
    ] {
        project.sh(script);
        changes(&project, &flags, script);
    }
    for flag in ["--test-env=A=2", "--max-memory=1G"] {
        flags.push(flag);
        changes(&project, &flags, flag);
    }
    project.variables.insert("TZ".into(), "Asia/Tokyo".into());
    changes(&project, &flags, "TZ");
    project.call(&["doctor"]).expect(0).never_says(REMEMBERED);
    changes(&project, &flags, "doctor");
    project.sh("for file in ../cache/invigil/baselines/*/baseline.json; do echo '{' > $file; done");
    changes(&project, &flags, "damage");
}

#[test]
fn a_red_base_and_one_that_talks_to_the_host_are_always_tested() {
    let project = Project::quick();
    let service = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!("--forward-port={}", service.local_addr().unwrap().port());
    let _socket = std::os::unix::net::UnixListener::bind(project.outside("home/socket")).unwrap();
    for flag in [port.as_str(), "--read=../home"].repeat(2) {
        run(&project, &[flag]).expect(0).never_says(REMEMBERED);
    }
    project.commit(&[("tests/check", "grep -q new src/value\n")]);
    for _ in 0..2 {
        run(&project, &["--mode=fix"]).expect(3).never_says(REMEMBERED);
    }
}

#[test]
fn the_bases_build_is_remembered_and_no_agents_or_patchs() {
    let project = Project::quick();
    project.commit(&[
        ("Cargo.toml", ""),
        (
            "tests/check",
            "cat src/value >> target/built; cat /proc/sys/kernel/random/uuid >> target/built\n",
        ),
    ]);
    let agent = format!("cat target/built; echo agent >> target/built; {EDIT}");
    let built = |is_remembered| {
        let run = project.run(&["--no-apply"], &agent);
        assert_eq!(run.expect(0).stderr.contains(REMEMBERED), is_remembered);
        run.stdout
    };
    let first = built(false);
    assert_eq!(first.lines().count(), 2, "{first}");
    assert_eq!(built(true), first);
    project.sh("find ../cache/invigil/baselines -name built -exec sh -c 'echo other >> {}' ';'");
    assert!(!built(false).contains("other"));
}

#[test]
fn a_baseline_that_no_longer_holds_is_forgotten() {
    let project = Project::quick();
    // Deeper in a toolchain than a fingerprint looks.
    let file = project.outside("tool/lib/node_modules/a/b/c/d/file");
    project.write(file.to_str().unwrap(), "1\n");
    project.sh("mkdir ../tool/bin");
    project.commit(&[("tests/check", &format!("grep -q 1 {}\n", file.display()))]);
    let run = || {
        project.try_sh(&format!(
            "PATH=$PWD/../tool/bin:$PATH $INVIGIL run --no-apply -- sh -c '{EDIT}'"
        ))
    };
    run().expect(0);
    project.write(file.to_str().unwrap(), "2\n");
    run().expect(2).says(REMEMBERED).says("without the patch too");
    run().expect(2).says("the base is red");
}

#[test]
fn exec_cannot_write_to_a_cache_that_is_in_its_folder() {
    let mut project = Project::folder();
    project.variables.insert("XDG_CACHE_HOME".into(), project.root.display().to_string());
    project.exec(&["--in-place"], "touch mine && ! touch invigil/forged").expect(0);
}

#[test]
fn the_baselines_bytecode_serves_later_runs_but_never_for_an_edited_file() {
    // Python warns of this comparison only when it compiles the module.
    let tests = "import unittest\nimport fees, rates\n\n\nclass T(unittest.TestCase):\n    \
        def test(self):\n        self.assertEqual(fees.FEE + rates.RATE, 3)\n";
    let files = [
        (".gitignore", "__pycache__\n"),
        ("fees.py", "FEE = 1\n"),
        ("rates.py", "RATE = 2\nIS_ONE = RATE is 1\n"),
        ("test_fees.py", tests),
    ];
    for project in [Project::with(&files), Project::with(&files).enlarged()] {
        for (fee, baseline) in [("FEE = 4\n", "1 passed"), ("FEE = 5\n", "(remembered)")] {
            project.write("fees.py", fee);
            let run = project.check(&[]);
            run.expect(1).because("tests-failed").says(baseline);
            let compiled =
                format!("cd ../state/invigil/runs/{}/logs; grep -l SyntaxWarning *", run.id());
            assert_eq!(project.sh(&compiled).trim(), "01-baseline.log");
        }
    }
}
