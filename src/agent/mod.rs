//! The rules that an agent is told.

pub mod rules;
