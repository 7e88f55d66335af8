//! Many runs, and their comparison.
//!
//! Each run is a child process of invigil, because signals, identity and the standard streams
//! belong to a whole process.

mod cost;
mod figures;
mod folder;
pub mod history;
mod html;
mod launch;
mod merge;
mod name;
mod plan;
mod prepare;
mod row;
mod schedule;
mod standings;
mod statistics;
mod suite;
mod tables;

pub use figures::duration;
pub use merge::merge;
pub use plan::Shard;
pub use row::Row;
pub use schedule::{Options, run};
pub use standings::Summary;
pub use suite::Suite;
pub use tables::Table;

/// What happens while a benchmark runs, or is made.
pub enum News<'a> {
    /// This much is to be done, and this much of it was done earlier.
    Planned {
        total: usize,
        done: usize,
    },
    /// What is under way now.
    Busy(String),
    Finished(&'a Row),
    /// A commit became a task.
    Kept(String),
    Notice(String),
}

pub type Listener<'a> = &'a dyn Fn(News<'_>);
