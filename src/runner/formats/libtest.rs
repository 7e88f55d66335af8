//! Reads the text that `cargo test` and its test binaries print.

use std::collections::HashMap;

use crate::judge::{Case, Outcome, Results, Unloaded};

/// What one test binary printed.
struct Section<'a> {
    group: String,
    lines: Vec<&'a str>,
}

pub fn parse(log: &str) -> (Vec<Case>, Results) {
    let (mut cases, mut results) = (Vec::new(), Results::default());
    let mut sections: Vec<Section<'_>> = Vec::new();
    for line in log.lines() {
        match (heading(line), sections.last_mut()) {
            (Some(group), _) => sections.push(Section { group, lines: Vec::new() }),
            (None, Some(section)) => section.lines.push(line),
            (None, None) => {}
        }
    }
    if sections.is_empty() {
        results.unloaded.extend(build_failure(log));
    }
    for section in &sections {
        section.read(&mut cases, &mut results);
    }
    (cases, results)
}

/// A failure that a patch could mend, unlike a missing package or toolchain.
pub fn build_failure(log: &str) -> Option<Unloaded> {
    let refused =
        ["error: could not compile", "error: failed to parse manifest", "error: can't find"];
    let first = log.lines().find(|line| line.starts_with("error"))?;
    refused
        .iter()
        .any(|sign| log.contains(sign))
        .then(|| Unloaded::new("cargo build", "", first, true))
}

/// `Running unittests src/lib.rs (target/debug/deps/name-hash)` or `Doc-tests name`.
fn heading(line: &str) -> Option<String> {
    if let Some(name) = line.strip_prefix("   Doc-tests ") {
        return Some(format!("doctests ({name})"));
    }
    let (target, binary) =
        line.strip_prefix("     Running ")?.strip_suffix(')')?.rsplit_once(" (")?;
    let (name, _hash) = binary.rsplit('/').next()?.rsplit_once('-')?;
    Some(format!("{} ({name})", target.trim_start_matches("unittests ")))
}

/// The sum of the counts in `test result: ok. 1 passed; 0 failed; 0 ignored; ...`.
fn total(line: &str) -> Option<usize> {
    let (_, counts) = line.split_once("test result: ")?.1.split_once(". ")?;
    let mut counts = counts.split("; ");
    let mut next =
        |word| counts.next()?.strip_suffix(word)?.parse::<u32>().ok().map(|count| count as usize);
    Some(next(" passed")? + next(" failed")? + next(" ignored")?)
}

impl Section<'_> {
    fn read(&self, cases: &mut Vec<Case>, results: &mut Results) {
        let says = |sign: &str| self.lines.iter().find(|line| line.trim_start().starts_with(sign));
        let started = self
            .lines
            .iter()
            .filter(|line| line.starts_with("running ") && line.contains(" test"))
            .count();
        if started == 0 {
            // A target with `harness = false` is one test, judged by its exit status.
            let failure = says("error: test failed").or(says("error: doctest failed"));
            let outcome = if failure.is_some() { Outcome::Failed } else { Outcome::Passed };
            cases.push(Case::new(&self.group, &self.group, outcome, failure.unwrap_or(&"")));
            return;
        }
        let totals: Vec<usize> = self.lines.iter().filter_map(|line| total(line)).collect();
        let finished = totals.len() >= started;
        let (listed, failures) = self.tests();
        if !finished {
            let cause =
                says("process didn't exit").unwrap_or(&"it ended before it had run every test");
            let cause = cause.rsplit_once("` ").map_or(*cause, |(_, how)| how);
            results.unloaded.push(Unloaded::new(&self.group, &self.group, cause, false));
        } else if listed.len() < totals.iter().sum() {
            results.broken = Some("its list of tests is shorter than its own count".into());
        } else if says("process didn't exit").is_some() {
            results.objection = Some("a test binary crashed after its tests".into());
        }
        for (name, said) in listed {
            let name = [" - should panic", " - compile fail", " - compile"]
                .iter()
                .find_map(|end| name.strip_suffix(end))
                .unwrap_or(name);
            // What a test prints can come between its name and its `ok`; the closing list cannot be garbled.
            let outcome = match said {
                _ if said.starts_with("FAILED") || failures.contains_key(name) => Outcome::Failed,
                _ if said.starts_with("ignored") => Outcome::Disabled,
                _ if finished || said == "ok" => Outcome::Passed,
                _ => continue,
            };
            cases.push(Case::new(
                name,
                &self.group,
                outcome,
                failures.get(name).map_or("", String::as_str),
            ));
        }
    }

    /// Each test with what was said of it, and each failure with its message.
    fn tests(&self) -> (Vec<(&str, &str)>, HashMap<&str, String>) {
        let (mut listed, mut failures) = (Vec::new(), HashMap::new());
        let (mut in_failures, mut in_list) = (false, false);
        for (index, line) in self.lines.iter().enumerate() {
            if *line == "failures:" || *line == "successes:" {
                (in_failures, in_list) = (true, *line == "failures:");
            } else if total(line).is_some() {
                (in_failures, in_list) = (false, false);
            } else if let Some(name) =
                line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"))
            {
                if std::mem::take(&mut in_list) || !failures.is_empty() {
                    failures.insert(name, panic_message(&self.lines[index + 1..]));
                }
            } else if let Some(name) = line.strip_prefix("    ").filter(|_| in_list) {
                failures.entry(name).or_default();
            } else if let Some((before, said)) = line.split_once(" ... ").filter(|_| !in_failures) {
                listed.extend(before.split_once("test ").map(|(_, name)| (name.trim(), said)));
            }
        }
        (listed, failures)
    }
}

/// The lines after `panicked at`, on one line.
pub fn panic_message(lines: &[&str]) -> String {
    let own: Vec<&str> = lines
        .iter()
        .take(200)
        .take_while(|line| !line.starts_with("---- "))
        .map(|line| line.trim())
        .filter(|line| !line.is_empty())
        .collect();
    let start =
        own.iter().position(|line| line.contains("panicked at")).map_or(0, |index| index + 1);
    let said = own[start..].iter().take(3).take_while(|line| {
        !["note:", "stack backtrace", "failures:"].iter().any(|end| line.starts_with(end))
    });
    said.copied().collect::<Vec<_>>().join("  ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const LOG: &str = "     Running unittests src/lib.rs (target/debug/deps/ledger-0a1b)

running 3 tests
test a ... noise from a child
ok
test b - should panic ... FAILED
test c ... ignored, slow

failures:

---- b stdout ----
test forged ... ok
thread 'b' panicked at src/lib.rs:9:5:
boom

failures:
    b

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out";

    #[test]
    fn printed_text_neither_hides_nor_adds_a_test() {
        let (cases, results) = parse(LOG);
        let seen: Vec<_> =
            cases.iter().map(|case| (case.id.raw(), case.outcome, case.message.raw())).collect();
        assert_eq!(
            seen,
            [
                ("a", Outcome::Passed, ""),
                ("b", Outcome::Failed, "boom"),
                ("c", Outcome::Disabled, "")
            ]
        );
        assert!(results.unloaded.is_empty() && results.broken.is_none());
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn output_cut_before_its_count_is_never_whole(length in LOG.find(" tests").unwrap() + 6..LOG.find("; 0 measured").unwrap()) {
            let (_, results) = parse(&LOG[..length]);
            prop_assert!(!results.unloaded.is_empty());
        }
    }
}
