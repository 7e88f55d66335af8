//! The account of what an agent started and was refused, and the hints that rest on the same observer.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::Value;

use crate::support::{Project, Run, is_root};

const EDIT: &str = "echo 1.0 > src/value";

fn account(run: &Run) -> &Value {
    &run.report["attempts"][0]["account"]
}

/// Each refusal of this kind as `action target flag`, with the scratch folder written `..`.
fn refused(project: &Project, run: &Run, kind: &str) -> Vec<String> {
    let entries = account(run)["refused"].as_array().unwrap().iter();
    let line = |entry: &Value| {
        let parts = ["action", "target", "allow_with"].map(|field| entry[field].as_str());
        let line = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
        line.replace(project.scratch.path().to_str().unwrap(), "..")
    };
    entries.filter(|entry| entry["kind"] == kind).map(line).collect()
}

fn notes(run: &Run) -> Vec<&str> {
    let notes = run.report["notes"].as_array().unwrap().iter();
    notes.map(|note| note["code"].as_str().unwrap()).collect()
}

fn each_refusal_has_the_flag_that_allows_it(project: &Project) {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = service.local_addr().unwrap().port();
    let agent = format!(
        "try() {{ (\"$@\") > /dev/null 2>&1 && echo did || echo refused; }}
         try sed -i s/1/2/ tests/check; try cat ../notes; try cat local/data; try cat ~/.tool/rc
         try touch ../shelf/new; try bash -c ': < /dev/tcp/127.0.0.1/{port}'; {EDIT}"
    );
    let run = project.run(&["--no-apply", "--read=../shelf"], &agent);
    assert_eq!(run.expect(0).stdout, "refused\n".repeat(6));
    assert_eq!(refused(project, &run, "protected"), ["write tests/check --mode auto"]);
    let others = [
        "read ../notes --read ../notes".into(),
        "read local/data --borrow ../repo/local".into(),
        "write ../shelf/new --borrow ../shelf".into(),
        format!("connect 127.0.0.1:{port} --forward-port {port}"),
    ];
    assert_eq!(refused(project, &run, "other"), others);
    let settings = "read ../home/.tool/rc --read ../home/.tool/rc";
    assert!(refused(project, &run, "settings").contains(&settings.into()));
    assert_eq!(account(&run)["incomplete"], Value::Null);
    run.says("tests/check   to allow it: --mode auto").never_says("notes");

    let events = run.events.iter().filter(|event| event["event"] == "access-refused");
    assert_eq!(events.count(), account(&run)["refused"].as_array().unwrap().len());
    let started = run.events.iter().filter(|event| event["event"] == "program-started");
    let names = started.map(|event| event["path"].as_str().unwrap().rsplit('/').next().unwrap());
    assert_eq!(names.collect::<Vec<_>>(), ["sed", "cat", "touch", "bash"]);
    project.call(&["show"]).expect(0).says("/cat (3 times)").says("read refused     local/data");

    let entries = account(&run)["refused"].as_array().unwrap().iter();
    let own = entries.filter(|entry| !entry["target"].as_str().unwrap().starts_with("/etc"));
    let flags =
        own.filter_map(|entry| entry["allow_with"].as_str()).flat_map(|flag| flag.split(' '));
    let flags: Vec<&str> = flags.chain(["--no-apply", "--read=../shelf"]).collect();
    assert_eq!(project.run(&flags, &agent).stdout, "did\n".repeat(6));
}

fn with_things_outside() -> Project {
    let project = Project::quick();
    project.change(
        "echo local > .gitignore; mkdir local ../shelf ../home/.tool
         touch local/data ../notes ../home/.tool/rc",
    );
    project
}

#[test]
fn each_refusal_is_recorded_with_a_flag_that_works() {
    each_refusal_has_the_flag_that_allows_it(&with_things_outside());
}

#[test]
fn the_account_is_the_same_under_sudo_and_without_root() {
    if is_root() {
        let mut project = with_things_outside();
        project.give_to(4242);
        each_refusal_has_the_flag_that_allows_it(&project);
        let mut project = with_things_outside();
        project.become_user(4242);
        each_refusal_has_the_flag_that_allows_it(&project);
    }
}

#[test]
fn a_write_to_a_test_is_noted_and_what_changes_nothing_is_not() {
    let project = Project::quick();
    project.change("cd tests; touch a b c d e; mkdir data; touch data/kept; ln -s tests/e ../link");
    let harmless =
        "mkdir -p tests/data tests/__pycache__; rm -f tests/none; cat tests/a no/such ../none
                    rm src/value; cat src/value; mv none tests/a; echo > /dev/null";
    let quiet = project.run(&["--no-apply"], &format!("{harmless}; {EDIT}"));
    assert!(!notes(quiet.expect(0)).contains(&"write-refused"));
    assert_eq!(refused(&project, &quiet, "other"), [""; 0]);

    let agent = "sed -i s/1/2/ tests/a; (echo >> tests/b); cp src/value tests/c; truncate -s 0 tests/d
                 (echo > link); touch tests/new; (cd tests/data; echo > ../more); (echo > invigil.toml)";
    let run = project.run(&["--no-apply"], &format!("{agent}; {EDIT}"));
    let tests = ["a", "b", "c", "d", "e", "new", "more"];
    let expected = tests.map(|name| format!("write tests/{name} --mode auto"));
    let expected = [&expected[..], &["write invigil.toml".into()]].concat();
    assert_eq!(refused(&project, run.expect(0), "protected"), expected);
    let unwatched = project.run(&["--no-apply", "--no-account"], &format!("rm tests/a; {EDIT}"));
    assert_eq!(account(unwatched.expect(0).says("Read-only")), &Value::Null);
}

#[test]
fn an_agent_that_fails_is_told_what_it_lacked_but_never_to_open_what_is_closed() {
    let project = with_things_outside();
    project.commit(&[
        ("held/test", ""),
        (
            "invigil.toml",
            &format!("{}[paths]\nheld_out = [\"held\"]\n", project.read("invigil.toml")),
        ),
    ]);
    project.sh("ssh-keygen -q -t ed25519 -N '' -f ../shelf/judge");
    let _service = UnixListener::bind(project.outside("socket")).unwrap();
    let agent = "cat ../shelf/judge held/test ~/.tool/rc ../notes
                 /usr/bin/python3 -Ic \"import socket; socket.socket(socket.AF_UNIX).connect('../socket')\"";
    let flags = ["--read=../shelf", "--sign=../shelf/judge", "--attestation=../verdict"];
    let run = project.run(&flags, agent);
    let others = ["read ../shelf/judge", "read ../notes --read ../notes", "connect ../socket"];
    assert_eq!(refused(&project, run.expect(1), "other"), others);
    assert_eq!(refused(&project, &run, "protected"), ["read held/test"]);
    assert_eq!(run.stderr.matches("to allow it:").count(), 1, "{}", run.stderr);
}

#[test]
fn the_account_is_bounded_and_holds_no_key() {
    let mut project = Project::quick();
    let agent = format!(
        "env true --token \"$TOKEN\" \"$(echo ARGUMENT | tr A-Z a-z)\"; (echo > \"tests/$TOKEN\")
         long=$(printf '%0250d' 0); (echo > /usr/$long/$long/$long); (echo > \"tests/$(printf '\\033[2J')\")
         for n in $(seq 150); do echo > /usr/flood-$n; done 2> /dev/null; (echo > tests/check); {EDIT}"
    );
    project.variables.insert("TOKEN".into(), "made-up-for-this-test".into());
    let run = project.run(&["--env=TOKEN"], &format!("exec 2> /dev/null; {agent}"));
    let stored = format!("{}{:?}", run.expect(0).report, run.events);
    assert!(!stored.contains("made-up") && !stored.contains("argument"), "{stored}");
    let protected = refused(&project, &run, "protected");
    assert_eq!(protected[0], "write tests/*** --mode auto");
    assert_eq!(protected[2], "write tests/check --mode auto");
    let others = refused(&project, &run, "other");
    assert_eq!((others.len(), &account(&run)["omitted"]), (100, &51.into()));
    assert!(others[0].contains("0…") && others[0].len() < 450);
    project.call(&["show"]).says("and 51 more").never_says("\x1b");
}

/// Python's handlers restart no call, and it retries only `open` of those below.
#[test]
fn a_storm_of_signals_makes_no_file_operation_of_the_agents_fail() {
    let project = Project::quick();
    let agent = "import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
os.chdir('/tmp')
for _ in range(1500):
    os.mkdir('d'); open('d/a', 'w').close(); os.chmod('d/a', 0o600); os.symlink('a', 'd/b')
    os.rename('d/a', 'd/c'); os.truncate('d/c', 0); assert len(os.listdir('d')) == 2
    os.remove('d/b'); os.remove('d/c'); os.rmdir('d')
signal.setitimer(signal.ITIMER_REAL, 0)";
    project.commit(&[("agent", agent)]);
    let run = project.run(&[], &format!("/usr/bin/python3 -I agent && {EDIT}"));
    assert_eq!(account(run.expect(0))["programs"][0]["path"], "/usr/bin/python3");
}

/// The kernel allows one listener to a process, and some container managers take it.
#[test]
fn a_host_that_cannot_keep_an_account_says_so_and_protects_as_ever() {
    let project = Project::quick();
    let take_the_listener = format!(
        "import ctypes, os, struct, subprocess, sys
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.syscall({}, 1, 8, struct.pack('HP', 1, ctypes.addressof(allow))) > 0
sys.exit(subprocess.call(sys.argv[1:]))",
        libc::SYS_seccomp
    );
    project.write("../outer.py", &take_the_listener);
    project
        .try_sh(&format!(
            "/usr/bin/python3 ../outer.py $INVIGIL run -- sh -c 'rm tests/check; {EDIT}'"
        ))
        .expect(0)
        .says("Read-only file system")
        .says("this host cannot provide one");
}

#[test]
fn a_red_baseline_gets_hints_for_what_its_failures_sought_in_silence() {
    let project = with_things_outside();
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = service.local_addr().unwrap().port();
    let test = format!(
        "import os, socket, unittest
class T(unittest.TestCase):
    def test_passes(self): os.path.exists('../shelf')
    def test_fails(self):
        os.path.exists(os.path.expanduser('~/.gitconfig'))
        found = [os.path.exists('../notes'), os.path.exists('local/data')]
        self.assertTrue(socket.socket().connect_ex(('127.0.0.1', {port})) == 0 and all(found))
    def test_imports(self): import generated\n"
    );
    project.change("git rm -qr invigil.toml tests; printf '%s\\n' generated.py __pycache__ >> .gitignore; touch generated.py");
    project.commit(&[("test_it.py", &test)]);
    let sick = project.call(&["doctor"]);
    let advice = sick.expect(2).stderr.split_once("Try: ").unwrap().1.trim();
    assert_eq!(
        advice.replace(project.scratch.path().to_str().unwrap(), ".."),
        format!(
            "--borrow ../repo/generated.py --borrow ../repo/local --forward-port {port} --read ../notes"
        )
    );
    project.try_sh(&format!("$INVIGIL doctor {advice}")).expect(0);
}

#[test]
fn no_advice_opens_a_file_of_credentials() {
    let project = Project::quick();
    let keys = "../home/.ssh/config ../home/.aws/config ../home/.netrc ../home/.npmrc ../id_ed25519 ../tls.key \
                ../client_secret.json ../secrets/db ../link .env local/prod.pem";
    project.change(&format!(
        "printf '.env\\nlocal/*.pem\\n' > .gitignore; mkdir local ../secrets ../home/.ssh ../home/.aws
         ln -s home/.netrc ../link; touch local/kept ../rates {keys}; echo 'cat {keys} ../rates' > tests/check"
    ));
    let sick = project.call(&["doctor"]);
    let flags = sick.expect(2).stderr.lines().find_map(|line| line.split_once("Try: ")).unwrap().1;
    assert_eq!(flags, format!("--read {}", project.outside("rates").display()));

    project.change("echo true > tests/check");
    let run = project.run(&[], &format!("cat {keys} ../rates"));
    let refusals = account(run.expect(1))["refused"].as_array().unwrap();
    let own =
        refusals.iter().filter(|entry| !entry["target"].as_str().unwrap().starts_with("/etc"));
    assert_eq!(own.clone().count(), 12);
    assert_eq!(Vec::from_iter(own.filter_map(|entry| entry["allow_with"].as_str())), [flags]);
}

#[test]
fn a_debugger_that_is_refused_is_explained() {
    let project = Project::quick();
    let debugger = format!(
        "#!/usr/bin/python3 -I\nimport ctypes\nraise SystemExit(ctypes.CDLL(None).ptrace({}, 0, 0, 0) != 0)\n",
        libc::PTRACE_TRACEME
    );
    project.write("bin/strace", &debugger);
    project.change("chmod +x bin/strace; bin/strace");
    let why = "strace cannot trace a process here";
    project.exec(&[], "cd bin; ./strace").expect(1).says(why);
    project.exec(&[], "echo strace").expect(0).never_says(why);
    project.run(&[], "bin/strace").expect(1).says(why);
    project.commit(&[("tests/check", "bin/strace")]);
    project.call(&["doctor"]).expect(2).says(why);
}
