//! The packages of an npm, pnpm or yarn workspace, and the scripts that run in each of them.
//!
//! The package manager is never started: it may be missing, or want the network, and each package's
//! runner has to be known for its results to be read.

use std::path::{Path, PathBuf};

use super::suites::recognised;
use super::{Detected, Project, javascript, npm};
use crate::change::documents::yaml_list;
use crate::policy::{CommandLine, Pattern, Patterns};

const DEPENDENCIES: [&str; 3] = ["dependencies", "devDependencies", "peerDependencies"];
/// Options that choose some of the packages.
const FILTERS: [&str; 5] = ["--workspace", "-w", "--filter", "-F", "--scope"];

/// A step of a script that runs another script in the workspace's packages.
pub struct FanOut {
    scripts: Vec<String>,
    /// The names or folders that it is limited to, if any.
    only: Vec<String>,
    /// It is a task runner, which builds what a package depends on first.
    builds_first: bool,
}

impl FanOut {
    pub fn of(step: &str) -> Option<Self> {
        let words = shlex::split(step)?;
        let words: Vec<&str> =
            words.iter().map(String::as_str).take_while(|word| *word != "--").collect();
        let (program, mut rest) = (*words.first()?, words[1..].iter().copied());
        let builds_first = ["turbo", "nx", "lerna"].contains(&program);
        let (mut scripts, mut only, mut is_recursive) = (Vec::new(), Vec::new(), builds_first);
        while let Some(word) = rest.next() {
            let (option, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            match option {
                // To pnpm, `-w` means the root.
                "-w" if program == "pnpm" => {}
                "workspace" if program == "yarn" => only.extend(rest.next().map(String::from)),
                _ if FILTERS.contains(&option) => {
                    only.extend(value.or_else(|| rest.next()).map(String::from))
                }
                "--workspaces" | "-ws" | "--ws" | "-r" | "--recursive" | "workspaces" => {
                    is_recursive = true
                }
                "--target" | "--targets" | "-t" => scripts
                    .extend(value.into_iter().flat_map(|list| list.split(',')).map(String::from)),
                "run" | "run-script" | "run-many" | "foreach" => {}
                _ if option.starts_with('-') => {}
                _ => scripts.push(word.into()),
            }
        }
        let is_manager = builds_first || npm::MANAGERS.contains(&program);
        (is_manager && (is_recursive || !only.is_empty())).then_some(Self {
            scripts,
            only,
            builds_first,
        })
    }

    /// A filter that is more than a name or a folder is taken to choose every package, so that
    /// none is left untested.
    fn includes(&self, member: &Member) -> bool {
        self.only.is_empty()
            || self.only.iter().any(|filter| {
                filter.contains(['*', '!', '[', '{', '^'])
                    || filter.contains("...")
                    || member.name == *filter
                    || member.name.ends_with(&format!("/{filter}"))
                    || member
                        .dir
                        .ancestors()
                        .any(|dir| dir.ends_with(filter.trim_start_matches("./")))
            })
    }
}

struct Member {
    dir: PathBuf,
    name: String,
    needs: Vec<String>,
}

/// The globs of the workspace's packages. One that starts with `!` leaves packages out.
fn globs(root: &Project<'_>) -> Vec<String> {
    let manifest = npm::manifest(root);
    let for_pnpm = yaml_list(&root.text("pnpm-workspace.yaml"), "packages");
    let listed = [&manifest["workspaces"], &manifest["workspaces"]["packages"], &for_pnpm];
    let globs = listed.into_iter().filter_map(|list| list.as_array()).flatten();
    globs.filter_map(|glob| glob.as_str().map(String::from)).collect()
}

/// Each comes after those that it depends on.
fn members(root: &Project<'_>) -> Vec<Member> {
    let globs = globs(root);
    let manifests = |is_negated: bool| {
        let wanted = globs.iter().filter(|glob| glob.starts_with('!') == is_negated);
        let list = wanted.map(|glob| format!("{}/package.json", glob.trim_start_matches('!')));
        Patterns::new(list.filter_map(|text| Pattern::try_from(text).ok()).collect()).ok()
    };
    let (Some(included), Some(excluded)) = (manifests(false), manifests(true)) else {
        return Vec::new();
    };
    let is_member = |path: &&Path| {
        path.ends_with("package.json")
            && path
                .strip_prefix(root.dir)
                .is_ok_and(|path| included.matches(path) && !excluded.matches(path))
    };
    let folders = root.files().filter(is_member).filter_map(Path::parent);
    let mut waiting: Vec<Member> = folders
        .filter(|dir| *dir != root.dir)
        .map(|dir| {
            let manifest = npm::manifest(&Project { dir, ..*root });
            let lists = DEPENDENCIES.iter().filter_map(|list| manifest[list].as_object());
            let needs = lists.flat_map(|list| list.keys().cloned()).collect();
            Member {
                dir: dir.into(),
                name: manifest["name"].as_str().unwrap_or_default().into(),
                needs,
            }
        })
        .collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready =
            |member: &Member| !waiting.iter().any(|other| member.needs.contains(&other.name));
        // In a cycle, any of them has to go first.
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
}

/// A shell command that runs `line` in the folder `to`, for a shell that is in `from`.
fn in_folder(from: &Path, to: &Path, line: &str) -> String {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    let up = from.iter().skip(shared).map(|_| "..".as_ref());
    let way: PathBuf = [".".as_ref()].into_iter().chain(up).chain(to.iter().skip(shared)).collect();
    let way = CommandLine::Words(vec![way.to_string_lossy().into()]).line();
    format!("(cd {way} && PATH=\"$PWD/node_modules/.bin:$PATH\" && {line})")
}

/// The command that runs a package's script, if it has one of this name.
fn script_of(member: &Member, script: &str, root: &Project<'_>, from: &Path) -> Option<String> {
    let steps = npm::steps_of(&Project { dir: &member.dir, ..*root }, script);
    (!steps.is_empty()).then(|| in_folder(from, &member.dir, &steps.join(" && ")))
}

/// What a step comes to in the workspace at `root`, or `None` if it does not fan out.
pub fn spelt_out(root: &Project<'_>, step: &str) -> Option<String> {
    let (fan_out, members) = (FanOut::of(step)?, members(root));
    let chosen = members.iter().filter(|member| fan_out.builds_first || fan_out.includes(member));
    let lines: Vec<String> = chosen
        .flat_map(|member| {
            fan_out.scripts.iter().filter_map(|name| script_of(member, name, root, root.dir))
        })
        .collect();
    (!lines.is_empty()).then(|| lines.join(" && "))
}

/// The packages that `member` depends on, directly or not, in the order to build them in.
fn needed_by<'a>(member: &Member, members: &'a [Member]) -> Vec<&'a Member> {
    let mut names: Vec<&String> = member.needs.iter().collect();
    let mut needed = Vec::new();
    for other in members.iter().rev().filter(|other| other.dir != member.dir) {
        if names.contains(&&other.name) {
            names.extend(&other.needs);
            needed.push(other);
        }
    }
    needed.reverse();
    needed
}

/// Whether other packages import it through files that are not committed.
fn is_used_built(member: &Member, root: &Project<'_>) -> bool {
    let project = Project { dir: &member.dir, ..*root };
    let manifest = npm::manifest(&project);
    let entries = format!("{} {}", manifest["main"], manifest["exports"]);
    let mut files = entries.split('"').filter(|text| javascript::is_script(Path::new(text)));
    files.any(|file| !file.contains('*') && !project.has(file.trim_start_matches("./")))
}

/// The suites of the workspace's packages: those that the root's `test` script runs, or all of them
/// if the root has no suite of its own. Each builds the packages that it needs first.
pub fn suites(root: &Project<'_>, has_own_suite: bool) -> Vec<(PathBuf, Detected)> {
    let (steps, members) = (npm::test_steps(root), members(root));
    let is_test = |name: &String| name.contains("test");
    let tests =
        steps.iter().enumerate().filter_map(|(index, step)| Some((index, FanOut::of(step)?)));
    let mut tests: Vec<_> =
        tests.filter(|(_, fan_out)| fan_out.scripts.iter().any(is_test)).collect();
    if tests.is_empty() && !has_own_suite {
        tests.push((
            0,
            FanOut { scripts: vec!["test".into()], only: Vec::new(), builds_first: false },
        ));
    }
    let mut found = Vec::new();
    for (index, fan_out) in &tests {
        let (everywhere, at_root): (Vec<&String>, Vec<&String>) = steps[..*index]
            .iter()
            .filter(|step| npm::is_build(step))
            .partition(|step| FanOut::of(step).is_some());
        for member in members.iter().filter(|member| fan_out.includes(member)) {
            let project = Project { dir: &member.dir, ..*root };
            let mut built = needed_by(member, &members);
            built.retain(|other| {
                !everywhere.is_empty() || (at_root.is_empty() && is_used_built(other, root))
            });
            built.extend((!everywhere.is_empty()).then_some(member));
            let mut builds: Vec<String> =
                at_root.iter().map(|step| in_folder(&member.dir, root.dir, step)).collect();
            builds.extend(
                built.iter().filter_map(|other| script_of(other, "build", root, &member.dir)),
            );
            let scripts = fan_out.scripts.iter().filter(|name| is_test(name));
            for suite in scripts.flat_map(|script| own_suites(&project, script)) {
                let lines: Vec<&str> =
                    builds.iter().chain(&suite.setup).map(String::as_str).collect();
                let setup = (!lines.is_empty()).then(|| lines.join(" && "));
                found.push((member.dir.clone(), Detected { setup, ..suite }));
            }
        }
    }
    found
}

/// The steps of the script that start a known runner, or else the whole of it.
fn own_suites(project: &Project<'_>, script: &str) -> Vec<Detected> {
    if project.test_files(javascript::is_script).next().is_none() {
        return Vec::new();
    }
    let steps = npm::steps_of(project, script);
    let mut found = npm::as_suites(project, &steps);
    found.retain(|suite| recognised(&suite.command).is_some());
    if found.is_empty() && !steps.is_empty() && !steps.concat().contains("no test specified") {
        found.push(Detected {
            command: CommandLine::Shell(steps.join(" && ")).words(),
            setup: None,
        });
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_managers_way_of_running_a_script_everywhere_is_known() {
        let everywhere = [
            "npm test --workspaces --if-present",
            "npm run test -ws",
            "pnpm -r --parallel run test",
            "yarn workspaces run test",
            "yarn workspaces foreach -A run test",
            "turbo run test --continue",
            "lerna run test -- --ci",
            "nx run-many -t test",
            "nx run-many --target=test",
        ];
        for step in everywhere {
            let fan_out = FanOut::of(step).unwrap();
            assert_eq!((fan_out.scripts, fan_out.only.len()), (vec!["test".into()], 0), "{step}");
        }
        for step in ["npm test -w a", "pnpm --filter=a test", "yarn workspace a test"] {
            assert_eq!(FanOut::of(step).unwrap().only, ["a"], "{step}");
        }
        for step in ["npm test", "pnpm -w test", "mocha -r setup", "npm test -- -w 2"] {
            assert!(FanOut::of(step).is_none(), "{step}");
        }
    }
}
