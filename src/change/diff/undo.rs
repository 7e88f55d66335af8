//! The new version of a file with some hunks taken back. The old code is a mutant of the new.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, capture_diff_slices};

use super::{Change, Edit, Side};

/// Takes back the runs of differing lines that hold a change of a chosen hunk. `changes` are the file's.
pub fn undo(
    old: &[u8],
    new: &[u8],
    changes: &[&Change],
    is_chosen: impl Fn(usize) -> bool,
) -> Vec<u8> {
    let [old, new] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let own = Vec::from_iter(changes.iter().filter(|change| is_chosen(change.hunk)));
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
    let mut out = Undone::default();
    for operation in capture_diff_slices(Algorithm::Myers, &before, &after) {
        let (before, after) = (operation.old_range(), operation.new_range());
        if before.len() != after.len() {
            match holds_one(&before, &after) {
                true => out.take_back(&old[before]),
                false => new[after].iter().for_each(|line| out.keep(line, None)),
            }
            continue;
        }
        for (one, other) in before.zip(after) {
            let (was, is) = (old[one], new[other]);
            if !holds_one(&(one..one + 1), &(other..other + 1)) {
                out.keep(is, Some(was));
            } else if was.trim_ascii() == is.trim_ascii() || is.trim_ascii().is_empty() {
                out.text.extend(was);
            } else {
                out.keep(&[margin(is), was.trim_ascii(), b"\n"].concat(), None);
            }
        }
    }
    out.text
}

fn margin(line: &[u8]) -> &[u8] {
    &line[..line.len() - line.trim_ascii_start().len()]
}

/// The text so far. A head that is taken back takes with it the indentation that it gave its block.
#[derive(Default)]
struct Undone {
    text: Vec<u8>,
    follows_a_run: bool,
    /// The margin of the block that is being kept, in the old version and in the new.
    shift: Option<[Vec<u8>; 2]>,
}

impl Undone {
    fn take_back(&mut self, old: &[&[u8]]) {
        self.text.extend(old.concat());
        self.follows_a_run = true;
    }

    /// Adds a line of the new version. `was` is the old line that it matches.
    fn keep(&mut self, line: &[u8], was: Option<&[u8]>) {
        if line.trim_ascii().is_empty() {
            return self.text.extend(line);
        }
        if std::mem::take(&mut self.follows_a_run) {
            let was = was.filter(|was| margin(was).len() < margin(line).len());
            self.shift = was.map(|was| [was, line].map(|it| margin(it).to_vec()));
        }
        self.shift.take_if(|[_, new]| !line.starts_with(new));
        match &self.shift {
            Some([old, new]) => self.text.extend([old, &line[new.len()..]].concat()),
            None => self.text.extend(line),
        }
    }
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
