//! Snapshots of a base, disposable trees made from them, and the capture of a patch.

mod borrow;
mod cache;
mod capture;
mod fingerprint;
mod ignored;
mod ignores;
mod layer;
mod listing;
mod moment;
mod scratch;
mod shelf;
mod snapshot;
mod survey;
mod tree;
mod view;
mod walk;
mod watch;

pub use borrow::{Borrowed, Lent, borrow, packages_above, untracked};
pub use capture::{checkout_changes, exported_changes};
pub use fingerprint::Fingerprint;
pub use ignores::Ignores;
pub use moment::{Moment, now};
pub use scratch::{Folder, Scratch, remove_tree};
pub use shelf::{Held, Shelf};
pub use snapshot::{Snapshot, exported_files};
pub use survey::Dropped;
pub use tree::{Form, Materials, Tree};
pub use view::View;
pub use walk::{files_in, walk};
pub use watch::Watch;
