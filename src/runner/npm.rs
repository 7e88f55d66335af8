//! Reads `package.json` scripts, to find the test runner behind `npm test`.

use serde_json::Value;

use super::commands::is_launcher;
use super::workspaces::{FanOut, spelt_out};
use super::{Detected, Project, Runner, node};
use crate::change::documents::json_manifest;
use crate::policy::CommandLine;

pub const MANIFESTS: &[&str] = &["package.json"];
pub const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// How many scripts are followed, one inside another.
const DEEPEST: usize = 4;

pub fn manifest(project: &Project<'_>) -> Value {
    json_manifest(project.text("package.json"))
}

pub fn has_test_script(project: &Project<'_>) -> bool {
    manifest(project)["scripts"]["test"]
        .as_str()
        .is_some_and(|script| !script.contains("no test specified"))
}

/// A command that starts a script of the package.
struct Call<'a> {
    script: &'a str,
    /// Each has a space before it.
    arguments: String,
    /// Package managers run `preNAME` before `NAME`, and `node --run` does not.
    runs_pre_script: bool,
}

impl<'a> Call<'a> {
    fn by_manager(script: &'a str) -> Self {
        Self { script, arguments: String::new(), runs_pre_script: true }
    }

    /// Reads `npm run NAME`, `pnpm NAME`, `node --run NAME` and the like.
    fn of(scripts: &Value, words: &[&'a str]) -> Option<Self> {
        let (rest, runs_pre_script) = match *words {
            ["node", "--run", ref rest @ ..] => (rest.to_vec(), false),
            ["node", option, ref rest @ ..] => {
                ([&[option.strip_prefix("--run=")?], rest].concat(), false)
            }
            // `bun test` is bun's own runner, whatever the scripts are called.
            ["bun", "test", ..] => return None,
            [manager, ref rest @ ..] if MANAGERS.contains(&manager) => (rest.to_vec(), true),
            _ => return None,
        };
        let mut rest = rest
            .into_iter()
            .filter(|word| !["run", "run-script", "--", "-s", "--silent"].contains(word));
        let script = rest.next()?;
        let arguments = rest.flat_map(|word| [" ", word]).collect();
        (scripts[script].is_string() && FanOut::of(&words.join(" ")).is_none()).then_some(Self {
            script,
            arguments,
            runs_pre_script,
        })
    }
}

/// The commands that a call comes to, in order.
fn steps(scripts: &Value, call: &Call<'_>, depth: usize) -> Vec<String> {
    let before = call.runs_pre_script.then(|| format!("pre{}", call.script));
    let names = before.as_deref().into_iter().chain([call.script]);
    let lines = names.filter_map(|name| scripts[name].as_str());
    let mut all = Vec::new();
    for step in
        lines.flat_map(|line| line.split("&&")).map(str::trim).filter(|step| !step.is_empty())
    {
        if let Some(step) = behind_launcher(scripts, step, depth) {
            all.push(step);
            continue;
        }
        match Call::of(scripts, &step.split_whitespace().collect::<Vec<_>>())
            .filter(|_| depth < DEEPEST)
        {
            Some(inner) => all.extend(steps(scripts, &inner, depth + 1)),
            None if FanOut::of(step).is_some() => all.push(step.into()),
            // The package's own programs are on the sandbox's PATH, and its manager may not be.
            None => all.push(
                ["pnpm exec ", "pnpm ", "yarn ", "npx "]
                    .iter()
                    .find_map(|launcher| {
                        step.strip_prefix(launcher).filter(|rest| !rest.starts_with('-'))
                    })
                    .unwrap_or(step)
                    .into(),
            ),
        }
    }
    all.last_mut().into_iter().for_each(|last| *last += &call.arguments);
    all
}

/// What `c8 npm run unit` comes to, if that script is one command.
fn behind_launcher(scripts: &Value, step: &str, depth: usize) -> Option<String> {
    let words: Vec<&str> = step.split(' ').collect();
    let call_at = |start| Some((&words[..start], Call::of(scripts, &words[start..])?));
    let (launcher, call) = (1..words.len()).find_map(call_at).filter(|_| depth < DEEPEST)?;
    if launcher.iter().find(|word| !word.contains('=')).is_some_and(|program| !is_launcher(program))
    {
        return None;
    }
    let [inner] = steps(scripts, &call, depth + 1).try_into().ok()?;
    // After a program, only `env` makes a variable of `NAME=value`.
    let env = if inner.split(' ').next()?.contains('=') { " env" } else { "" };
    Some(format!("{}{env} {inner}", launcher.join(" ")))
}

/// What a command such as `npm test` really runs.
pub fn expand(project: &Project<'_>, command: &[String]) -> Option<Vec<String>> {
    let scripts = &manifest(project)["scripts"];
    let quoted: Vec<_> =
        command.iter().map(|word| shlex::try_quote(word).unwrap_or_default()).collect();
    let call = Call::of(scripts, &quoted.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
    Some(CommandLine::Shell(steps(scripts, &call, 0).join(" && ")).words())
}

pub fn test_steps(project: &Project<'_>) -> Vec<String> {
    steps_of(project, "test")
}

pub fn steps_of(project: &Project<'_>, script: &str) -> Vec<String> {
    let steps = steps(&manifest(project)["scripts"], &Call::by_manager(script), 0).into_iter();
    steps.map(|step| node::under_its_runner(project, &step).unwrap_or(step)).collect()
}

/// Shell lines that set what npm would, for a script that reads its package's name or version.
pub fn variables(project: &Project<'_>) -> String {
    let manifest = manifest(project);
    let own = ["name", "version"].into_iter().filter_map(|key| {
        Some(format!(" npm_package_{key}={}", shlex::try_quote(manifest[key].as_str()?).ok()?))
    });
    format!("export npm_lifecycle_event=test{}\n", own.collect::<String>())
}

pub fn build_command(project: &Project<'_>) -> Option<&'static str> {
    manifest(project)["scripts"]["build"].is_string().then_some("npm run build")
}

pub fn is_build(step: &str) -> bool {
    let program = step.split(' ').next().unwrap_or_default();
    ["tsc", "tsup", "tshy", "babel", "rollup", "esbuild", "swc", "unbuild"].contains(&program)
        && !step.contains("--noEmit")
        || step.contains("build")
}

/// One line that makes the builds among these steps, if there are any.
pub fn builds_among(project: &Project<'_>, steps: &[String]) -> Option<String> {
    let builds = steps.iter().filter(|step| is_build(step));
    let builds: Vec<String> =
        builds.map(|step| spelt_out(project, step).unwrap_or_else(|| step.clone())).collect();
    (!builds.is_empty()).then(|| builds.join(" && "))
}

/// Each step as a suite, with the builds before it as its setup.
pub fn as_suites(project: &Project<'_>, steps: &[String]) -> Vec<Detected> {
    let own = steps.iter().enumerate().filter(|(_, step)| FanOut::of(step).is_none());
    let suites = own.map(|(index, step)| Detected {
        command: CommandLine::Shell(step.clone()).words(),
        setup: builds_among(project, &steps[..index]),
    });
    suites.collect()
}

/// The steps of the `test` script that start `runner`.
pub fn detect(project: &Project<'_>, runner: &dyn Runner) -> Vec<Detected> {
    let mut suites = as_suites(project, &test_steps(project));
    suites.retain(|suite| runner.recognises(&suite.command));
    suites
}

/// [`detect`], or the bare runner if it is a dependency and the script starts no known one.
pub fn detect_or_depend(
    project: &Project<'_>,
    runner: &dyn Runner,
    command: &[&str],
) -> Vec<Detected> {
    let manifest = manifest(project);
    let is_dependency = ["devDependencies", "dependencies"]
        .iter()
        .any(|list| !manifest[list][runner.name()].is_null());
    let is_known = |step: &String| {
        FanOut::of(step).is_some()
            || super::suites::recognised(&CommandLine::Shell(step.clone()).words()).is_some()
    };
    if is_dependency && !test_steps(project).iter().any(is_known) {
        return Detected::only(command);
    }
    detect(project, runner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_scripts_are_followed_and_a_loop_ends() {
        let scripts = serde_json::json!({"pretest": "tsc", "test": "pnpm lint && npm run unit -- --ci", "lint": "eslint .", "unit": "npx jest", "loop": "npm run loop"});
        assert_eq!(steps(&scripts, &Call::by_manager("test"), 0), ["tsc", "eslint .", "jest --ci"]);
        assert_eq!(steps(&scripts, &Call::by_manager("loop"), 0), ["npm run loop"]);
    }

    #[test]
    fn node_runs_a_script_without_its_pre_script() {
        let test = "node --run lint && node --run=unit -- --ci && node --run missing && node lint";
        let scripts =
            serde_json::json!({"test": test, "lint": "xo", "preunit": "tsc", "unit": "jest"});
        let expected = ["xo", "jest --ci", "node --run missing", "node lint"];
        assert_eq!(steps(&scripts, &Call::by_manager("test"), 0), expected);
    }

    #[test]
    fn a_script_behind_a_launcher_is_followed_if_it_is_one_command() {
        let table = [
            ("nyc npm run unit -- -b", "nyc env A=1 mocha -b"),
            ("c8 node --run unit -- -b", "c8 env A=1 mocha -b"),
            ("B=2 npm run lint", "B=2 xo"),
            ("c8 npm run both", "c8 npm run both"),
            ("echo npm run lint", "echo npm run lint"),
            ("c8 npm test", "c8 c8 c8 c8 c8 npm test"),
        ];
        for (test, expected) in table {
            let scripts = serde_json::json!({"test": test, "unit": "A=1 mocha", "lint": "xo", "both": "xo && mocha"});
            assert_eq!(steps(&scripts, &Call::by_manager("test"), 0), [expected]);
        }
    }
}
