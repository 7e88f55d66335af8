//! What generated code calls, in the sandbox. It is no part of invigil's own binary: `rustc.sh`
//! compiles it with the project's compiler, either for `capturing` or for `serving`.
//!
//! Specialisation lets it show and build any type at all, as well as that type's traits allow. So
//! generated code compiles without knowing what the types in a signature are.

#![feature(specialization, unboxed_closures, fn_traits, tuple_trait)]
#![allow(incomplete_features)]

/// A `no_std` crate reaches the standard library by this name.
pub extern crate std;

#[cfg(serving)]
mod build;
#[cfg(serving)]
mod call;
#[cfg(capturing)]
mod capture;
mod json;
mod project;
mod raw;
#[cfg(serving)]
mod serve;
mod show;
mod standard;

pub use std::option::Option::{self, None, Some};

#[cfg(serving)]
pub use call::{register, Call, Entry, Stub};
#[cfg(capturing)]
pub use capture::Site;
#[cfg(serving)]
pub use json::Json;
pub use project::{Fields, Parts};

/// Registers an [`Entry`] before `main`, so that nothing needs a path to the module that it is in.
#[macro_export]
macro_rules! entry {
    ($id:expr, $getter_of:expr, $run:expr) => {{
        extern "C" fn register() {
            $crate::register($crate::Entry { id: $id, getter_of: $getter_of, run: $run });
        }
        #[used]
        #[link_section = ".init_array.60000"]
        static REGISTER: extern "C" fn() = register;
    }};
}
