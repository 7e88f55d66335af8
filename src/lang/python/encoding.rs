//! Where Python turns a file's bytes into other text than they appear to be.

use unicode_normalization::UnicodeNormalization;

use crate::change::tree::Node;

/// Starts of the names of encodings in which an ASCII byte is always that character.
const LIKE_ASCII: &[&str] = &[
    "ascii",
    "usascii",
    "latin",
    "iso8859",
    "isolatin",
    "cp125",
    "windows125",
    "cp437",
    "cp85",
    "cp866",
    "cp874",
    "koi8",
    "macroman",
    "tis620",
    "euc",
    "gb2312",
];
/// In these, the second byte of a character can be that of a backslash.
const DOUBLE_BYTE: &[&str] =
    &["shiftjis", "sjis", "cp932", "gbk", "gb18030", "cp936", "big5", "cp950"];

pub fn ambiguities(root: Node<'_>) -> Vec<(Node<'_>, &'static str)> {
    let names = root.find(&["identifier"]).filter(|&name| is_disguised(name));
    let names =
        names.map(|name| (name, "Python reads a name with unusual letters as another name"));
    let codings = root.find(&["comment"]).take_while(|comment| comment.line() <= 2);
    let codings =
        codings.filter(|&comment| coding(comment).is_some_and(|name| !is_plain(&name, root)));
    names
        .chain(codings.map(|line| (line, "a `coding` line makes Python read other text")))
        .collect()
}

/// The encoding that a comment declares, in lower case and without punctuation.
fn coding(comment: Node) -> Option<String> {
    let named =
        comment.text().split("coding").skip(1).filter_map(|rest| rest.strip_prefix([':', '=']));
    let is_part = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
    let name = |rest: &str| -> String {
        let name = rest.trim_start_matches([' ', '\t']).chars().take_while(is_part);
        name.filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
    };
    named.map(name).find(|name| !name.is_empty())
}

fn is_plain(encoding: &str, root: Node) -> bool {
    let is_among = |starts: &[&str]| starts.iter().any(|start| encoding.starts_with(start));
    let hides_a_backslash = |pair: &[u8]| !pair[0].is_ascii() && pair[1] == b'\\';
    is_among(&["utf8"])
        || is_among(LIKE_ASCII)
        || is_among(DOUBLE_BYTE) && !root.bytes(root.span()).windows(2).any(hides_a_backslash)
}

/// Python normalises names, so that full-width or bold letters spell `sys` too. Of the one-byte
/// letters, only the ordinal marks of Latin-1 become ASCII.
fn is_disguised(name: Node) -> bool {
    match str::from_utf8(name.bytes(name.span())) {
        Ok(text) => !text.is_ascii() && text.nfkc().all(|letter| letter.is_ascii()),
        Err(_) => name.bytes(name.span()).iter().all(|byte| matches!(byte, ..0x80 | 0xaa | 0xba)),
    }
}
