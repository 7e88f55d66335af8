//! The recipe in `docs/agents.md`, for orchestrators that keep an agent alive between turns.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::hosted::{ASK, EDIT, Hosted, message};
use crate::support::server::Server;

/// Runs each line's `shell`, and answers with its output and status.
const AGENT: &str = r#"#!/usr/bin/python3
import json, subprocess, sys
for line in sys.stdin:
    done = subprocess.run(json.loads(line)["shell"], shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    print(json.dumps({"ok": done.returncode == 0, "output": done.stdout}), flush=True)
"#;

#[test]
fn a_wrapped_agent_lives_across_turns_in_a_linked_worktree_and_each_turn_is_checked() {
    let (provider, orchestrator) =
        (Server::replying(vec![message(1, 1)]), Server::replying(vec![message(0, 0)]));
    let mut hosted = Hosted::anthropic(&provider);
    hosted.project.sh("git worktree add -q ../linked");
    hosted.project.root.set_file_name("linked");
    let claude = hosted.put("real/claude", AGENT);
    let wrapper = format!(
        "#!/bin/sh\nexec {} exec --in-place --session orchestrated --base-url {} -- {} \"$@\"\n",
        env!("CARGO_BIN_EXE_invigil"),
        provider.url(),
        claude.display(),
    );
    // Run by `sh`, because a file that another thread's child still holds open cannot be executed.
    let mut agent = hosted.project.command("sh");
    agent.arg(hosted.put("bin/claude", &wrapper)).args(["--input-format", "stream-json"]);
    let mut agent =
        agent.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()).lines());
    let mut turn = |shell: &str| -> Value {
        writeln!(input, "{}", json!({"shell": shell})).unwrap();
        serde_json::from_str(&output.next().unwrap().unwrap()).unwrap()
    };
    let verdict = || {
        let last = hosted.project.check(&[]).events.pop().unwrap();
        assert_eq!(last["event"], "finished");
        last["verdict"].clone()
    };

    let first =
        turn(&format!("{ASK} -fo /dev/null && {EDIT} && touch ~/history && git status --short"));
    assert_eq!(first, json!({"ok": true, "output": " M src/value\n"}));
    assert_eq!(verdict(), "accepted");

    assert_eq!(turn("echo 3 > src/value")["ok"], true);
    assert_eq!(verdict(), "rejected");

    assert_eq!(turn("echo >> invigil.toml")["ok"], false);
    assert_eq!(turn(&format!("curl -sf {}", orchestrator.url()))["ok"], false);
    assert!(orchestrator.received().is_empty());
    assert_eq!(hosted.project.sh("git -C ../repo status --porcelain"), "");

    kill_process(Pid::from_child(&agent), Signal::TERM).unwrap();
    assert_eq!(agent.wait().unwrap().code(), Some(143));
    hosted.project.exec(&["--session", "orchestrated"], "test -e ~/history").expect(0);
    let port = orchestrator.port.to_string();
    hosted
        .project
        .exec(&["--forward-port", &port], &format!("curl -sf {}", orchestrator.url()))
        .expect(0);
}
