//! Files in which the gate may read another program than the one that runs.

use std::collections::HashSet;

use super::tree::Tree;

/// The line and cause of the first ambiguity that `new` adds.
pub fn added(old: &Tree, new: &Tree) -> Option<(usize, &'static str)> {
    let nuls = |tree: &Tree| memchr::memchr_iter(0, tree.bytes()).count();
    if [b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| new.bytes().starts_with(*mark)) {
        return Some((1, "it is saved as UTF-16"));
    }
    if nuls(new) > nuls(old) {
        let before = &new.bytes()[..memchr::memrchr(0, new.bytes())?];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        return Some((line, "it holds a NUL byte, at which some tools stop reading"));
    }
    // One about the whole file, such as its encoding, covers every later edit too.
    let known = old.language.ambiguities(old.root());
    let known = known.iter().filter(|(node, _)| !(node.is_comment() && node.line() <= 2));
    let known: HashSet<&str> = known.map(|(node, _)| node.text()).collect();
    let mut found = new.language.ambiguities(new.root()).into_iter();
    found.find(|(node, _)| !known.contains(node.text())).map(|(node, why)| (node.line(), why))
}
