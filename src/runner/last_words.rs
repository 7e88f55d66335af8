//! Picks the lines of a command's output that explain why it failed.

use super::PLANTED;
use crate::text::Untrusted;

const MOST_LINES: usize = 8;

/// The end of the output, after its first error if that is not among those lines.
pub fn last_words(log: &str) -> Vec<Untrusted> {
    let said = log.lines().rev().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<Untrusted> = said.take(MOST_LINES).map(Untrusted::headline).collect();
    let error = first_error(log).map(Untrusted::headline);
    let is_shown = |error: &Untrusted| lines.iter().any(|line| line.raw().contains(error.raw()));
    let error = error.filter(|error| !is_shown(error));
    lines.extend(error);
    lines.reverse();
    lines
}

/// The first line of a runner's output that states an error. Its last lines are often only a summary.
pub fn first_error(log: &str) -> Option<&str> {
    let signs = [
        "Error: ",
        "Error [",
        "error TS",
        "Fatal error",
        "[ERROR] ",
        "ERROR: ",
        "CMake Error",
        "Could not ",
    ];
    let mut lines = log.lines().map(str::trim).filter(|line| !line.contains(PLANTED));
    lines.find(|line| signs.iter().any(|sign| line.contains(sign)))
}

/// The output without the failures of the planted tests, whose names hold `token`. A failure is a
/// line that names the test or gives its message, the lines indented below that, and any quoted
/// source just above it.
pub fn without_planted(log: &str, token: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_quoted_source = |line: &&str| {
        line.split_once('|').is_some_and(|(number, _)| number.trim().parse::<usize>().is_ok())
    };
    let (mut kept, mut failure_indent) = (Vec::new(), None);
    for line in log.lines() {
        if failure_indent.is_some_and(|above| indent(line) > above) {
            continue;
        }
        let is_planted = line.contains(PLANTED) || line.to_ascii_lowercase().contains(token);
        failure_indent = is_planted.then(|| indent(line));
        if is_planted {
            while kept.pop_if(|line| is_quoted_source(line)).is_some() {}
        } else {
            kept.push(line);
        }
    }
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_planted_failure_goes_with_its_source_and_its_trace() {
        let log = "a.test.js:\n8 | // @ts-ignore\n9 | ;xyz.test()\n      ^\nerror: planted by invigil\n    \
                   at a.test.js:9\n(fail) TestZxyz\nerror: the ledger is closed\n    at fee.js:1";
        let expected = "a.test.js:\nerror: the ledger is closed\n    at fee.js:1";
        assert_eq!(without_planted(log, "xyz"), expected);
    }

    #[test]
    fn the_first_error_is_shown_before_a_long_summary() {
        let log = format!("Error: {PLANTED}\nTypeError: no rate\n{}", "summary\n".repeat(20));
        let lines = last_words(&log);
        assert_eq!((lines[0].raw(), lines.len()), ("TypeError: no rate", MOST_LINES + 1));
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn unindented_lines_of_the_projects_own_always_stay(
            lines in prop::collection::vec("( *(xyz|planted by invigil|at)|own [a-f]{1,5})", 0..12),
        ) {
            let kept = without_planted(&lines.join("\n"), "xyz");
            let is_own = |line: &&str| line.starts_with("own");
            prop_assert!(kept.lines().filter(is_own).eq(lines.iter().map(String::as_str).filter(is_own)));
            prop_assert!(!kept.contains("xyz") && !kept.contains(PLANTED));
        }
    }
}
