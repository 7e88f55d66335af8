//! invigil runs a coding agent in a sandbox, takes its patch, and judges it from outside.
//!
//! A module uses only those that come after it in `docs/architecture.md`.

#[allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "parses the user's settings"
)]
mod agent;
#[allow(clippy::disallowed_methods, reason = "parses the user's suites and prices")]
mod bench;
mod change;
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "parses the user's input")]
mod cli;
mod compare;
mod confine;
#[forbid(unsafe_code)]
#[allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "parses the host's settings"
)]
mod ecosystem;
mod gate;
#[allow(clippy::disallowed_methods, reason = "parses bounded requests")]
mod gateway;
mod host;
#[forbid(unsafe_code)]
mod install;
mod judge;
mod lang;
mod page;
#[forbid(unsafe_code)]
mod policy;
#[allow(clippy::disallowed_methods, reason = "parses invigil's own records")]
mod record;
mod repo;
mod runner;
#[allow(clippy::disallowed_methods, reason = "parses its own messages")]
mod sandbox;
mod service;
mod text;
mod threads;
mod workspace;

use std::process::ExitCode;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == sandbox::KEEPER_ARGUMENT) {
        return sandbox::keep();
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == sandbox::worker::ARGUMENT) {
        return sandbox::worker::work();
    }
    ExitCode::from(cli::main())
}
