//! Keeps work that is repeated, and grows each time, to a small share of the time.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const SHORTEST_REST: Duration = Duration::from_millis(200);
const REST_PER_WORK: u32 = 50;

/// When the work is next due.
#[derive(Default)]
pub struct Pace(Mutex<Option<Instant>>);

impl Pace {
    pub fn now_and_then(&self, work: impl FnOnce()) {
        let (mut due, began) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if due.is_none_or(|due| due <= began) {
            work();
            *due = Some(Instant::now() + SHORTEST_REST.max(began.elapsed() * REST_PER_WORK));
        }
    }
}
