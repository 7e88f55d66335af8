//! Presets and sessions, with scripts under the agents' names. `scripts/agents` runs the real ones.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::Run;
use crate::support::hosted::{ASK, EDIT, Hosted, KEY, message};
use crate::support::server::Server;

const RULES: &str = "Rules for this change";

fn setting() -> (Server, Hosted) {
    let server = Server::replying(vec![message(1, 1)]);
    let hosted = Hosted::anthropic(&server);
    (server, hosted)
}

/// Runs `script` as the agent that `command` names, with no flag but the mock's address.
fn pose(hosted: &Hosted, server: &Server, flags: &[&str], command: &[&str], script: &str) -> Run {
    hosted.put(&format!("bin/{}", command[0]), &format!("#!/bin/sh\n{script}\n"));
    let url = server.url();
    let arguments = [flags, &["--base-url", &url, "--"], command].concat();
    match arguments[0] {
        "run" => hosted.project.judge("run", &arguments[1..]).finish(),
        _ => hosted.project.call(&arguments),
    }
}

#[test]
fn each_agent_is_led_to_the_gateway_and_told_the_rules() {
    for (agent, provider, told_by) in [
        ("claude", "anthropic", r#"echo "$1""#),
        ("codex", "openai", "cat ~/.codex/config.toml"),
        ("gemini", "gemini", "cat ~/.gemini/GEMINI.md"),
        ("opencode", "anthropic", "cat ~/.config/opencode/invigil-rules.md"),
        ("aider", "anthropic", r#"cat "${1#--read=}""#),
    ] {
        let (server, hosted) = setting();
        let run =
            pose(&hosted, &server, &["run"], &[agent, "task"], &format!("{told_by}; env; {EDIT}"));
        run.expect(0);
        assert_eq!(run.report["gateway"]["provider"], provider);
        assert!(run.stdout.contains(RULES) && run.stdout.contains("BASE_URL=http://127.0.0.1:"));
        assert!(!run.stdout.contains(KEY));
        run.says(&format!("{agent} preset: "));
        assert_eq!(hosted.project.status(), " M src/value\n");
    }
}

#[test]
fn cursor_gets_its_installation_and_its_rules_but_no_key() {
    let (_server, hosted) = setting();
    let hosted = hosted.set("CURSOR_API_KEY", KEY);
    let release = "home/.local/share/cursor-agent/versions/1";
    hosted.put(&format!("{release}/index.sh"), &format!("cat ~/.cursor/*.json; env; {EDIT}"));
    let program = hosted.put(
        &format!("{release}/cursor-agent"),
        "#!/bin/sh\n. \"$(dirname \"$(realpath \"$0\")\")/index.sh\"\n",
    );
    symlink(program, hosted.put("bin/other", "").with_file_name("cursor-agent")).unwrap();
    let run = hosted.project.judge("run", &["--", "cursor-agent"]).finish();
    run.expect(0);
    assert!(
        run.stdout.contains(RULES)
            && run.stdout.contains("sessionStart")
            && !run.stdout.contains(KEY)
    );
    hosted
        .project
        .judge("run", &["--base", "HEAD", "--token-budget", "5", "--", "cursor-agent"])
        .finish()
        .expect(2);
}

#[test]
fn the_provider_follows_the_flag_then_the_model_then_the_key() {
    let (server, hosted) = setting();
    let hosted = hosted.set("ANTHROPIC_API_KEY", "");
    let chosen = |flags: &[&str], command: &[&str]| {
        pose(&hosted, &server, &[&["run"], flags].concat(), command, "").report["gateway"]["provider"].clone()
    };
    assert_eq!(chosen(&[], &["aider"]), "openai");
    assert_eq!(chosen(&[], &["aider", "--model=gemini/gemini-2.5-pro"]), "gemini");
    assert_eq!(chosen(&["--provider", "openai"], &["opencode", "-m", "google/x"]), "openai");
    assert_eq!(pose(&hosted, &server, &["run"], &["claude"], "").codes(), ["key-missing"]);
    pose(&hosted, &server, &["run", "--provider", "gemini"], &["codex"], EDIT).expect(2);
}

#[test]
fn the_users_own_arguments_and_variables_stand() {
    let (server, hosted) = setting();
    let arguments = r#"printf '<%s>' "$@" "$GEMINI_SANDBOX""#;
    let claude =
        pose(&hosted, &server, &["run"], &["claude", "--append-system-prompt", "Mine."], arguments);
    assert!(
        claude.stdout.starts_with("<--append-system-prompt><Mine.\n\n# Rules"),
        "{}",
        claude.stdout
    );
    let gemini = pose(
        &hosted,
        &server,
        &["run", "--env", "GEMINI_SANDBOX=x"],
        &["gemini", "--approval-mode=plan"],
        arguments,
    );
    assert_eq!(gemini.stdout, "<--approval-mode=plan><x>");
}

#[test]
fn exec_leaves_approvals_on() {
    let (server, hosted) = setting();
    let settings = |command| {
        pose(
            &hosted,
            &server,
            &[command],
            &["claude"],
            &format!("cat ~/.claude/settings.json; {ASK}"),
        )
        .stdout
    };
    assert!(settings("run").contains("bypassPermissions"));
    assert!(!settings("exec").contains("bypassPermissions"));
    assert_eq!(server.received().len(), 2);
}

#[test]
fn an_agents_litter_is_not_in_its_patch() {
    let (server, hosted) = setting();
    let script = format!("mkdir .aider.tags.cache.v4; touch .aider.tags.cache.v4/cache.db; {EDIT}");
    hosted.run(&[], &script).expect(1);
    pose(&hosted, &server, &["run"], &["aider"], &script).expect(0);
}

#[test]
fn the_key_cannot_be_passed_to_the_tests() {
    let (_server, hosted) = setting();
    hosted.run(&["--test-env", "ANTHROPIC_API_KEY"], EDIT).expect(2);
    hosted.run(&["--test-env", "ANTHROPIC_API_KEY=for-tests"], EDIT).expect(0);
}

#[test]
fn a_session_keeps_the_home_for_its_own_name_and_from_the_tests() {
    let (_server, hosted) = setting();
    hosted.test_with("test ! -e ~/turns");
    let turn = format!("printf x >> ~/turns; cat ~/turns; {EDIT}");
    assert_eq!(hosted.project.exec(&["--session", "a"], &turn).stdout, "x");
    assert_eq!(hosted.project.exec(&["--session", "b"], &turn).stdout, "x");
    assert_eq!(hosted.project.exec(&[], &turn).stdout, "x");
    let run = hosted.project.run(&["--session", "a"], &turn);
    run.expect(0);
    assert_eq!(run.stdout, "xx");
    hosted.project.run(&["--session", "../a"], &turn).expect(2);
}

#[test]
fn links_left_in_a_session_do_not_lead_a_preset_onto_the_host() {
    let (server, hosted) = setting();
    let precious = hosted.put("precious/config.toml", "the user's");
    let folder = precious.parent().unwrap().display();
    let codex =
        |script: &str| pose(&hosted, &server, &["exec", "--session", "s"], &["codex"], script);

    codex(&format!("ln -sf {folder}/config.toml ~/.codex/config.toml")).expect(0);
    let replaced =
        codex(&format!("cat ~/.codex/config.toml; rm -r ~/.codex; ln -s {folder} ~/.codex"));
    assert!(replaced.stdout.contains("model_provider"));
    let refused = codex("");
    refused.expect(125);
    refused.says("--session");
    assert_eq!(fs::read_to_string(&precious).unwrap(), "the user's");
}

#[test]
fn a_judged_run_does_not_share_its_session() {
    let (_server, hosted) = setting();
    let mut holder = hosted.project.invigil();
    holder.args(["exec", "--session", "s", "--", "sh", "-c", "echo ready; cat"]);
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(holder.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();

    hosted.project.exec(&["--session", "s"], "true").expect(0);
    let refused = hosted.project.run(&["--session", "s"], EDIT);
    refused.says("is in use");
    assert!(holder.wait().unwrap().success());
    hosted.project.run(&["--session", "s"], EDIT).expect(0);
}
