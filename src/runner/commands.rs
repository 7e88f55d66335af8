//! Reads and extends a suite's command, which may be a list of words or a line for the shell.

use std::path::Path;

use super::file_name;

/// The words of a command, or of the last command in a shell line of the form `a && b`.
pub fn last_command(command: &[String]) -> Vec<String> {
    match shell_line(command) {
        Some(line) if line.replace("&&", "").contains([';', '|', '&', '>', '\n', '#']) => {
            Vec::new()
        }
        Some(line) => line.rsplit("&&").next().and_then(shlex::split).unwrap_or_default(),
        None => command.to_vec(),
    }
}

pub fn shell_line(command: &[String]) -> Option<&str> {
    match command {
        [shell, flag, line]
            if ["sh", "bash"].contains(&file_name(Path::new(shell))) && flag == "-c" =>
        {
            Some(line)
        }
        _ => None,
    }
}

/// Whether this program runs another that its arguments name. It may carry a version, as `python3.12` does.
pub fn is_launcher(name: &str) -> bool {
    const LAUNCHERS: [&str; 21] = [
        "env",
        "cross-env",
        "timeout",
        "nice",
        "xvfb-run",
        "uv",
        "poetry",
        "pdm",
        "hatch",
        "pipenv",
        "coverage",
        "npx",
        "pnpm",
        "yarn",
        "node",
        "c8",
        "nyc",
        "python",
        "pypy",
        "bundle",
        "php",
    ];
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    LAUNCHERS.contains(&name) || LAUNCHERS.contains(&unversioned)
}

/// Whether the command starts one of these programs, perhaps through a launcher such as `uv run`.
pub fn starts(command: &[String], programs: &[&str]) -> bool {
    let words = last_command(command);
    let mut names = words
        .iter()
        .filter(|word| !word.contains('='))
        .map(|word| file_name(Path::new(word)))
        .peekable();
    let is_launched = names.peek().is_some_and(|first| is_launcher(first));
    names.take(if is_launched { usize::MAX } else { 1 }).any(|name| programs.contains(&name))
}

pub fn with_arguments(command: &[String], arguments: Vec<String>) -> Vec<String> {
    match shell_line(command) {
        Some(line) => vec![
            command[0].clone(),
            "-c".into(),
            format!("{line} {}", crate::policy::CommandLine::Words(arguments).line()),
        ],
        None => [command.to_vec(), arguments].concat(),
    }
}

/// The command without these `flags`, and without these `options` and their values. Some runners
/// refuse an option that is given twice.
pub fn without_options(command: &[String], flags: &[&str], options: &[&str]) -> Vec<String> {
    let keep = |words: Vec<&str>| {
        let (mut words, mut kept) = (words.into_iter().peekable(), Vec::new());
        while let Some(word) = words.next() {
            let name = word.split('=').next().unwrap_or(word);
            let is_value = |next: &&str| {
                options.contains(&name)
                    || ["true", "false"].contains(next)
                    || next.parse::<u32>().is_ok()
            };
            if !flags.contains(&name) && !options.contains(&name) {
                kept.push(word.to_owned());
            } else if name == word {
                words.next_if(is_value);
            }
        }
        kept
    };
    match shell_line(command) {
        Some(line) => {
            let (earlier, last) = line.split_at(line.rfind("&&").unwrap_or(0));
            let last = keep(last.split(' ').collect()).join(" ");
            vec![command[0].clone(), "-c".into(), format!("{earlier}{last}")]
        }
        None => keep(command.iter().map(String::as_str).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::CommandLine;

    #[test]
    fn an_option_is_dropped_in_every_spelling_and_only_from_the_last_command() {
        let without = |line: &str| {
            let command = CommandLine::Shell(line.into()).words();
            without_options(&command, &["--bail", "--watch"], &["-R"]).join(" ")
        };
        assert_eq!(without("run --bail 1 --watch=false -R dot src"), "run src");
        assert_eq!(without("run --bail src"), "run src");
        assert_eq!(without("cp -R a b && A=1 run --bail=2"), "sh -c cp -R a b && A=1 run");
    }
}
