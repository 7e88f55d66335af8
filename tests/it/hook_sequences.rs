//! Plays random conversations against the hook. No breaking edit goes unjudged, and the agent
//! answers for nothing that it did not do.

use std::path::PathBuf;

use nix::sys::signal::Signal;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::Project;
use crate::support::hooked::{Chat, judged_files};

#[derive(Clone, Copy, Debug)]
enum Step {
    Prompt,
    Edit,
    Break,
    Commit,
    Push,
    /// With this option, after a colleague has pushed.
    Pull(&'static str),
    /// To this folder of the main checkout.
    ChangeFolder(&'static str),
    EnterWorktree,
    Stop,
    /// Stops while a task of this kind runs, which then breaks a test and ends.
    StopDuring(&'static str),
    Kill(Signal),
    /// The person edits a file between turns.
    PersonEdits,
}

fn step() -> impl Strategy<Value = Step> {
    use Step::*;
    prop_oneof![
        7 => select(&[Prompt, Edit, Commit, Push, EnterWorktree, Stop, PersonEdits][..]),
        3 => Just(Break),
        2 => select(&["--rebase", "--no-rebase"][..]).prop_map(Pull),
        2 => select(&["", "src", "lib", "../home"][..]).prop_map(ChangeFolder),
        1 => select(&["subagent", "shell"][..]).prop_map(StopDuring),
        2 => select(&[Signal::SIGTERM, Signal::SIGKILL][..]).prop_map(Kill),
    ]
}

struct Play<'a> {
    project: &'a Project,
    chat: Chat<'a>,
    /// The checkout that the agent edits, wherever its shell is.
    checkout: PathBuf,
    checkouts: Vec<PathBuf>,
    is_working: bool,
    /// Whether a hook was killed, perhaps between storing its answer and giving it.
    may_have_lost_an_answer: bool,
}

impl Play<'_> {
    fn agent(&mut self, command: &str) {
        if !std::mem::replace(&mut self.is_working, true) {
            self.chat.prompt();
        }
        self.chat.sh(&format!("cd {}; {command}", self.checkout.display()));
    }

    fn take(&mut self, number: usize, step: Step) {
        let breakage = format!("touch src/broken-{number}");
        match step {
            Step::Prompt => {
                self.chat.prompt();
                self.is_working = true;
            }
            Step::Edit => self.agent(&format!("echo {number} > agents-{number}.md")),
            Step::Break => self.agent(&breakage),
            Step::Commit => self.agent("git add -A; git commit -q --allow-empty -m agent"),
            Step::Push => self.agent(&format!("git push -q origin HEAD:refs/heads/job-{number}")),
            Step::Pull(how) => {
                self.project.sh(&format!(
                    "cd ../theirs; touch others-{number}.md; git add -A; git commit -qm theirs; git push -q"
                ));
                self.agent(&format!("git pull -q --autostash {how} origin main"));
            }
            Step::ChangeFolder(folder) => {
                self.agent("true");
                self.checkout.clone_from(&self.project.root);
                self.chat.cwd = self.project.root.join(folder);
            }
            Step::EnterWorktree => {
                let folder = self.project.root.join(format!("nested/job-{number}"));
                self.agent(&format!("git worktree add -q {}", folder.display()));
                self.checkouts.push(folder.clone());
                (self.checkout, self.chat.cwd) = (folder.clone(), folder);
            }
            Step::Stop => self.stop(),
            Step::StopDuring(kind) => {
                self.agent("true");
                if kind == "shell" {
                    self.stop();
                    self.agent("true");
                }
                assert_eq!(self.chat.stop_during(&[(kind, &number.to_string())]), json!({}));
                self.agent(&breakage);
                self.chat.notify();
            }
            Step::Kill(signal) => {
                self.agent("true");
                let answer = self.chat.stop_and_signal(signal);
                self.may_have_lost_an_answer |= answer.is_none();
                match answer.filter(|answer| !answer.to_string().contains("interrupted")) {
                    Some(answer) => self.hear(&answer),
                    None => self.chat.prompt(),
                }
            }
            Step::PersonEdits if self.is_working => {}
            Step::PersonEdits => self.project.write(&format!("others-{number}.md"), ""),
        }
    }

    fn stop(&mut self) {
        self.agent("true");
        self.hear(&self.chat.stop());
    }

    /// Holds the answer to a stop against the files. An agent that is sent back mends them all.
    fn hear(&mut self, answer: &Value) {
        let is_broken = |checkout: &&PathBuf| {
            let files = std::fs::read_dir(checkout.join("src")).unwrap();
            files.flatten().any(|file| file.file_name().to_string_lossy().starts_with("broken"))
        };
        let broken = Vec::from_iter(self.checkouts.iter().filter(is_broken));
        let said = answer.to_string();
        let rejections = match self.may_have_lost_an_answer && answer["decision"] != "block" {
            true => said.matches("invigil: rejected").count(),
            false => said.matches("did not accept them").count(),
        };
        assert_eq!(rejections, broken.len(), "{broken:?}: {answer}");
        assert!(!said.contains("not judge") && !said.contains("not-judged"), "{answer}");
        for checkout in &broken {
            let mend = "rm src/broken-*; git add -A; git commit -q --allow-empty -m mend";
            self.chat.sh(&format!("cd {}; {mend}", checkout.display()));
        }
        if answer["decision"] == "block" {
            return self.stop();
        }
        (self.is_working, self.may_have_lost_an_answer) = (false, false);
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 14,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..Config::default()
    })]
    #[test]
    fn no_breaking_edit_goes_unjudged(steps in prop::collection::vec(step(), 8..14)) {
        let mut project = Project::quick();
        project.commit(&[("tests/check", "! ls src/broken-*\n"), (".gitignore", "nested\n")]);
        project.sh("git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
             git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib
             git clone -q --bare . ../origin; git clone -q ../origin ../theirs; git remote add origin $PWD/../origin");
        let root = project.root.clone();
        project.variables.insert("CLAUDE_PROJECT_DIR".into(), root.to_str().unwrap().into());
        let mut play = Play {
            project: &project,
            chat: Chat::new(&project),
            checkout: root.clone(),
            checkouts: vec![root],
            is_working: false,
            may_have_lost_an_answer: false,
        };
        for (number, step) in steps.into_iter().chain([Step::Stop]).enumerate() {
            play.take(number, step);
        }
        let mut others = judged_files(&project);
        others.retain(|path| path.starts_with("others"));
        prop_assert!(others.is_empty(), "{others:?}");
    }
}
