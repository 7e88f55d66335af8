//! The events of `go test -json`.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use super::PLANTED;
use crate::judge::{Case, Outcome, Unloaded};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

/// A line that is no event, such as a compiler's error, is taken for output.
fn events(log: &str) -> impl Iterator<Item = Event> {
    log.lines().map(|line| {
        serde_json::from_str(line)
            .unwrap_or_else(|_| Event { output: format!("{line}\n"), ..Event::default() })
    })
}

/// The output that the events hold, without the lines that only say which test is running.
pub fn as_text(log: &str) -> String {
    events(log).map(|event| event.output).filter(|output| !output.starts_with("=== ")).collect()
}

/// The message of a failure, on one line, from all that its test or package printed.
fn message(printed: &str, is_example: bool) -> String {
    let is_frame =
        |line: &str| ["=== ", "--- ", "FAIL", "PASS"].iter().any(|mark| line.starts_with(mark));
    let lines: Vec<&str> =
        printed.lines().filter(|line| !line.trim().is_empty() && !is_frame(line.trim())).collect();
    // `t.Log` and `t.Error` both start an entry with `file.go:12:`, and indent the rest of it.
    let starts_entry = |line: &&str| {
        let place = line.strip_prefix("    ").and_then(|rest| rest.split(' ').next());
        place.is_some_and(|place| {
            place.contains(".go:") && place.ends_with(':') && !place.contains('\t')
        })
    };
    let is_panic = |line: &&str| line.starts_with("panic: ") || line.starts_with("fatal error: ");
    let testify = lines.iter().position(|line| line.trim().starts_with("Error Trace:"));
    // The events do not tell a log from an error, and a test usually logs before it fails.
    let entry = lines[..testify.unwrap_or(lines.len())].iter().rposition(starts_entry);
    let said: Vec<&str> = match (lines.iter().find(|line| is_panic(line)), entry) {
        (Some(panic), _) if testify.is_none() => vec![panic],
        (_, Some(start)) => {
            let rest = lines[start + 1..].iter().take_while(|line| line.starts_with("        "));
            // testify gives a stack before its message, and a diff and the test's name after it.
            let rest = rest.map(|line| line.trim());
            let rest = rest.skip_while(|line| testify.is_some() && !line.starts_with("Error:"));
            let rest =
                rest.take_while(|line| !line.starts_with("Diff:") && !line.starts_with("Test:"));
            [lines[start]].into_iter().chain(rest).collect()
        }
        // A failed example prints `got:`, its output, `want:` and the rest, each on a line.
        _ if is_example => lines,
        _ => lines.into_iter().take(1).collect(),
    };
    said.iter().flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ")
}

pub fn parse(log: &str) -> (Vec<Case>, Vec<Unloaded>) {
    let (mut cases, mut unloaded) = (Vec::<Case>::new(), Vec::<Unloaded>::new());
    // What each test, or package, has printed; and the tests that have not ended.
    let mut printed: HashMap<(String, String), String> = HashMap::new();
    let mut running: BTreeSet<(String, String)> = BTreeSet::new();
    let (mut red, mut ended, mut compiler) = (BTreeSet::new(), BTreeSet::new(), String::new());
    for event in events(log) {
        let (key, text) = ((event.package.clone(), event.test.clone()), event.output.trim());
        if event.package.is_empty() && compiler.is_empty() && text.contains(".go:") {
            compiler = text.into();
        }
        let not_built = text.strip_prefix("FAIL\t").and_then(|rest| {
            rest.strip_suffix(" [build failed]").or(rest.strip_suffix(" [setup failed]"))
        });
        if let Some(package) = not_built.filter(|_| event.test.is_empty()) {
            unloaded.push(Unloaded::new(package, package, &compiler, true));
            red.insert(package.to_owned());
        }
        let outcome = match event.action.as_str() {
            "pass" => Outcome::Passed,
            "fail" => Outcome::Failed,
            // Only a test's own code holds the `t` that can skip it.
            "skip" => Outcome::Disabled,
            "run" => {
                running.insert(key);
                continue;
            }
            _ => {
                printed.entry(key).or_default().push_str(&event.output);
                continue;
            }
        };
        running.remove(&key);
        ended.extend(event.test.is_empty().then(|| event.package.clone()));
        let message =
            message(&printed.remove(&key).unwrap_or_default(), key.1.starts_with("Example"));
        if !event.test.is_empty() {
            red.extend(
                (outcome == Outcome::Failed && !message.contains(PLANTED))
                    .then(|| event.package.clone()),
            );
            cases.push(Case::new(&event.test, &event.package, outcome, &message));
        } else if outcome == Outcome::Failed
            && !red.contains(&event.package)
            && !running.iter().any(|(package, _)| *package == event.package)
        {
            unloaded.push(Unloaded::new(&event.package, &event.package, &message, false));
        }
    }
    // Until its package has ended, a test may simply be under way.
    running.retain(|(package, test)| ended.contains(package) && !test.starts_with("Benchmark"));
    for key in &running {
        let said = printed.get(key).map(|printed| message(printed, false));
        let said = said.filter(|said| !said.is_empty());
        let said = said.as_deref().unwrap_or("it did not finish");
        cases.push(Case::new(&key.1, &key.0, Outcome::Failed, said));
    }
    (cases, unloaded)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const LOG: &str = r#"{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestA","Output":"--- PASS: TestA\n"}
{"Action":"pass","Package":"p","Test":"TestA"}"#;

    #[test]
    fn a_package_that_does_not_build_is_unloaded_with_the_compilers_words() {
        let (_, unloaded) = parse("# p\n./a_test.go:3:1: undefined: Tax\nFAIL\tp [build failed]\n");
        assert_eq!(
            (unloaded[0].id.raw(), unloaded[0].message.raw()),
            ("p", "./a_test.go:3:1: undefined: Tax")
        );
    }

    #[test]
    fn a_test_with_no_outcome_has_failed_only_once_its_package_has_ended() {
        let begun = LOG.lines().next().unwrap();
        let outcomes = |package: &str| {
            let (cases, _) =
                parse(&format!(r#"{begun}{}{{"Action":"fail","Package":"{package}"}}"#, '\n'));
            Vec::from_iter(cases.iter().map(|case| case.outcome))
        };
        assert_eq!(outcomes("another"), []);
        assert_eq!(outcomes("p"), [Outcome::Failed]);
    }

    #[test]
    fn a_failed_example_says_what_it_got_and_wanted() {
        let event = |action, output| {
            format!(
                r#"{{"Action":"{action}","Package":"p","Test":"ExampleA","Output":"{output}\n"}}"#
            )
        };
        let lines = ["got:", "two", "want:", "one"].map(|text| event("output", text));
        let (cases, _) = parse(&format!("{}\n{}", lines.join("\n"), event("fail", "")));
        assert_eq!(cases[0].message.raw(), "got: two want: one");
    }

    #[test]
    fn a_failure_is_told_by_its_own_message() {
        let testify = "    a_test.go:5: connecting\n    a_test.go:7: \n        \tError Trace:\t/p/a_test.go:7\n        \
                       \t            \t/p/b_test.go:9\n        \tError:      \tNot equal: \n        \t            \texpected: 200\n        \
                       \t            \tactual  : 204\n        \tTest:       \tTestA\n    a_test.go:9: closing\n";
        let table = [
            (testify, "a_test.go:7: Error: Not equal: expected: 200 actual : 204"),
            (
                "noise\n    a_test.go:5: connecting\n    a_test.go:7: got 1\nnoise\n",
                "a_test.go:7: got 1",
            ),
            (
                "    a_test.go:7: diff:\n        -1\n        +2\n--- FAIL: TestA\n",
                "a_test.go:7: diff: -1 +2",
            ),
            ("    a_test.go:5: connecting\npanic: no rate\n\ngoroutine 1:\n", "panic: no rate"),
            ("=== RUN TestA\nfirst\nsecond\n", "first"),
        ];
        for (printed, expected) in table {
            assert_eq!(message(printed, false), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn a_test_passes_only_in_the_whole_stream(length in 0..=LOG.len()) {
            let (cases, _) = parse(&LOG[..length]);
            prop_assert_eq!(cases.iter().any(Case::passed), length == LOG.len());
        }
    }
}
