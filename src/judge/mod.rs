//! Policy + evidence -> verdict. Nothing here does I/O, or parses a file.
//!
//! [`decide`] is the one place that decides. Each check has a file with the type of its evidence,
//! a function `exemption` that says why a patch may do without it, and a function `assess`.

pub mod account;
pub mod alone;
pub mod attested;
pub mod baseline;
pub mod behaviour;
pub mod builds;
pub mod checks;
mod comparison;
pub mod conduct;
pub mod coverage;
mod decide;
pub mod delivery;
pub mod dependencies;
mod evidence;
pub mod examiner;
mod exports;
mod finding;
#[cfg(test)]
pub mod fixtures;
pub mod held_out;
pub mod ledger;
pub mod links;
pub mod loading;
pub mod migrations;
pub mod mutants;
pub mod new_tests;
pub mod part;
mod patch;
pub mod ports;
pub mod probe;
pub mod reach;
mod reason;
pub mod refusals;
mod results;
#[cfg(test)]
mod rule_tests;
mod scope;
mod soundness;
mod source;
pub mod summary;
mod tally;
pub mod test_changes;
pub mod tests;
mod unrun_tests;

pub use decide::{Authorisation, Decision, assess, decide, is_needed, need};
pub use evidence::Evidence;
pub use finding::{Assessment, CheckOutcome, Finding};
pub use patch::{Blob, Change, Kind, Patch};
pub use reason::{Code, Detail, Reason, Verdict};
pub use results::{Case, Effects, Outcome, Results, TestRun, Unloaded, mentions};
