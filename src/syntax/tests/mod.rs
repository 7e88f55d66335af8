//! The promises of the module's interface, in each language.

mod comparing;
mod properties;
mod rewriting;
mod samples;
mod suspicion;
mod tables;
