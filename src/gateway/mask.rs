//! Blanks the real key out of a reply. Some servers quote it back in their errors.

use memchr::memmem::Finder;

pub struct Mask {
    key: Finder<'static>,
    /// The end of the last piece, if it could be the start of the key.
    held: Vec<u8>,
}

impl Mask {
    pub fn new(key: &[u8]) -> Self {
        Self { key: Finder::new(key).into_owned(), held: Vec::new() }
    }

    /// What can be passed on after `piece`. The length of the whole is kept.
    pub fn apply(&mut self, piece: &[u8]) -> Vec<u8> {
        let key = self.key.needle();
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(piece);
        let found: Vec<usize> = self.key.find_iter(&bytes).collect();
        for start in found {
            bytes[start..start + key.len()].fill(b'*');
        }
        let doubtful = (1..key.len()).rev().find(|&length| bytes.ends_with(&key[..length]));
        self.held = bytes.split_off(bytes.len() - doubtful.unwrap_or(0));
        bytes
    }

    pub fn finish(self) -> Vec<u8> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use super::Mask;

    #[test]
    fn the_key_is_blanked_wherever_the_reply_is_split() {
        let reply = b"bad key sk-sk-1, not sk-sk-sk-1 or sk-s";
        for size in 1..=reply.len() {
            let mut mask = Mask::new(b"sk-sk-1");
            let mut seen: Vec<u8> =
                reply.chunks(size).flat_map(|piece| mask.apply(piece)).collect();
            seen.extend(mask.finish());
            assert_eq!(seen, b"bad key *******, not sk-******* or sk-s");
        }
    }
}
