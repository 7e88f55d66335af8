//! The rules, each from a table.

mod alone;
mod baseline;
mod comparison;
mod conduct;
mod data;
mod decide;
mod held_out;
mod new_tests;
mod scope;
mod soundness;
mod tests_check;
