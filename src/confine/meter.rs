//! How far the work that is under way has got, for a person who waits for it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Meter(Mutex<State>);

#[derive(Default)]
struct State {
    /// By the order in which the pieces of work began.
    readings: BTreeMap<usize, String>,
    begun: usize,
    /// How many tests each suite has on the base, by the prefix of their names.
    totals: BTreeMap<String, usize>,
}

/// One piece of work's place on the meter, until this is dropped.
pub struct Gauge<'a> {
    meter: &'a Meter,
    number: usize,
    label: &'a str,
}

impl Meter {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expect(&self, suite: String, tests: usize) {
        self.state().totals.insert(suite, tests);
    }

    pub(super) fn expected(&self, suite: &str) -> Option<usize> {
        self.state().totals.get(suite).copied()
    }

    pub(super) fn gauge<'a>(&'a self, label: &'a str) -> Gauge<'a> {
        let mut state = self.state();
        state.begun += 1;
        Gauge { meter: self, number: state.begun, label }
    }

    /// "tests 412 of 1700, trials 35".
    pub fn reading(&self) -> String {
        Vec::from_iter(self.state().readings.values().cloned()).join(", ")
    }
}

impl Gauge<'_> {
    pub fn show(&self, done: usize, total: Option<usize>) {
        // A patch may add tests.
        let total = total.map(|total| format!(" of {}", total.max(done))).unwrap_or_default();
        self.meter.state().readings.insert(self.number, format!("{} {done}{total}", self.label));
    }
}

impl Drop for Gauge<'_> {
    fn drop(&mut self) {
        self.meter.state().readings.remove(&self.number);
    }
}
