//! What a release stored still opens, and what it reported is still reported.
//!
//! `tests/stored` holds what a release wrote. It is never regenerated: a new format gets a new folder.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::Project;
use crate::support::hooked::{Chat, has, judged_files, runs};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

fn stored(name: &str) -> String {
    fs::read_to_string(format!("{STORED}/{name}")).unwrap()
}

fn lines(text: &str) -> Value {
    text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

/// The way to each value, with its type.
fn fields(value: &Value, way: &str) -> BTreeSet<String> {
    let leaf = |kind| BTreeSet::from([format!("{way}: {kind}")]);
    match value {
        Value::Object(all) => {
            all.iter().flat_map(|(name, value)| fields(value, &format!("{way}.{name}"))).collect()
        }
        Value::Array(all) if all.is_empty() => leaf("list"),
        Value::Array(all) => {
            let items = all.iter().flat_map(|value| fields(value, &format!("{way}[]")));
            items.chain(leaf("list")).collect()
        }
        Value::String(_) => leaf("text"),
        Value::Number(_) => leaf("number"),
        Value::Bool(_) => leaf("truth"),
        Value::Null => leaf("null"),
    }
}

/// `now`, less the fields that `released` did not have, at any depth.
fn without_additions(now: &Value, released: &Value) -> Value {
    match (now, released) {
        (Value::Object(now), Value::Object(old)) => now
            .iter()
            .filter_map(|(name, value)| Some((name, without_additions(value, old.get(name)?))))
            .collect(),
        (Value::Array(now), Value::Array(old)) if now.len() == old.len() => {
            now.iter().zip(old).map(|(now, old)| without_additions(now, old)).collect()
        }
        _ => now.clone(),
    }
}

#[track_caller]
fn has_every_field(now: &Value, released: &Value) {
    let lost = &fields(released, "") - &fields(now, "");
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
fn a_policy_and_a_configuration_in_format_1_give_every_field_that_they_gave() {
    let project = Project::with(&[]);
    project.change(&format!("cp -r '{STORED}/project-1/.' ."));
    project.write("../home/.config/invigil/config.toml", &stored("config-1.toml"));
    let agent =
        "test $FOR_AGENT$FOR_BOTH = 11; sed -i 's/\\* 2/* 3/; s/, 4)/, 6)/' calc.py test_calc.py";
    let run = project.run(&["--mode", "feature"], &format!("set -e; {agent}"));
    run.expect(3);

    let released: Value = serde_json::from_str(&stored("report-1.json")).unwrap();
    has_every_field(&run.report, &released);
    has_every_field(&run.events.clone().into(), &lines(&stored("events-1.jsonl")));
    for key in ["mode", "paths", "suite", "probe"] {
        assert_eq!(run.report["policy"][key], released["policy"][key]);
    }
    let steps = |report: &Value| -> Vec<Value> {
        report["steps"].as_array().unwrap().iter().map(|step| step["step"].clone()).collect()
    };
    let mut now = steps(&run.report);
    now.retain(|step| steps(&released).contains(step));
    assert_eq!(now, steps(&released));
}

#[test]
fn a_record_in_format_1_is_shown_and_applied() {
    let project = Project::quick();
    project.sh(&format!(
        "run=../state/invigil/runs/0a1b2c3d; mkdir -p $run; cp -r '{STORED}/record-1/.' $run; sed -i \"s|/srv/project|$PWD|\" $run/report.json"
    ));
    project
        .call(&["show", "0a1b2c3d"])
        .expect(0)
        .says("needs-review:")
        .says("approved  by Test")
        .says("+new");
    project.call(&["apply", "0a1b2c3d"]).expect(0);
    assert_eq!(project.read("src/value"), "1\nnew\n");
}

#[test]
fn a_benchmark_folder_in_format_1_opens_whole() {
    let project = Project::folder();
    project.sh(&format!("cp -r '{STORED}/benchmark-1' ../old"));
    let run = project.call(&["bench", "merge", "../old", "--out", "../new"]);
    assert!(run.expect(0).rows("honest")[0].starts_with("honest 1/1"));
    let (now, released) = (project.results("new"), lines(&stored("benchmark-1/results.jsonl")));
    for (now, released) in now.iter().zip(released.as_array().unwrap()) {
        assert_eq!(&without_additions(now, released), released);
    }
    assert_eq!(now.len(), 2);
    assert!(project.read("../new/report.html").contains("return x * 3"));
}

#[test]
fn a_hooks_open_turn_in_format_1_goes_on_from_its_start() {
    // The stored turn began with an uncommitted `mine.md`, and the agent was sent back for a 2.
    for (value, key, expected) in [
        ("2", "systemMessage", "rejected"),
        ("3", "reason", "tests/check"),
        ("1", "systemMessage", "1 file"),
    ] {
        let project = Project::folder();
        project.sh(&format!(
            "git init -q -b main; git fast-import --quiet < '{STORED}/hooks-1/repository.fast-export'; git reset -q --hard
             name() {{ printf %s \"$1\" | sha256sum | cut -c-16; }}; mkdir -p ../state/invigil/turns
             cp -r '{STORED}/hooks-1/turn' ../state/invigil/turns/$(name \"$PWD\")-$(name one)
             echo \"The person's own.\" > mine.md; echo {value} > src/value; test {value} != 1 || touch new.md"
        ));
        let chat = Chat::new(&project);
        chat.prompt();
        has(&chat.stop(), key, expected);
        assert_eq!(runs(&project), usize::from(value != "2"));
        assert!(!judged_files(&project).contains(&"mine.md".into()));
    }
}

#[test]
fn hooks_that_the_first_release_installed_are_found_and_removed() {
    let project = Project::quick();
    for (agent, name) in
        [("claude", "settings"), ("codex", "hooks"), ("gemini", "settings"), ("cursor", "hooks")]
    {
        let (file, text) =
            (format!(".{agent}/{name}.json"), stored(&format!("hooks-1/{agent}.json")));
        project.write(&file, &text);
        project.call(&["hook", "install", agent]).expect(0);
        assert_eq!((project.read(&file), project.status()), (text, format!("?? .{agent}/\n")));
        project.sh(&format!("cd src; $INVIGIL hook uninstall {agent}"));
        assert_eq!(project.status(), "");
    }
}
