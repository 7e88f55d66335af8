//! Presets for known agents, their home folder, and the rules that they are told.

pub mod home;
pub mod presets;
pub mod rules;
