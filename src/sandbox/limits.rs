//! How much a sandbox may use.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A number of bytes, written with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size(pub u64);

const UNITS: [(&str, u32); 4] = [("T", 40), ("G", 30), ("M", 20), ("K", 10)];

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let upper = text.to_uppercase();
        let short = upper.trim_end_matches('B').trim_end_matches('I');
        let bytes = UNITS.iter().find_map(|(unit, shift)| {
            short.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(1 << shift)
        });
        bytes
            .filter(|bytes| *bytes > 0)
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a size; write it like \"512M\" or \"8G\""))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits = |shift: u32| {
            self.0 >> shift >= 10 || (self.0 >> shift > 0 && self.0.is_multiple_of(1 << shift))
        };
        let (unit, shift) = UNITS.into_iter().find(|(_, shift)| fits(*shift)).unwrap_or(UNITS[3]);
        write!(out, "{} {unit}iB", self.0 >> shift)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// With what is written to `/tmp`, the home folder and `/dev/shm`.
    pub memory: Size,
    /// With their threads.
    pub processes: u64,
    /// What is written to disk: the workspace, and the layers over borrowed folders.
    pub scratch: Size,
    /// The output of a sandbox whose output is kept.
    pub log: Size,
    /// The files that a patch adds or changes.
    pub patch: Size,
}

impl Default for Limits {
    fn default() -> Self {
        let host = rustix::system::sysinfo();
        Self {
            memory: Size(host.totalram * u64::from(host.mem_unit) / 5 * 4),
            processes: 8192,
            scratch: Size(64 << 30),
            log: Size(128 << 20),
            patch: Size(256 << 20),
        }
    }
}

/// A limit that was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Breach {
    Memory(Size),
    Processes(u64),
    Scratch(Size),
    Log(Size),
    Patch(Size),
}

impl fmt::Display for Breach {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory(size) => {
                write!(out, "passed the limit of {size} of memory (--max-memory)")
            }
            Self::Processes(count) => {
                write!(out, "passed the limit of {count} processes and threads (--max-processes)")
            }
            Self::Scratch(size) => {
                write!(out, "passed the limit of {size} on disk (--max-scratch)")
            }
            Self::Log(size) => write!(out, "passed the limit of {size} of output (--max-log)"),
            Self::Patch(size) => write!(out, "passed the limit of {size} (--max-patch)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_size_needs_a_unit_and_must_fit() {
        for text in ["", "8", "0G", "-1G", "1.5G", "G", "99999999999T"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn every_spelling_means_the_same(count in 1u64..1000, unit in "[mM]|MB|MiB| mib") {
            let size: Size = format!("{count}{unit}").parse().unwrap();
            prop_assert_eq!(size, Size(count << 20));
            prop_assert_eq!(size.to_string().parse(), Ok(size));
        }
    }
}
