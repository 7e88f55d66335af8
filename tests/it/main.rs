//! The real binary, on the real kernel, with real git and real test runners.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "tests parse what they like"
)]

mod account;
mod accuracy;
mod applications;
mod attestations;
mod baselines;
mod behaviour;
mod bench;
mod bench_resume;
mod bench_tokens;
mod borrowing;
mod budget;
mod builds;
mod cgroups;
mod check;
mod checkouts;
mod containment;
mod coverage;
mod crashes;
mod delivery;
mod everyday;
mod evidence;
mod examiner;
mod exec;
mod false_alarms;
mod floor;
mod gateway;
mod hook_sequences;
mod hook_turns;
mod hooks;
mod hosts;
mod impact;
mod isolation;
mod kinds_of_change;
mod languages;
mod large;
mod layers;
mod limits;
mod machines;
mod modes;
mod orchestrator;
mod packages;
mod patch_files;
mod pipelines;
mod presets;
mod project_checks;
mod projects;
mod reading;
mod records;
mod refusals;
mod review;
mod routing;
mod run;
mod runners;
mod secrets;
mod services;
mod slow_suites;
mod stored;
mod suites;
mod support;
mod tampering;
mod terminal;
mod toolchains;
mod verdicts;
