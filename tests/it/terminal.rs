//! An agent at a terminal: it gets a private one, which behaves like the user's.

use rustix::process::Signal;

use crate::support::Project;
use crate::support::hosted::{ASK, EDIT, Hosted, message};
use crate::support::server::Server;
use crate::support::terminal::{PROMPT, Terminal};

/// A shell in a project that has `agent` on its PATH.
fn at_terminal(script: &str) -> (Hosted, Terminal) {
    let server = Server::replying(vec![message(50, 50)]);
    let hosted = Hosted::anthropic(&server).set("URL", &server.url());
    hosted.put("bin/agent", &format!("#!/bin/sh\n{script}\n"));
    let terminal = Terminal::open(&hosted.project.invigil());
    (hosted, terminal)
}

#[test]
fn keys_and_the_window_size_reach_the_agent() {
    let (_hosted, mut terminal) = at_terminal(
        "test -t 0 && test -t 1 && test -t 2 && stty size; read name; echo \"hello $name\"\n\
         trap 'stty size; exit 7' WINCH; echo waiting; while :; do sleep 0.05; done",
    );
    terminal.resize(30, 100);
    terminal.enter("$INVIGIL exec -- agent");
    terminal.expect("30 100\r\n");
    terminal.press("you\r");
    terminal.expect("hello you\r\nwaiting\r\n");
    terminal.resize(40, 120);
    terminal.expect("40 120\r\n");
    assert_eq!(terminal.status(), 7);
}

#[test]
fn ctrl_c_ends_a_run_and_keeps_its_patch() {
    let (hosted, mut terminal) = at_terminal(&format!("{EDIT}; echo ready; exec sleep 600"));
    terminal.enter("$INVIGIL run -- agent");
    terminal.expect("ready");
    terminal.press("\x03");
    assert_eq!(terminal.status(), 130);
    assert_eq!(hosted.project.status(), "");
    assert!(hosted.has_written("+1.0"));
}

#[test]
fn ctrl_c_is_the_agents_own_if_it_handles_it() {
    let (_hosted, mut terminal) = at_terminal(&format!(
        "trap \"{EDIT}; exit 0\" INT; echo ready; while :; do sleep 0.05; done"
    ));
    terminal.enter("$INVIGIL run -- agent");
    terminal.expect("ready");
    terminal.press("\x03");
    assert_eq!(terminal.status(), 0);
}

#[test]
fn ctrl_z_returns_to_the_shell_and_fg_resumes() {
    // The second stops itself, as a full-screen program does when it reads the key.
    for script in [
        "echo ready",
        "stty -isig -icanon; echo ready; head -c 1 > /dev/null; stty sane; kill -TSTP 0",
    ] {
        let (_hosted, mut terminal) =
            at_terminal(&format!("{script}; read word; echo \"got $word at $(stty size)\""));
        let before = terminal.settings();
        terminal.enter("$INVIGIL exec -- agent");
        terminal.expect("ready");
        terminal.press("\x1a");
        assert_eq!(terminal.status(), 128 + libc::SIGTSTP);
        assert_eq!(terminal.settings(), before);

        terminal.resize(50, 90);
        terminal.enter("fg");
        terminal.press("more\n");
        terminal.expect("got more at 50 90");
        assert_eq!(terminal.status(), 0);
        assert_eq!(terminal.settings(), before);
    }
}

#[test]
fn the_agent_cannot_type_into_the_users_shell() {
    let (_hosted, mut terminal) = at_terminal(
        r#"exec python3 -c '
import fcntl, os, termios
for key in b"echo in$((0))jected\n":
    try:
        fcntl.ioctl(os.open("/dev/tty", os.O_RDWR), termios.TIOCSTI, bytes([key]))
    except OSError as error:
        raise SystemExit(f"errno {error.errno}")'"#,
    );
    let mut after = |command: &str| {
        terminal.enter(command);
        let said = terminal.expect(PROMPT);
        terminal.press("echo do$((0))ne\n");
        said + &terminal.expect("do0ne") + &terminal.expect(PROMPT)
    };
    let inside = after("$INVIGIL exec -- agent");
    assert!(inside.contains("errno 1") && !inside.contains("jected"), "{inside}");
    // A kernel with `dev.tty.legacy_tiocsti` off refuses it to everyone, but with EIO.
    let outside = after("agent");
    assert!(outside.contains("in0jected") || outside.contains("errno 5"), "{outside}");
}

#[test]
fn the_terminal_is_restored_however_the_run_ends() {
    let (_hosted, mut terminal) =
        at_terminal(&format!("stty raw -echo; echo ready; ask() {{ {ASK}; }}; eval \"$1\""));
    let before = terminal.settings();
    for (arguments, signal, status) in [
        ("exec -- agent 'exit 3'", None, 3),
        ("exec -- agent 'kill -KILL $$'", None, 137),
        ("run --agent-timeout 1s -- agent 'sleep 600'", None, 1),
        (
            "run --provider anthropic --base-url $URL --token-budget 1 -- agent 'ask; sleep 600'",
            None,
            1,
        ),
        ("run -- agent 'sleep 600'", Some(Signal::TERM), 143),
        ("run -- agent 'sleep 600'", Some(Signal::HUP), 129),
        ("exec -- agent 'sleep 600'", Some(Signal::QUIT), 131),
    ] {
        terminal.enter(&format!("$INVIGIL {arguments}"));
        terminal.expect("ready");
        if let Some(signal) = signal {
            assert_ne!(terminal.settings(), before);
            terminal.signal_job(signal);
        }
        assert_eq!(terminal.status(), status, "{arguments}");
        assert_eq!(terminal.settings(), before, "{arguments}");
    }
    terminal.enter("$INVIGIL exec -- no-such-program");
    assert_eq!(terminal.status(), 127);
    assert_eq!(terminal.settings(), before);
}

#[test]
fn a_screen_that_a_killed_agent_left_in_disorder_is_put_right() {
    let (_hosted, mut terminal) =
        at_terminal(r"printf '\033[?1049h\033[?25l\033[?1002;1006h\033[>1uready'; kill -KILL $$");
    terminal.enter("$INVIGIL exec -- agent");
    terminal.expect("ready");
    let after = terminal.expect(PROMPT);
    for undo in ["\x1b[?1049l", "\x1b[?25h", "\x1b[?1002l", "\x1b[?1006l", "\x1b[<1u"] {
        assert!(after.contains(undo), "{after:?}");
    }
    terminal.enter("$INVIGIL exec -- echo plain");
    assert_eq!(terminal.expect(PROMPT), "plain\r\n");
}

#[test]
fn a_long_step_counts_its_tests_against_the_baselines() {
    // The last test never ends on the patch, so the count stays to be seen.
    let tests = "import time, unittest\nimport fees\n\n\nclass T(unittest.TestCase):\n    \
        def test_a(self):\n        self.assertTrue(fees.FEE)\n\n    \
        def test_b(self):\n        time.sleep(600 * (fees.FEE - 1))\n";
    let files =
        [(".gitignore", "__pycache__\n"), ("fees.py", "FEE = 1\n"), ("test_fees.py", tests)];
    let project = Project::with(&files);
    project.write("fees.py", "FEE = 2\n");
    let mut terminal = Terminal::open(&project.invigil());
    terminal.enter("CI= TERM=xterm $INVIGIL check");
    terminal.expect("tests 1 of 2");
    terminal.press("\x03");
    assert_eq!(terminal.status(), 130);
}
