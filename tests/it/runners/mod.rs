//! Each runner against the real tool, on one small project written in every language.

mod cargo;
mod go;
mod jest;
mod nextest;
mod node;
mod pytest;
pub mod sample;
mod unittest;
mod vitest;
