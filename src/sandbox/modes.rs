//! Follows the modes that a command switches on in the user's terminal by escape sequences, so that
//! one that is killed does not leave a hidden cursor, a dead screen or a mouse that types.

use std::collections::BTreeSet;

/// The alternate screens, cursor keys, and reports of mouse, focus, paste, colour scheme and size.
const OFF_AT_FIRST: [u32; 16] =
    [1, 9, 47, 1000, 1002, 1003, 1004, 1006, 1015, 1016, 1047, 1049, 2004, 2026, 2031, 2048];
/// Line wrapping and the cursor.
const ON_AT_FIRST: [u32; 2] = [7, 25];
const LONGEST_SEQUENCE: usize = 64;

#[derive(Default)]
pub struct Modes {
    /// What has followed the last escape byte, while that may still become a sequence.
    sequence: Option<String>,
    changed: BTreeSet<u32>,
    /// Entries pushed on the stack of kitty's keyboard protocol.
    keyboard_depth: u32,
    modifies_keys: bool,
}

impl Modes {
    pub fn watch(&mut self, output: &[u8]) {
        for &byte in output {
            self.sequence = match (self.sequence.take(), byte) {
                (_, 0x1b) => Some(String::new()),
                (Some(sequence), b'[') if sequence.is_empty() => Some("[".into()),
                (Some(sequence), b' '..=b'?') if sequence.len() < LONGEST_SEQUENCE => {
                    Some(sequence + char::from(byte).encode_utf8(&mut [0; 4]))
                }
                (Some(sequence), action) => {
                    self.follow(&sequence, action);
                    None
                }
                (None, _) => None,
            };
        }
    }

    fn follow(&mut self, sequence: &str, action: u8) {
        let Some((kind, parameters)) = sequence.split_at_checked(2) else { return };
        match (kind, action) {
            ("[?", b'h' | b'l') => {
                let unusual = if action == b'h' { &OFF_AT_FIRST[..] } else { &ON_AT_FIRST[..] };
                for mode in parameters.split(';').filter_map(|mode| mode.parse().ok()) {
                    if unusual.contains(&mode) {
                        self.changed.insert(mode);
                    } else {
                        self.changed.remove(&mode);
                    }
                }
            }
            ("[>", b'u') => self.keyboard_depth = self.keyboard_depth.saturating_add(1),
            ("[<", b'u') => {
                self.keyboard_depth =
                    self.keyboard_depth.saturating_sub(parameters.parse().unwrap_or(1))
            }
            ("[>", b'm') => self.modifies_keys = ["4;1", "4;2"].contains(&parameters),
            _ => {}
        }
    }

    /// What undoes the changes that are still in force. It is empty after an orderly exit.
    pub fn undoing(&self) -> String {
        // First, because each screen has its own keyboard stack.
        let mut text = match self.keyboard_depth {
            0 => String::new(),
            depth => format!("\x1b[<{depth}u"),
        };
        if self.modifies_keys {
            text += "\x1b[>4m";
        }
        for mode in &self.changed {
            text += &format!("\x1b[?{mode}{}", if ON_AT_FIRST.contains(mode) { 'h' } else { 'l' });
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Modes;

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn undoing_leaves_nothing_to_undo(
            output in r"(\x1b\[\?(25|1049|1000;1006|3)[hl]|\x1b\[(>1u|<u|>4;2m)|\x1b\[?|\PC){0,30}",
            size in 1..8usize,
        ) {
            let (mut whole, mut split) = (Modes::default(), Modes::default());
            whole.watch(output.as_bytes());
            output.as_bytes().chunks(size).for_each(|piece| split.watch(piece));
            prop_assert_eq!(whole.undoing(), split.undoing());
            whole.watch(split.undoing().as_bytes());
            prop_assert_eq!(whole.undoing(), "");
        }
    }
}
