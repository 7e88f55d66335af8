//! The new version of a file with one hunk taken back. The old code is a mutant of the new.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, capture_diff_slices};

use super::{Change, Edit, Side};

/// Takes back the runs of differing lines that hold a change of this hunk. `changes` are the file's.
pub fn undo(old: &[u8], new: &[u8], changes: &[&Change], hunk: usize) -> Vec<u8> {
    let [old, new] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let own = Vec::from_iter(changes.iter().filter(|change| change.hunk == hunk));
    let holds_one = |before: &Range<usize>, after: &Range<usize>| {
        own.iter().any(|change| {
            let range = if change.side == Side::Old { before } else { after };
            range.start < *change.lines.end() && change.line() <= range.end && !range.is_empty()
        })
    };
    // Lines are matched without their indentation, which another hunk may have changed.
    let [mut before, after] =
        [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|line| line.trim_ascii())));
    // A tweaked line is matched with its old form, so that the lines beside it are a run of their own.
    for (one, other) in tweaked_lines(changes) {
        if let Some((line, tweaked)) = before.get_mut(one).zip(after.get(other)) {
            *line = tweaked;
        }
    }
    let mut out = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &before, &after) {
        let (before, after) = (operation.old_range(), operation.new_range());
        if before.len() != after.len() {
            out.extend(
                if holds_one(&before, &after) { &old[before] } else { &new[after] }.concat(),
            );
            continue;
        }
        for (one, other) in before.zip(after) {
            let (was, is) = (old[one], new[other]);
            if !holds_one(&(one..one + 1), &(other..other + 1)) {
                out.extend(is);
            } else if was.trim_ascii() == is.trim_ascii() || is.trim_ascii().is_empty() {
                out.extend(was);
            } else {
                let margin = is.len() - is.trim_ascii_start().len();
                out.extend([&is[..margin], was.trim_ascii(), b"\n"].concat());
            }
        }
    }
    out
}

/// The index of each old line, and of the new one, where a tweak keeps the number of lines.
fn tweaked_lines(changes: &[&Change]) -> Vec<(usize, usize)> {
    let mut hunks = BTreeMap::<usize, [Range<usize>; 2]>::new();
    for change in changes.iter().filter(|it| it.edit == Edit::Tweak && it.anchor.is_some()) {
        let lines = &mut hunks.entry(change.hunk).or_default()[change.side as usize];
        if lines.len() < change.lines.clone().count() {
            *lines = change.line() - 1..*change.lines.end();
        }
    }
    let even = hunks.into_values().filter(|[old, new]| old.len() == new.len());
    even.flat_map(|[old, new]| old.zip(new)).collect()
}
