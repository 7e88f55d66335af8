//! Each runner against the real tool, on one small project written in every language.

mod assertions;
mod cargo;
mod conformance;
mod go;
mod java;
mod jest;
mod nextest;
mod node;
mod phpunit;
mod pytest;
pub mod sample;
mod unittest;
mod vitest;
