//! Snapshots of a base, disposable trees made from them, and the capture of a patch.

mod borrow;
mod capture;
mod ignores;
mod scratch;
mod snapshot;
mod tree;
mod view;
mod walk;
mod watch;

pub use borrow::{Borrowed, Lent, borrow, untracked};
pub use capture::{Dropped, checkout_changes, exported_changes};
pub use ignores::Ignores;
pub use scratch::{Folder, Scratch, remove_tree};
pub use snapshot::{Snapshot, exported_files};
pub use tree::Tree;
pub use view::View;
pub use walk::{files_in, walk};
pub use watch::Watch;
