//! Which changes a hook judges, and when: background work, other checkouts and other people's commits.

use std::time::SystemTime;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::hooked::{Chat, call, has, judged_files, runs};
use crate::support::{Project, wait_until};

const BREAK: &str = "echo 2 > src/value";
const MEND: &str = "echo 1 > src/value";
const SUBAGENT: (&str, &str) = ("subagent", "a");
const SERVER: (&str, &str) = ("shell", "s");

#[track_caller]
fn is_sent_back(answer: &Value) {
    has(answer, "reason", "tests/check");
}

/// A project with an `origin`, and the colleague's clone of that in `../theirs`.
fn shared() -> Project {
    let project = Project::quick();
    project.commit(&[("notes.md", "a\nb\nc\nd\ne\n")]);
    project.sh("git clone -q --bare . ../origin; git clone -q ../origin ../theirs
         git remote add origin ../origin; git fetch -q; git branch -q -u origin/main");
    project
}

fn colleague_pushes(project: &Project, edit: &str) {
    project.sh(&format!(
        "cd ../theirs; git pull -q; {edit}; git add -A; git commit -qm theirs; git push -q"
    ));
}

#[test]
fn a_subagents_edit_is_judged_when_it_is_done_and_not_before() {
    let project = Project::quick();
    let chat = Chat::new(&project);
    chat.prompt();
    chat.sh(BREAK);
    let all = ["a", "b", "c", "d", "e"].map(|id| ("subagent", id));
    for done in 0..all.len() {
        assert_eq!(chat.stop_during(&all[done..]), json!({}));
        chat.notify();
    }
    assert_eq!(runs(&project), 0);
    is_sent_back(&chat.stop());
}

#[test]
fn a_task_that_never_ends_does_not_hold_the_verdict_back_for_ever() {
    let project = Project::quick();
    let chat = Chat::new(&project);
    chat.prompt();
    chat.sh(BREAK);
    is_sent_back(&chat.stop_during(&[SERVER]));
    chat.sh("echo 3 > src/value");
    let answers = [(); 4].map(|()| chat.stop_during(&[SERVER, SUBAGENT]));
    assert_eq!(answers[..3], [json!({}), json!({}), json!({})]);
    is_sent_back(&answers[3]);
}

#[test]
fn what_changes_between_turns_beside_a_background_command_is_judged() {
    let project = Project::quick();
    let chat = Chat::new(&project);
    chat.prompt();
    assert_eq!(chat.stop_during(&[SERVER]), json!({}));
    project.sh(BREAK);
    chat.notify();
    is_sent_back(&chat.stop());
    chat.sh(MEND);
    assert_eq!(chat.stop_during(&[SERVER]), json!({}));

    // This edit may be the person's own, so the agent is not sent back for it.
    project.sh("echo 3 > src/value");
    chat.prompt();
    has(&chat.stop_during(&[SERVER]), "systemMessage", "rejected");
}

#[test]
fn an_agent_is_not_sent_back_while_its_command_is_still_writing() {
    let project = Project::quick();
    let chat = Chat::new(&project);
    chat.prompt();
    chat.sh(BREAK);
    let mut numbers = 0..;
    let write = || project.write(&format!("docs/{}.md", numbers.next().unwrap()), "");
    has(&chat.stop_while(write), "systemMessage", "rejected");
    chat.notify();
    is_sent_back(&chat.stop());
}

#[test]
fn a_checkout_that_the_agent_has_left_for_a_worktree_is_judged_only_for_its_own_edits() {
    for (before, after, is_the_agents) in [
        ("cat src/value", "ls src", false),
        ("echo 3 > src/other", "ls src", true),
        ("cat src/value", "echo 3 > ../repo/src/other", true),
    ] {
        let project = Project::quick();
        let mut chat = Chat::new(&project);
        chat.prompt();
        chat.sh(&format!("{before}; git worktree add -q ../job"));
        chat.cwd = project.outside("job");
        chat.sh(after);
        // Files' times lag the clock by a tick, so the edit is made until its time is plainly later.
        let (left, file) = (SystemTime::now(), project.root.join("src/value"));
        wait_until("the edit is later", || {
            project.sh(BREAK);
            file.metadata().unwrap().modified().unwrap() > left
        });
        assert_eq!(chat.stop()["decision"] == "block", is_the_agents, "{before}; {after}");
    }
}

#[test]
fn a_broken_ref_or_the_lack_of_reflogs_hides_no_commit() {
    let project = Project::quick();
    project.sh("git config core.logAllRefUpdates false; rm -r .git/logs; printf '%040d\\n' 1 > .git/refs/heads/broken");
    let chat = Chat::new(&project);
    chat.prompt();
    chat.sh(&format!("{BREAK}; git commit -qam job"));
    is_sent_back(&chat.stop());
}

#[test]
fn copilots_subagents_are_waited_for_and_its_second_hook_says_nothing() {
    let project = Project::quick();
    let input = |event: &str, time: u32, subagent: bool| {
        let (session, parent) = if subagent { ("sub", json!("top")) } else { ("top", Value::Null) };
        json!({"hook_event_name": event, "session_id": session, "parent_agent_id": parent, "timestamp": time, "cwd": project.root})
    };
    call(&project, "copilot", &input("UserPromptSubmit", 1, false));
    call(&project, "copilot", &input("UserPromptSubmit", 2, true));
    project.sh(BREAK);
    assert_eq!(call(&project, "copilot", &input("Stop", 3, false)), json!({}));
    assert_eq!(call(&project, "copilot", &input("Stop", 4, true)), json!({}));
    is_sent_back(&call(&project, "copilot", &input("Stop", 5, false)));
    assert_eq!(call(&project, "claude", &input("Stop", 5, false)), json!({}));
    has(&call(&project, "copilot", &input("Stop", 6, false)), "message", "rejected");
}

#[test]
fn a_hook_that_is_ended_or_fails_leaves_the_verdict_owed() {
    let project = Project::quick();
    let chat = Chat::new(&project);
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        // The check never ends while the value is 0, so the hook is always still at work.
        project.commit(&[(
            "tests/check",
            "grep -q ^0 src/value && sleep 600; grep -q ^1 src/value\n",
        )]);
        chat.prompt();
        chat.sh("echo 0 > src/value");
        chat.stop_and_signal(signal);
        chat.sh(BREAK);
        chat.prompt();
        is_sent_back(&chat.stop());
        chat.sh(MEND);
        assert_eq!(chat.stop(), json!({}));
    }

    let policy =
        "paths.borrow = [\"tools\"]\n[[suite]]\ncommand = [\"tools/sh\", \"tests/check\"]\n";
    project.commit(&[("invigil.toml", policy), (".gitignore", "tools\n")]);
    chat.prompt();
    chat.sh(BREAK);
    has(&chat.stop(), "systemMessage", "not-judged");
    project.sh("mkdir tools; cp /bin/sh tools");
    chat.prompt();
    is_sent_back(&chat.stop());
}

#[test]
fn only_the_agents_own_part_of_a_history_is_judged() {
    let own = "echo mine > mine.md; git add mine.md; git commit -qm mine";
    for (before, pull, expected) in [
        ("true", "git pull -q --autostash --ff-only", &[][..]),
        (
            "true",
            "git stash -q; git pull -q --no-ff --no-commit --no-rebase; git stash pop -q",
            &[],
        ),
        ("true", "git pull -q --autostash --ff-only ../origin main", &[]),
        (
            "true",
            "git stash -q; git fetch -q; git checkout -q -b look origin/main; git stash pop -q",
            &[],
        ),
        (own, "git pull -q --autostash --no-rebase", &["mine.md"]),
        (own, "git pull -q --autostash --rebase", &["mine.md"]),
        (
            &format!("git reset -q --soft origin/main; {own}; git push -q"),
            "git pull -q --autostash --ff-only",
            &["mine.md"],
        ),
    ] {
        let project = shared();
        // The person has an unpushed commit wherever the pull allows one, and uncommitted work.
        if before == own {
            project.commit(&[("earlier.md", "")]);
        }
        project.sh("sed -i s/a/A/ notes.md");
        let chat = Chat::new(&project);
        chat.prompt();
        chat.sh(before);
        colleague_pushes(&project, "sed -i s/e/E/ notes.md; echo 1 new > src/value");
        chat.sh(pull);
        let answer = chat.stop();
        assert_eq!(judged_files(&project), expected, "{before}; {pull}: {answer}");
        assert_eq!(answer == json!({}), expected.is_empty(), "{before}; {pull}: {answer}");
    }
}

#[test]
fn a_change_of_branch_is_no_edit_but_a_commit_on_a_branch_that_was_left_is() {
    let project = Project::quick();
    project
        .sh(&format!("git checkout -q -b old; {BREAK}; git commit -qam old; git checkout -q main"));
    let chat = Chat::new(&project);
    for branch in ["old", "main"] {
        chat.prompt();
        chat.sh(&format!("git checkout -q {branch}"));
        assert_eq!(chat.stop(), json!({}));
    }
    project.write("mine.md", "The person's own.\n");
    chat.prompt();
    chat.sh("git checkout -q -b job; echo 3 > src/value; git add -A; git commit -qm job; git checkout -q main");
    has(&chat.stop(), "reason", "on the branch job");
    assert_eq!(judged_files(&project), ["src/value"]);
}

#[test]
fn a_worktree_is_judged_from_how_it_stood_at_the_prompt_if_this_agent_worked_in_it() {
    let project = Project::quick();
    project.sh(
        "for name in old others; do git worktree add -q ../$name; done; echo mine > ../old/mine.md",
    );
    let chat = Chat::new(&project);
    let mut other = Chat::new(&project);
    (other.id, other.cwd) = ("two", project.outside("others"));
    other.prompt();
    chat.prompt();
    other.sh(BREAK);
    project.sh(&format!("git worktree add -q ../persons; cd ../persons; {BREAK}"));
    chat.sh("git -C ../others diff; git worktree list; cat ../old/mine.md");
    assert_eq!(chat.stop(), json!({}));

    chat.prompt();
    chat.sh(&format!("cd ../old && {BREAK} && git commit -qam job"));
    has(&chat.stop(), "reason", &format!("in {}", project.outside("old").display()));
    assert_eq!(judged_files(&project), ["src/value"]);
}

#[test]
fn a_new_worktree_is_judged_without_the_work_that_was_there_at_the_prompt() {
    for first in ["true", "git add -A; git commit -qm earlier"] {
        let project = Project::quick();
        project.write("mine.md", "");
        let input =
            |event| json!({"hook_event_name": event, "session_id": "one", "cwd": project.root});
        call(&project, "claude", &input("UserPromptSubmit"));
        // With no transcript to say whose the worktree is, it counts as the agent's.
        project.sh(&format!("{first}; git worktree add -q ../job; cd ../job; {BREAK}"));
        is_sent_back(&call(&project, "claude", &input("Stop")));
        assert_eq!(judged_files(&project), ["src/value"]);
    }
}

#[test]
fn a_worktrees_commit_is_judged_after_the_worktree_is_gone() {
    for then in ["git merge -q job; git branch -q -d job", "true"] {
        let project = shared();
        let chat = Chat::new(&project);
        chat.prompt();
        chat.sh(&format!("git worktree add -q ../job; cd ../job; {BREAK}; git commit -qam job; git push -q origin job"));
        chat.sh(&format!("git worktree remove ../job; git fetch -q; {then}"));
        is_sent_back(&chat.stop());
    }
}

#[test]
fn every_checkout_of_a_workspace_or_below_the_agents_folder_is_judged() {
    let (project, other) = (Project::quick(), Project::quick());
    let input = |event| json!({"hook_event_name": event, "conversation_id": "c", "workspace_roots": [other.root, project.root]});
    call(&project, "cursor", &input("beforeSubmitPrompt"));
    project.sh(BREAK);
    has(&call(&project, "cursor", &input("stop")), "followup_message", "tests/check");

    let mut chat = Chat::new(&other);
    chat.cwd = other.scratch.path().into();
    chat.prompt();
    chat.sh("echo 2 > repo/src/value");
    is_sent_back(&chat.stop());
}
