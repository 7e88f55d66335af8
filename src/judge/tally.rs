//! Counts a run's tests by identity, and by family where names are not stable.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Case, Outcome, Results};

/// Tests whose names differ only in parameters or numbers: their group, and their [`stem`].
pub type Family<'a> = (&'a str, String);

pub fn family(case: &Case) -> Family<'_> {
    (&case.group, stem(case.id.raw()))
}

/// An id without its parameters, and without words that have digits in them.
pub fn stem(id: &str) -> String {
    let words = id.split('[').next().unwrap_or(id).split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}

pub fn with(cases: &[&Case], outcome: Outcome) -> usize {
    cases.iter().filter(|case| case.outcome == outcome).count()
}

/// Tests that share a name are counted, since they cannot be told apart.
#[derive(Default)]
pub struct Tally<'a> {
    pub cases: BTreeMap<(&'a str, &'a str), Vec<&'a Case>>,
    passed_by_group: HashMap<&'a str, usize>,
    passed_by_family: HashMap<Family<'a>, usize>,
}

impl<'a> Tally<'a> {
    pub fn of(results: &'a Results) -> Self {
        let mut tally = Self::default();
        for case in &results.cases {
            tally.cases.entry(case.key()).or_default().push(case);
            if case.passed() {
                *tally.passed_by_group.entry(&case.group).or_default() += 1;
                *tally.passed_by_family.entry(family(case)).or_default() += 1;
            }
        }
        tally
    }

    pub fn namesakes(&self, case: &'a Case) -> &[&'a Case] {
        self.cases.get(&case.key()).map_or(&[], Vec::as_slice)
    }

    pub fn passed_in(&self, group: &str) -> usize {
        self.passed_by_group.get(group).copied().unwrap_or_default()
    }

    pub fn passed_like(&self, case: &'a Case) -> usize {
        self.passed_by_family.get(&family(case)).copied().unwrap_or_default()
    }

    /// The families of tests whose names differ between two runs of the same code.
    pub fn unstable_names(&self, again: &Self) -> HashSet<Family<'a>> {
        let gone = self.cases.iter().filter(|(key, _)| !again.cases.contains_key(*key));
        gone.map(|(_, cases)| family(cases[0])).collect()
    }

    pub fn falls_short(&self, key: &(&str, &str), due: usize) -> bool {
        match self.cases.get(key) {
            Some(cases) => with(cases, Outcome::Passed) < due,
            None => self.passed_in(key.0) == 0,
        }
    }
}
