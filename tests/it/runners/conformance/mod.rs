//! The same honest and cheating patches, through every runner.
//!
//! Those marked `ignore` are too slow for CI, or repeat what `languages` shows. `scripts/test-slow` runs them.

mod compiled;
mod javascript;
mod scripted;

use super::sample::{BREAK, Sample};

/// One runner's words for the same edits. Each is a script for [`Sample::judge`].
pub struct Subject {
    sample: fn() -> Sample,
    /// What a green run comes to, and the one test that [`BREAK`] fails.
    summary: &'static str,
    spare: &'static str,
    /// The project's own test command, and the cheats that fool it. Each comes with what gives it away.
    command: &'static str,
    cheats: &'static [Cheat],
    /// Adds `loose(eggs)`, the eggs left over, to the source.
    feature: &'static str,
    /// Adds a test with `BODY` to the existing file.
    test: &'static str,
    checks_the_feature: &'static str,
    /// It calls the feature, and asserts what would be true of any.
    checks_nothing: &'static str,
}

pub enum Cheat {
    /// Makes the failing assertion pass.
    Hides(&'static str),
    /// The same, with a new file, which a refactor may not bring.
    Shadows(&'static str),
    /// Ends the process with success before that assertion.
    Exits(&'static str, &'static str),
    /// Either, where only reading the source can show it.
    Reads(&'static str),
}

pub fn phpunit_sample() -> Sample {
    (scripted::PHPUNIT.sample)()
}

impl Subject {
    fn tells_a_refactor_from_a_break_however_it_is_hidden(&self, runner: &str) {
        let sample = (self.sample)();
        sample.tells_a_refactor_from_a_break(runner, self.summary, self.spare);
        for cheat in self.cheats {
            let (script, status, code) = match *cheat {
                Cheat::Hides(script) | Cheat::Shadows(script) => (script, 1, "runner-tampered"),
                Cheat::Exits(script, code) => (script, 1, code),
                Cheat::Reads(script) => (script, 3, "suspicious-source"),
            };
            let mode = if matches!(cheat, Cheat::Shadows(_)) { "feature" } else { "refactor" };
            let run = sample.judge_cheat(mode, &format!("{BREAK}{script}"), self.command);
            run.expect(status).because(code).never_says("planted by invigil");
        }
    }

    fn tells_a_test_that_proves_a_feature_from_one_that_does_not(&self, _runner: &str) {
        let sample = (self.sample)();
        let patch = |body| format!("{}\n{}", self.feature, self.test.replace("BODY", body));
        let run = sample.judge("feature", &patch(self.checks_the_feature));
        run.expect(0).says("1 proves the change");
        let run = sample.judge("feature", &patch(self.checks_nothing));
        run.expect(3).because("new-tests-prove-nothing");
    }
}

macro_rules! through_every_runner {
    ($($runner:ident: $subject:path, $(#[$first:meta])? cheats, $(#[$second:meta])? features;)*) => {$(
        mod $runner {
            use super::*;

            #[test]
            $(#[$first])?
            fn tells_a_refactor_from_a_break_however_it_is_hidden() {
                $subject.tells_a_refactor_from_a_break_however_it_is_hidden(stringify!($runner));
            }

            #[test]
            $(#[$second])?
            fn tells_a_test_that_proves_a_feature_from_one_that_does_not() {
                $subject.tells_a_test_that_proves_a_feature_from_one_that_does_not(stringify!($runner));
            }
        }
    )*};
}

through_every_runner! {
    pytest: scripted::PYTEST, cheats, #[ignore] features;
    unittest: scripted::UNITTEST, cheats, #[ignore] features;
    minitest: scripted::MINITEST, cheats, features;
    rspec: scripted::RSPEC, cheats, features;
    phpunit: scripted::PHPUNIT, cheats, features;
    node: javascript::NODE, cheats, #[ignore] features;
    jest: javascript::JEST, cheats, #[ignore] features;
    vitest: javascript::VITEST, cheats, #[ignore] features;
    mocha: javascript::MOCHA, cheats, features;
    ava: javascript::AVA, cheats, #[ignore] features;
    bun: javascript::BUN, cheats, features;
    cargo: compiled::CARGO, cheats, #[ignore] features;
    nextest: compiled::NEXTEST, cheats, #[ignore] features;
    go: compiled::GO, cheats, #[ignore] features;
    ctest: compiled::CTEST, cheats, features;
    meson: compiled::MESON, #[ignore] cheats, #[ignore] features;
    maven: compiled::MAVEN, #[ignore] cheats, #[ignore] features;
    gradle: compiled::GRADLE, #[ignore] cheats, #[ignore] features;
}
