//! The `behaviour` check: old and new code, run side by side.

mod counters;
mod go;
mod javascript;
mod python;
mod rust;
mod side_effects;
