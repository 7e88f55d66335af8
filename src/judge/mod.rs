//! The evidence types, and policy + patch + results -> reasons -> verdict. No I/O.

pub mod baseline;
pub mod dependencies;
mod patch;
pub mod proof;
mod reason;
mod results;
pub mod scope;
mod tally;
pub mod verify;

pub use patch::{Blob, Change, Kind, Patch};
pub use reason::{Code, Detail, Reason, Verdict};
pub use results::{Case, Effects, Outcome, Results, TestRun, Unloaded, mentions};
