//! The name of a task or an agent.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Untrusted;

/// Short enough to be a file's name even if every byte must be encoded.
const LONGEST: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() || text.len() > LONGEST || text.contains(char::is_control) {
            return Err(format!("a name must be one line of 1 to {LONGEST} bytes; choose another"));
        }
        Ok(Self(text))
    }
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Safe as one part of a path, and different for every name.
    pub fn encoded(&self) -> String {
        let encode = |(index, byte): (usize, u8)| match byte {
            b'.' if index > 0 => ".".into(),
            b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        self.0.bytes().enumerate().map(encode).collect()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Untrusted::new(&*self.0).fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::path::{Component, Path};

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn each_name_gets_one_folder_of_its_own(one in "[./%2EFé]{1,4}", other in "[./%2EFé]{1,4}") {
            let [folder, another] = [&one, &other].map(|text| Name(text.clone()).encoded());
            prop_assert_eq!(folder == another, one == other);
            let parts: Vec<_> = Path::new(&folder).components().collect();
            prop_assert_eq!(parts, [Component::Normal(folder.as_ref())]);
        }
    }
}
