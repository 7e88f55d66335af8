//! Reads `package.json` scripts, to find the test runner behind `npm test`.

use serde_json::Value;

use super::{Detected, Project, Runner};
use crate::policy::CommandLine;

pub const MANIFESTS: &[&str] = &["package.json"];

fn manifest(project: &Project<'_>) -> Value {
    serde_json::from_str(project.text("package.json").trim_start_matches('\u{feff}'))
        .unwrap_or_default()
}

pub fn has_test_script(project: &Project<'_>) -> bool {
    manifest(project)["scripts"]["test"]
        .as_str()
        .is_some_and(|script| !script.contains("no test specified"))
}

/// The script that `npm run NAME`, `pnpm NAME` and the like start, and the arguments passed to it.
fn invoked<'a>(scripts: &Value, words: &[&'a str]) -> Option<(&'a str, String)> {
    let (manager, rest) = words.split_first()?;
    let mut rest =
        rest.iter().filter(|word| !["run", "run-script", "--", "-s", "--silent"].contains(word));
    let name = *rest.next()?;
    (["npm", "pnpm", "yarn", "bun"].contains(manager) && scripts[name].is_string())
        .then(|| (name, rest.flat_map(|word| [" ", word]).collect()))
}

/// The commands that a script comes to, in order.
fn steps(scripts: &Value, name: &str, depth: usize) -> Vec<String> {
    let lines =
        [format!("pre{name}"), name.into()].map(|name| scripts[name].as_str().unwrap_or_default());
    let mut all = Vec::new();
    for step in lines
        .iter()
        .flat_map(|line| line.split("&&"))
        .map(str::trim)
        .filter(|step| !step.is_empty())
    {
        match invoked(scripts, &step.split_whitespace().collect::<Vec<_>>()).filter(|_| depth < 4) {
            Some((inner, arguments)) => {
                all.extend(steps(scripts, inner, depth + 1));
                all.last_mut().into_iter().for_each(|last| *last += &arguments);
            }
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
    all
}

/// What a command such as `npm test` really runs.
pub fn expand(project: &Project<'_>, command: &[String]) -> Option<Vec<String>> {
    let scripts = &manifest(project)["scripts"];
    let quoted: Vec<_> =
        command.iter().map(|word| shlex::try_quote(word).unwrap_or_default()).collect();
    let (name, arguments) =
        invoked(scripts, &quoted.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
    Some(CommandLine::Shell(steps(scripts, name, 0).join(" && ") + &arguments).words())
}

/// The step of the `test` script that starts `runner`, with the builds before it as its setup.
pub fn detect(project: &Project<'_>, runner: &dyn Runner) -> Vec<Detected> {
    let steps = steps(&manifest(project)["scripts"], "test", 0);
    let command = |step: &String| CommandLine::Shell(step.clone()).words();
    let builds = |step: &&String| {
        let program = step.split(' ').next().unwrap_or_default();
        ["tsc", "tsup", "tshy", "babel", "rollup", "esbuild", "swc", "unbuild"].contains(&program)
            && !step.contains("--noEmit")
            || step.contains("build")
    };
    let found = steps.iter().enumerate().filter(|(_, step)| runner.recognises(&command(step)));
    let suites = found.map(|(index, step)| {
        let setup: Vec<&str> = steps[..index].iter().filter(builds).map(String::as_str).collect();
        Detected { command: command(step), setup: (!setup.is_empty()).then(|| setup.join(" && ")) }
    });
    suites.collect()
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
        super::suites::recognised(&CommandLine::Shell(step.clone()).words()).is_some()
    };
    if is_dependency && !steps(&manifest["scripts"], "test", 0).iter().any(is_known) {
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
        assert_eq!(steps(&scripts, "test", 0), ["tsc", "eslint .", "jest --ci"]);
        assert_eq!(steps(&scripts, "loop", 0), ["npm run loop"]);
    }
}
