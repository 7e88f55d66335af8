//! The go command that compiles a file which the tests left out.

use super::Go;
use crate::change::building::{Compilation, Condition, Need, Subject, Toolchain};
use crate::change::modules::folder_of;
use crate::change::tree::Node;

const MAX_NESTING: usize = 32;
/// Each system, with an architecture that it runs on.
const SYSTEMS: &[(&str, &str)] = &[
    ("linux", HOST),
    ("windows", HOST),
    ("darwin", HOST),
    ("freebsd", HOST),
    ("netbsd", HOST),
    ("openbsd", HOST),
    ("android", "arm64"),
    ("ios", "arm64"),
    ("dragonfly", "amd64"),
    ("solaris", "amd64"),
    ("illumos", "amd64"),
    ("plan9", "amd64"),
    ("aix", "ppc64"),
    ("zos", "s390x"),
    ("js", "wasm"),
    ("wasip1", "wasm"),
];
const ARCHITECTURES: &[&str] = &[
    "amd64", "arm64", "386", "arm", "riscv64", "ppc64", "ppc64le", "s390x", "loong64", "mips",
    "mipsle", "mips64", "mips64le", "wasm",
];
const HOST: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

impl Toolchain for Go {
    fn needs(&self, file: &Subject) -> Vec<Need> {
        let name = file.path.rsplit('/').next().unwrap_or_default();
        let stem = name.trim_end_matches(".go").trim_end_matches("_test");
        let endings = stem.split('_').skip(1).collect::<Vec<_>>();
        let by_name = endings.into_iter().rev().take(2).take_while(|word| is_platform(word));
        let by_name = by_name.map(|word| Condition::Flag(word.to_owned()));
        let condition = Condition::All(by_name.chain(file.conditions.iter().cloned()).collect());
        let choices =
            condition.choices(|flag| !is_platform(flag) && !is_always_set(flag) && flag != "unix");
        let platforms =
            SYSTEMS.iter().copied().chain(ARCHITECTURES.iter().map(|&other| ("linux", other)));
        let mut builds =
            platforms.flat_map(|platform| choices.iter().map(move |tags| (platform, tags)));
        let found = builds.find(|&((system, architecture), tags)| {
            let is_unix = !matches!(system, "windows" | "plan9" | "js" | "wasip1");
            condition.holds(&|flag| {
                [system, architecture].contains(&flag)
                    || tags.contains(&flag)
                    || is_always_set(flag)
                    || flag == "unix" && is_unix
            })
        });
        let Some(((system, architecture), tags)) = found else {
            return vec![Need::Impossible(condition.out_of_reach())];
        };
        let is_host = (system, architecture) == SYSTEMS[0];
        if file.was_loaded && is_host && tags.is_empty() {
            return Vec::new();
        }
        let platform = if is_host {
            String::new()
        } else {
            format!("env GOOS={system} GOARCH={architecture}")
        };
        let action = if name.ends_with("_test.go") { "test -c -vet=off" } else { "build" };
        let command = format!("{platform} go {action} -buildvcs=false -o /dev/null");
        let mut words: Vec<String> = command.split_whitespace().map(str::to_owned).collect();
        // By convention, a file with this tag is a program of its own.
        match tags.contains(&"ignore") {
            true => words.push(format!("./{name}")),
            false => words.extend((!tags.is_empty()).then(|| format!("-tags={}", tags.join(",")))),
        }
        vec![Need::Compile(Compilation { folder: folder_of(file.path).to_owned(), words })]
    }

    fn marks_a_condition(&self) -> Option<&'static str> {
        Some("//go:build")
    }

    fn conditional_code<'t>(&self, root: Node<'t>) -> Vec<(Condition, Node<'t>)> {
        let heading = root.tokens().take_while(|node| node.is_comment());
        let constraints = heading.filter_map(|comment| comment.text().strip_prefix("//go:build "));
        constraints.map(|constraint| (parsed(constraint, MAX_NESTING), root)).collect()
    }
}

fn is_platform(word: &str) -> bool {
    SYSTEMS.iter().any(|(system, _)| *system == word) || ARCHITECTURES.contains(&word)
}

fn is_always_set(flag: &str) -> bool {
    matches!(flag, "gc" | "cgo") || flag.starts_with("go1.")
}

fn parsed(constraint: &str, depth: usize) -> Condition {
    let text = constraint.trim();
    let Some(depth) = depth.checked_sub(1) else { return Condition::Any(Vec::new()) };
    let parts = |operator: char| {
        let mut open = 0;
        let divides = |c: char| {
            open += i32::from(c == '(') - i32::from(c == ')');
            c == operator && open == 0
        };
        let parts: Vec<&str> = text.split(divides).filter(|part| !part.is_empty()).collect();
        (parts.len() > 1).then(|| parts.into_iter().map(|part| parsed(part, depth)).collect())
    };
    let negated = || Some(Condition::Not(Box::new(parsed(text.strip_prefix('!')?, depth))));
    let bracketed = || Some(parsed(text.strip_prefix('(')?.strip_suffix(')')?, depth));
    let compound = parts('|').map(Condition::Any).or_else(|| parts('&').map(Condition::All));
    compound.or_else(negated).or_else(bracketed).unwrap_or_else(|| Condition::Flag(text.to_owned()))
}
