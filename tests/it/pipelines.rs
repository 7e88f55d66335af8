//! The scripts of the CI examples, with the real gate and git, against a mock of each service's API.

use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser};
use serde_json::{Value, json};

use crate::examiner;
use crate::support::server::{Peer, Received, Server, reply};
use crate::support::{Project, Run};

const TOKEN: &str = "made-up-token";
const PUSHED: &str = "2026-01-02T12:00:00Z";
const BEFORE: &str = "2026-01-02T11:59:59Z";
const AFTER: &str = "2026-01-02T12:00:01Z";

/// A checkout of the base, and the commit of each branch, which is named for its verdict.
fn with_branches() -> (Project, BTreeMap<&'static str, String>) {
    let project = Project::with(&[
        ("fee.py", "def fee():\n    return 1\n"),
        (
            "test_fee.py",
            "import unittest, fee\nclass T(unittest.TestCase):\n    def test_fee(self): self.assertEqual(fee.fee(), 1)\n",
        ),
        (".gitignore", "__pycache__\n"),
    ]);
    let edits = [
        ("accepted", "echo Fees > README.md"),
        ("needs-review", "echo build >> .gitignore"),
        ("rejected", "sed -i s/1/2/ fee.py"),
    ];
    let heads = edits.map(|(name, edit)| {
        project.change(&format!("git checkout -qb {name} main; {edit}"));
        (name, project.sh("git rev-parse HEAD").trim().to_owned())
    });
    project.sh("git checkout -q main; git remote add origin .; mkdir ../bin; ln -s \"$INVIGIL\" ../bin/invigil");
    (project, heads.into())
}

/// Runs the example's script. A path that is not in `answers` is answered 500.
fn job(
    project: &Project,
    example: &str,
    variables: &[(&str, &str)],
    answers: BTreeMap<String, Value>,
) -> Run {
    let file = format!("{}/examples/ci/{example}.yml", env!("CARGO_MANIFEST_DIR"));
    let yaml = std::fs::read_to_string(file).unwrap();
    let script = Parser::new_from_str(&yaml).find_map(|event| match event.unwrap().0 {
        Event::Scalar(text, ..) if text.contains("invigil check") => Some(text.into_owned()),
        _ => None,
    });
    let api = Server::start(move |_, request: &Received, peer: &mut dyn Peer| {
        let answer = answers.get(request.line().trim_start_matches("GET "));
        peer.write_all(&match answer.filter(|_| request.head.contains(TOKEN)) {
            Some(body) => reply(200, "", body.to_string()),
            None => reply(500, "", "[]"),
        })
    });
    let path = format!("{}:{}", project.outside("bin").display(), project.variables["PATH"]);
    let mut shell = project.command("bash");
    shell.env("PATH", path).envs(variables.iter().copied());
    shell.envs([("GITHUB_API_URL", api.url()), ("CI_API_V4_URL", api.url())]);
    Run::of(shell.args(["-eo", "pipefail", "-c", &script.unwrap()]))
}

#[test]
fn on_github_only_a_maintainers_standing_approval_of_that_commit_passes_what_needs_review() {
    let (project, heads) = with_branches();
    let (temp, summary) = (project.outside("bin"), project.outside("summary"));
    let run = |head: &str, now: &str, pages: &[Vec<Value>], broken: &str| {
        let mut answers = BTreeMap::new();
        let mut answer = |path: String, body| answers.insert(format!("/repos/o/r/{path}"), body);
        answer("pulls/7".into(), json!({"head": {"sha": now}, "base": {"ref": "main"}}));
        for (index, page) in pages.iter().chain([&Vec::new()]).enumerate() {
            answer(format!("pulls/7/reviews?per_page=100&page={}", index + 1), json!(page));
        }
        for role in ["admin", "maintain", "write", "read"] {
            answer(format!("collaborators/{role}/permission"), json!({"role_name": role}));
        }
        answers.retain(|path, _| broken.is_empty() || !path.ends_with(broken));
        let variables = [
            ("GITHUB_EVENT_NAME", "pull_request_target"),
            ("GITHUB_REPOSITORY", "o/r"),
            ("GITHUB_BASE_REF", "main"),
            ("GITHUB_STEP_SUMMARY", summary.to_str().unwrap()),
            ("RUNNER_TEMP", temp.to_str().unwrap()),
            ("MAINTAINER_ROLES", "admin maintain"),
            ("TOKEN", TOKEN),
            ("NUMBER", "7"),
            ("HEAD_SHA", head),
            ("CHANGED_AT", PUSHED),
        ];
        job(&project, "github-actions", &variables, answers)
    };
    let review = |login: &str, state: &str, commit: &str, time: &str| json!({"user": {"login": login, "type": "User"}, "state": state, "commit_id": commit, "submitted_at": time});
    let (head, other) = (&*heads["needs-review"], &*heads["rejected"]);
    let by = |login, state| review(login, state, head, AFTER);
    let approved = [
        vec![by("admin", "CHANGES_REQUESTED")],
        vec![by("admin", "APPROVED"), by("admin", "COMMENTED"), by("read", "CHANGES_REQUESTED")],
    ];
    run(head, head, &approved, "").expect(0).says("admin approved");
    run(head, other, &approved, "").expect(1).says("has changed since");
    run(head, head, &approved, "page=3").expect(2);
    let unanswered = run(head, head, &approved, "read/permission");
    assert_ne!(unanswered.says("error: 500").status, Some(0));

    let mut bot = by("admin", "APPROVED");
    bot["user"]["type"] = "Bot".into();
    let worthless = [
        vec![by("write", "APPROVED"), bot, json!({"user": null, "state": "APPROVED"})],
        vec![
            review("admin", "APPROVED", other, AFTER),
            review("maintain", "APPROVED", head, BEFORE),
        ],
        vec![by("admin", "APPROVED"), by("admin", "DISMISSED")],
    ];
    for reviews in worthless {
        run(head, head, &[reviews], "").expect(1).says("This needs review");
    }
    let disputed =
        vec![by("admin", "APPROVED"), review("maintain", "CHANGES_REQUESTED", other, BEFORE)];
    run(head, head, &[disputed], "").expect(1).says("maintain has requested changes");
    run(other, other, &[vec![review("admin", "APPROVED", other, AFTER)]], "")
        .expect(1)
        .says("rejected:");
    run(&heads["accepted"], &heads["accepted"], &[], "").expect(0).says("accepted:");
}

#[test]
fn in_a_merge_queue_a_pull_request_is_judged_on_top_of_those_ahead_of_it() {
    let (project, heads) = with_branches();
    let (temp, summary) = (project.outside("bin"), project.outside("summary"));
    let run = |ahead: &str, branch: &str, approved: &str| {
        let merged = project.sh(&format!(
            "git checkout -q {ahead}^0; git merge -q --no-ff -m queued {branch}; git rev-parse HEAD; git checkout -q main"
        ));
        let review = json!({"user": {"login": "a", "type": "User"}, "state": "APPROVED", "commit_id": approved, "submitted_at": AFTER});
        let answers = [
            ("pulls/7", json!({"head": {"sha": heads[branch]}})),
            ("pulls/7/reviews?per_page=100&page=1", json!([review])),
            ("pulls/7/reviews?per_page=100&page=2", json!([])),
            ("collaborators/a/permission", json!({"role_name": "admin"})),
        ];
        let variables = [
            ("GITHUB_EVENT_NAME", "merge_group"),
            ("GITHUB_REPOSITORY", "o/r"),
            ("GITHUB_STEP_SUMMARY", summary.to_str().unwrap()),
            ("RUNNER_TEMP", temp.to_str().unwrap()),
            ("MAINTAINER_ROLES", "admin"),
            ("TOKEN", TOKEN),
            ("QUEUE_REF", &format!("refs/heads/gh-readonly-queue/main/pr-7-{}", heads[ahead])),
            ("QUEUE_BASE", &heads[ahead]),
            ("QUEUE_HEAD", merged.trim()),
        ];
        let answers = answers.map(|(path, body)| (format!("/repos/o/r/{path}"), body));
        job(&project, "github-actions", &variables, answers.into())
    };
    run("needs-review", "accepted", "").expect(0).says("accepted:");
    run("accepted", "needs-review", &heads["needs-review"]).expect(0).says("a approved");
    run("accepted", "needs-review", &heads["accepted"]).expect(1).says("to the queue again");
    run("accepted", "rejected", &heads["rejected"]).expect(1).says("rejected:");
}

#[test]
fn githubs_summary_stays_within_its_limit_with_what_the_step_wrote_before() {
    let mut project = Project::quick();
    let summary = project.outside("summary");
    project.variables.insert("GITHUB_ACTIONS".into(), "true".into());
    project.variables.insert("GITHUB_STEP_SUMMARY".into(), summary.to_str().unwrap().into());
    project.sh("head -c 900000 /dev/zero > ../summary; seq 200 | xargs -I{} touch tests/case{}");
    project.commit(&[]);
    project.sh(
        "for file in tests/case*; do yes '<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<' | head > $file; done",
    );
    project.check(&["--mode", "auto"]).expect(3);
    let written = std::fs::read_to_string(summary).unwrap();
    assert!(written.len() <= 1 << 20, "{} bytes", written.len());
    let (before, after) = written.rsplit_once("in the report.\n</pre>\n\n").expect("it is cut");
    assert!(before.contains("invigil: needs-review"));
    assert!(after.contains("### Steps") && after.ends_with("</pre>\n\n"), "{after}");
}

#[test]
fn on_gitlab_only_a_maintainers_approval_since_the_last_push_passes_what_needs_review() {
    const AUTHOR: u32 = 1;
    const MAINTAINER: u32 = 2;
    const DEVELOPER: u32 = 3;
    const STRANGER: u32 = 4;
    let (project, heads) = with_branches();
    let run = |head: &str, now: &str, approvals: &[(u32, Option<&str>)], token: &str| {
        let approvals =
            approvals.iter().map(|(id, time)| json!({"user": {"id": id}, "approved_at": time}));
        let versions = json!([
            {"id": 9, "head_commit_sha": now, "created_at": "2026-01-02T13:00:00.000+01:00"},
            {"id": 8, "head_commit_sha": head, "created_at": "2026-01-01T00:00:00.000Z"},
        ]);
        let answers = [
            ("merge_requests/7", json!({"author": {"id": AUTHOR}})),
            ("merge_requests/7/versions", versions),
            ("merge_requests/7/approvals", json!({"approved_by": approvals.collect::<Vec<_>>()})),
            ("members/all/1", json!({"access_level": 50})),
            ("members/all/2", json!({"access_level": 40})),
            ("members/all/3", json!({"access_level": 30})),
        ];
        let answers = answers.map(|(path, body)| (format!("/projects/5/{path}"), body));
        let variables = [
            ("CI_MERGE_REQUEST_PROJECT_ID", "5"),
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_COMMIT_SHA", head),
            ("INVIGIL_API_TOKEN", token),
        ];
        job(&project, "gitlab-ci", &variables, answers.into())
    };
    let (head, other) = (&*heads["needs-review"], &*heads["rejected"]);
    let approved = [(STRANGER, Some(AFTER)), (MAINTAINER, Some(AFTER))];
    run(head, head, &approved, TOKEN).expect(0).says("User 2 approved");
    run(head, other, &approved, TOKEN).expect(1).says("has changed since");
    run(head, head, &approved, "expired").expect(22);
    let worthless = [(AUTHOR, Some(AFTER)), (DEVELOPER, Some(AFTER)), (MAINTAINER, Some(BEFORE))];
    run(head, head, &worthless, TOKEN).expect(1).says("This needs review");
    run(head, head, &[(MAINTAINER, None)], TOKEN).expect(1).says("Upgrade it");
    run(other, other, &approved, TOKEN).expect(1).says("rejected:");
    run(&heads["accepted"], &heads["accepted"], &[], TOKEN).expect(0).says("accepted:");
}

#[test]
fn with_a_key_an_examiner_gets_the_requests_text_as_its_task_and_not_the_key() {
    let (project, provider) = (examiner::project(), Server::replying(Vec::new()));
    project.change(&format!("git checkout -qb topic; {}", examiner::WHOLE));
    let head = project.sh("git rev-parse HEAD").trim().to_owned();
    let claude =
        format!("#!/bin/sh\nenv | grep 'secret-[k]ey' && exit 1\n{}", examiner::examiner());
    project.write("../bin/claude", &claude);
    project.sh("git checkout -q main; git remote add origin .; chmod +x ../bin/claude; ln -s \"$INVIGIL\" ../bin");
    let (text, temp) =
        (format!("{} $(touch ran) `touch ran`", examiner::TASK), project.outside("bin"));
    let request = json!({"head": {"sha": head}, "base": {"ref": "main"}, "title": "Fix", "body": text, "description": text});
    for (example, path) in
        [("github-actions", "/repos/o/r/pulls/7"), ("gitlab-ci", "/projects/5/merge_requests/7")]
    {
        let variables = [
            ("INVIGIL_EXAMINER_KEY", "made-up-secret-key"),
            ("ANTHROPIC_BASE_URL", &provider.url()),
            ("GITHUB_REPOSITORY", "o/r"),
            ("GITHUB_BASE_REF", "main"),
            ("RUNNER_TEMP", temp.to_str().unwrap()),
            ("TOKEN", TOKEN),
            ("NUMBER", "7"),
            ("HEAD_SHA", &head),
            ("CI_MERGE_REQUEST_PROJECT_ID", "5"),
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_COMMIT_SHA", &head),
            ("INVIGIL_API_TOKEN", TOKEN),
        ];
        let answers = [(path.into(), request.clone())].into();
        job(&project, example, &variables, answers).expect(0).says("1 turned green");
        assert!(!project.root.join("ran").exists());
    }
}
