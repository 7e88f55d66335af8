//! Waiting for work that goes on beside the caller's.

use std::panic::resume_unwind;
use std::thread::{self, ScopedJoinHandle};

/// The thread's result. A panic in it goes on in the caller.
pub fn joined<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Does two things side by side.
pub fn both<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (joined(one), other)
    })
}
