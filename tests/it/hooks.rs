//! `invigil hook`, called as each agent calls it. `scripts/agents` has the real agents call it.

use serde_json::{Value, json};

use crate::support::hooked::{Chat, call, has, runs};
use crate::support::{BREAK, Project, REFACTOR};

const EDIT: &str = "echo new >> src/value";

fn claude(project: &Project, event: &str) -> Value {
    Chat::new(project).send(event, json!({}))
}

#[test]
fn a_turn_is_judged_from_where_it_began_even_if_the_agent_commits() {
    let project = Project::python();
    project.sh("echo '# mine' >> pyproject.toml");
    assert_eq!(
        [claude(&project, "UserPromptSubmit"), claude(&project, "Stop")],
        [json!({}), json!({})]
    );
    assert_eq!(runs(&project), 0, "a turn that changed nothing is not tested");

    claude(&project, "UserPromptSubmit");
    project.sh(&format!("{BREAK}; git commit -qam agent"));
    let answer = claude(&project, "Stop");
    assert_eq!(answer["decision"], "block");
    has(&answer, "reason", "test_price_is_capped");
    // Some agents announce the feedback as a new prompt.
    claude(&project, "UserPromptSubmit");
    project.sh(&format!("git checkout -q HEAD~ -- src; {REFACTOR}"));
    has(&claude(&project, "Stop"), "systemMessage", "accepted, 1 file");
    assert_eq!((claude(&project, "Stop"), runs(&project)), (json!({}), 2));
}

#[test]
fn an_agent_is_sent_back_only_so_often_and_review_goes_to_the_person() {
    let project = Project::quick();
    claude(&project, "UserPromptSubmit");
    let answers = [2, 3, 4, 5].map(|value| {
        project.write("src/value", &format!("{value}\n"));
        claude(&project, "Stop")
    });
    assert!(answers[..3].iter().all(|answer| answer["decision"] == "block"));
    has(&answers[3], "systemMessage", "rejected");

    project.sh("git checkout -q .");
    claude(&project, "UserPromptSubmit");
    project.write("src/value", "2\n");
    assert_eq!(claude(&project, "Stop")["decision"], "block");
    has(&claude(&project, "Stop"), "systemMessage", "rejected");
    assert_eq!(runs(&project), 5, "the same files are not tested twice");

    project.sh("git checkout -q .");
    claude(&project, "UserPromptSubmit");
    project.commit(&[("invigil.toml", "no_such_key = 1\n")]);
    has(&claude(&project, "Stop"), "systemMessage", "needs-review");
}

#[test]
fn a_call_whose_result_changed_goes_back_to_the_agent() {
    let test = "import unittest\n\nfrom fee import fee\n\n\nclass Fee(unittest.TestCase):\n    \
                def test_minimum(self):\n        self.assertEqual(fee(100), 30)\n";
    let project = Project::with(&[
        ("fee.py", "def fee(cents):\n    return max(30, cents * 29 // 1000)\n"),
        ("test_fee.py", test),
    ]);
    claude(&project, "UserPromptSubmit");
    project.sh("sed -i s/29/28/ fee.py");
    has(&claude(&project, "Stop"), "reason", "fee(");
    has(&claude(&project, "Stop"), "systemMessage", "needs-review");
}

#[test]
fn each_agent_gets_the_answer_in_its_own_words() {
    let project = Project::quick();
    let root = &project.root;
    for (agent, begins, ends, decision, key) in [
        ("codex", "UserPromptSubmit", "Stop", json!("block"), "reason"),
        ("copilot", "UserPromptSubmit", "Stop", json!("block"), "reason"),
        ("gemini", "BeforeAgent", "AfterAgent", json!("deny"), "reason"),
        ("cursor", "beforeSubmitPrompt", "stop", Value::Null, "followup_message"),
    ] {
        let input = |event| match agent {
            "cursor" => {
                json!({"hook_event_name": event, "conversation_id": "c", "workspace_roots": [root], "cursor_version": "3", "status": "completed"})
            }
            _ => json!({"hook_event_name": event, "session_id": agent, "cwd": root.join("src")}),
        };
        project.sh("git checkout -q .");
        call(&project, agent, &input(begins));
        project.write("src/value", "2\n");
        let answer = call(&project, agent, &input(ends));
        has(&answer, key, "tests/check");
        assert_eq!(answer["decision"], decision);
    }
    let aborted =
        json!({"hook_event_name": "stop", "workspace_roots": [root], "status": "aborted"});
    let borrowed =
        json!({"hook_event_name": "Stop", "workspace_roots": [root], "cursor_version": "3"});
    assert_eq!(
        [call(&project, "cursor", &aborted), call(&project, "claude", &borrowed)],
        [json!({}), json!({})]
    );
    // With no word of when the turn began, all that is uncommitted is judged.
    assert_eq!(claude(&project, "Stop")["decision"], "block");
}

#[test]
fn no_failure_of_the_gate_holds_the_agent() {
    let project = Project::quick();
    assert!(project.sh("echo nonsense | $INVIGIL hook claude").contains("systemMessage"));
    project.call(&["hook", "claude", "--oops"]).expect(1);
    let elsewhere = json!({"hook_event_name": "Stop", "cwd": project.outside("home")});
    assert_eq!(call(&project, "claude", &elsewhere), json!({}));

    claude(&project, "UserPromptSubmit");
    project.sh(&format!("{EDIT}; for file in ../state/invigil/turns/*/turn.json; do echo '{{\"schema\": 2}}' > $file; done"));
    has(&claude(&project, "Stop"), "systemMessage", "newer format");
    project.commit(&[("invigil.toml", "[[suite]]\ncommand = [\"no-such-program\"]\n")]);
    assert_eq!(claude(&project, "UserPromptSubmit"), json!({}));
    project.sh(EDIT);
    has(&claude(&project, "Stop"), "systemMessage", "not-judged");
}

#[test]
fn installing_gives_a_command_that_works_and_can_be_undone() {
    let project = Project::quick();
    project.commit(&[(
        ".claude/settings.json",
        "{\n    \"model\": \"opus\",\n    \"env\": {\"A\": \"1\"}\n}\n",
    )]);
    project.sh("chmod 600 .claude/settings.json; for agent in claude codex gemini cursor copilot; do $INVIGIL hook install $agent; done");
    let settings: Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    assert_eq!(settings["model"], "opus");
    let command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"].as_str().unwrap();
    project.sh(&format!("echo '{{\"hook_event_name\": \"UserPromptSubmit\"}}' | {command}; ls ../state/invigil/turns/*/turn.json"));
    project.sh(
        "for agent in claude codex gemini cursor copilot; do $INVIGIL hook uninstall $agent; done",
    );
    assert_eq!(
        project.sh("git status --porcelain; stat -c %a .claude/*; ls -d .c* .g*"),
        "600\n.claude\n.git\n"
    );

    project.write(".claude/settings.json", "{\"model\": ");
    project.call(&["hook", "install", "claude"]).expect(2).says("settings.json");
    assert_eq!(project.read(".claude/settings.json"), "{\"model\": ");
}

#[test]
fn hooks_are_installed_where_the_agent_reads_them() {
    let project = Project::quick();
    project.sh("git worktree add -q ../linked");
    let files = "cd ..; find repo linked -name '*.json' | sort";
    for (folder, agent, file) in [
        ("repo/src", "claude", "repo/.claude/settings.local.json"),
        ("linked", "claude", "repo/.claude/settings.local.json"),
        ("linked/src", "codex", "repo/.codex/hooks.json"),
        ("repo/src", "gemini", "repo/src/.gemini/settings.json"),
        ("linked/src", "copilot", "linked/.github/hooks/invigil.json"),
    ] {
        project.sh(&format!("cd ../{folder}; $INVIGIL hook install {agent}"));
        assert_eq!(project.sh(files).trim(), file);
        project.sh(&format!("cd ../{folder}; $INVIGIL hook uninstall {agent}"));
        assert_eq!(project.sh(files), "");
    }

    // Claude Code reads both files at the root, and would run two commands that differ.
    project.sh("$INVIGIL hook install claude; sed -i 's/hook claude/& --mode fix/' .claude/*; cd src; $INVIGIL hook install claude");
    assert_eq!(project.read(".claude/settings.local.json"), project.read(".claude/settings.json"));

    project.call(&["hook", "install", "claude"]).expect(0).never_says("will not run");
    project.write("../home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    project.call(&["hook", "install", "claude"]).says("will not run").says("home/.claude");
}

#[test]
fn uninstalling_changes_nothing_while_a_command_of_the_users_shares_the_hooks_line() {
    let project = Project::quick();
    project.change(r#"$INVIGIL hook install claude; sed -i '0,/"command": "/s//&make format; /' .claude/settings.json"#);
    project.call(&["hook", "uninstall", "claude"]).expect(2).says("make format; ");
    assert_eq!(project.status(), "");
}

#[test]
fn an_acceptance_says_on_one_line_what_was_not_checked_and_what_is_still_red() {
    let tests = "import unittest\nfrom fee import fee\nclass Fee(unittest.TestCase):\n    \
                 def test_fee(self): self.assertEqual(fee(), 2)\n    def test_red(self): self.fail()\n";
    let project = Project::with(&[
        ("fee.py", "def fee():\n    return 2\n"),
        ("test_fee.py", tests),
        ("invigil.toml", "skip = [\"mutants\"]\n"),
    ]);
    claude(&project, "UserPromptSubmit");
    project.write("README.md", "Fees.\n");
    let answer = claude(&project, "Stop");
    for part in ["accepted, 1 file changed; ", "not checked: mutants", "test_red"] {
        has(&answer, "systemMessage", part);
    }
    assert_eq!(answer["systemMessage"].as_str().unwrap().lines().count(), 1);
}
