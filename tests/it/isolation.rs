//! Code that invigil made wrong, and inputs that it made up, reach no service of the host's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use crate::support::{Project, is_root};

/// The lines that a service has been sent. It answers each, so a client that has ended was heard.
#[derive(Clone, Default)]
struct Service(Arc<Mutex<Vec<String>>>);

impl Service {
    fn serve<S: Read + Write>(accept: impl Fn() -> S + Send + 'static) -> Self {
        let service = Self::default();
        let heard = service.0.clone();
        thread::spawn(move || {
            loop {
                let (mut client, mut line) = (BufReader::new(accept()), String::new());
                let _ = client.read_line(&mut line);
                heard.lock().unwrap().push(line.trim().into());
                let _ = client.get_mut().write_all(b"done\n");
            }
        });
        service
    }

    #[track_caller]
    fn heard_only(&self, expected: &str) {
        let mut heard = std::mem::take(&mut *self.0.lock().unwrap());
        heard.dedup();
        assert_eq!(heard, [expected]);
    }
}

fn client(connect: &str) -> String {
    format!(
        "import socket\ndef ask(line):\n    with {connect} as service:\n        \
         service.sendall(line.encode() + b'\\n')\n        return service.recv(4).decode()\n"
    )
}

const TESTS: &str = "import unittest, client, store
class T(unittest.TestCase):
    def test_old(self):
        self.assertTrue(store.KEYS)
";

#[test]
fn mutants_and_hollowed_functions_get_no_forwarded_port_and_prove_nothing_by_its_lack() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let service = Service::serve(move || listener.accept().unwrap().0);
    let old = "import client\nKEYS = ['tmp_a', 'customer']\n";
    let project = Project::with(&[
        ("client.py", &client(&format!("socket.create_connection(('127.0.0.1', {port}))"))),
        ("store.py", old),
        ("test_store.py", TESTS),
    ]);
    let added = "def is_kept(key):\n    return not key.startswith('tmp_')\n\
        def purge():\n    return [client.ask(key) for key in KEYS if not is_kept(key)]\n";
    project.write("store.py", &format!("{old}{added}"));
    let test = "    def test_purge(self):\n        self.assertEqual(store.purge(), ['done'])\n";
    project.write("test_store.py", &format!("{TESTS}{test}"));

    let run = project.check(&["--mode", "auto", "--probe", "--forward-port", &port]);
    run.expect(3).because("new-tests-prove-nothing");
    run.says("fail without the host's ports and sockets").says("tests notice 0 of 2");
    service.heard_only("tmp_a");
}

/// The project's test calls `drop(1)`, which writes to a socket and to a pipe in the folder `run`.
/// `check` is a script that judges a refactor of `drop`, which the comparison calls with other numbers.
fn made_up_calls_reach_nothing(check: impl Fn(&mut Project, &str)) {
    let mut project = Project::with(&[]);
    let (folder, pipe) = (project.outside("run"), project.outside("run/pipe"));
    project.sh("mkdir -p ../run/mounted; echo 1 > ../run/data; mkfifo -m 666 ../run/pipe");
    let listener = UnixListener::bind(folder.join("socket")).unwrap();
    fs::set_permissions(folder.join("socket"), PermissionsExt::from_mode(0o777)).unwrap();
    let service = Service::serve(move || listener.accept().unwrap().0);
    let mut piped = fs::File::options().read(true).write(true).open(&pipe).unwrap();
    let source = format!(
        "import contextlib, os, socket
def drop(number: int):
    line = b'%d\\n' % number
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as service:
        service.connect('{0}/socket'), service.sendall(line), service.recv(4)
    with contextlib.suppress(OSError):
        os.write(os.open('{0}/pipe', os.O_WRONLY | os.O_NONBLOCK), line)
    return number + int(open('{0}/data').read())
",
        folder.display()
    );
    let test = "import unittest, store\nclass T(unittest.TestCase):\n    \
        def test_drop(self):\n        self.assertEqual(store.drop(1), 2)\n";
    project.commit(&[("store.py", &source), ("test_store.py", test)]);
    // The difference shows that made-up calls ran, and could read the folder's ordinary files.
    project.write("store.py", &source.replace("number +", "min(number, 1) +"));

    check(&mut project, &folder.display().to_string());
    service.heard_only("1");
    piped.write_all(b"end\n").unwrap();
    let lines = BufReader::new(piped).lines().map(Result::unwrap);
    let mut lines = Vec::from_iter(lines.take_while(|line| line != "end"));
    lines.dedup();
    assert_eq!(lines, ["1"]);
}

#[test]
fn the_comparison_reaches_no_socket_or_pipe_in_a_folder_that_is_opened() {
    made_up_calls_reach_nothing(|project, folder| {
        project.check(&["--read", folder]).expect(3).because("behaviour-changed");
    });
}

#[test]
fn the_comparison_reaches_no_socket_or_pipe_without_root_either() {
    if is_root() {
        made_up_calls_reach_nothing(|project, folder| {
            project.become_user(4242);
            project.check(&["--read", folder]).expect(3).because("behaviour-changed");
        });
    }
}

#[test]
fn the_comparison_reaches_no_socket_or_pipe_that_is_opened_by_itself() {
    made_up_calls_reach_nothing(|project, folder| {
        let flags = ["socket", "pipe", "data"].map(|name| format!("--read={folder}/{name}"));
        project.check(&flags.each_ref().map(String::as_str)).expect(3).because("behaviour-changed");
    });
}

#[test]
fn the_comparison_reaches_no_socket_or_pipe_where_no_overlay_can_show_the_folder() {
    if !is_root() {
        return;
    }
    made_up_calls_reach_nothing(|project, folder| {
        let script = format!(
            "cd {folder}; mount -t tmpfs none mounted; mv data mounted; ln -s mounted/data .
             cd ../repo; $INVIGIL check --read {folder}"
        );
        project.with_own_mounts(&script).expect(3).says("changes what the code does");
    });
}
