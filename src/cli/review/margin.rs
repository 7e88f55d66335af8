//! Puts each change's evidence beside its lines, and marks those that a person has to read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::LEGEND;
use crate::judge::ledger::Entry;
use crate::judge::{Change, Code, Kind, Patch, Reason};
use crate::record::{DiffLine, Report, diff_hunks};
use crate::text::{Untrusted, shown};

/// The lines on each side of one to read that are shown with it.
const CONTEXT: usize = 2;
/// The margin of a line that a reason names, whatever its evidence.
const NAMED: &str = "named";

pub struct File {
    pub path: Untrusted,
    /// What its lines do not show, such as that it is new, and the reasons and notes that name it.
    pub remarks: Vec<String>,
    pub hunks: Vec<Vec<Line>>,
    /// A reason is about the file, and about no line of the diff.
    is_named: bool,
}

pub struct Line {
    pub diff: DiffLine,
    /// The weakest of the changes on this line. Empty if it is in none.
    pub evidence: &'static str,
    pub needs_a_person: bool,
}

impl Line {
    /// As in a diff.
    pub fn mark(&self) -> char {
        match self.diff.numbers {
            [Some(_), None] => '-',
            [None, Some(_)] => '+',
            _ => ' ',
        }
    }

    /// In the new version, if that has the line.
    pub fn number(&self) -> usize {
        self.diff.numbers[1].or(self.diff.numbers[0]).unwrap_or_default()
    }
}

impl File {
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks.iter().flatten()
    }

    pub fn needs_a_person(&self) -> bool {
        self.is_named || self.lines().any(|line| line.needs_a_person)
    }

    /// The lines to read, with a few around them.
    pub fn excerpts(&self) -> impl Iterator<Item = &[Line]> {
        self.hunks.iter().flat_map(|hunk| {
            let mut spans: Vec<std::ops::Range<usize>> = Vec::new();
            for at in (0..hunk.len()).filter(|&at| hunk[at].needs_a_person) {
                let (start, end) = (at.saturating_sub(CONTEXT), hunk.len().min(at + CONTEXT + 1));
                match spans.last_mut().filter(|last| last.end >= start) {
                    Some(last) => last.end = end,
                    None => spans.push(start..end),
                }
            }
            spans.into_iter().map(|span| &hunk[span])
        })
    }
}

/// What a report says of one file.
#[derive(Default)]
struct Said<'a> {
    entries: Vec<&'a Entry>,
    codes: Vec<Code>,
    /// The lines that reasons name. `None` stands for the whole file.
    named: BTreeSet<Option<usize>>,
}

pub fn files(patch: &Patch, report: &Report) -> Result<Vec<File>> {
    // A stored report has its paths as they are displayed, with any secret blanked.
    let mut said = BTreeMap::<String, Said<'_>>::new();
    for entry in &report.changes {
        said.entry(entry.path.to_string()).or_default().entries.push(entry);
    }
    let notes = report.notes.iter().map(|note| (note, false));
    for (reason, blocks) in report.reasons.iter().map(|reason| (reason, true)).chain(notes) {
        let Reason { code, details, .. } = reason;
        for (path, line) in details.iter().filter_map(|it| Some((it.path.as_ref()?, it.line))) {
            let own = said.entry(path.to_string()).or_default();
            own.codes.extend((!own.codes.contains(code)).then_some(*code));
            own.named.extend(blocks.then_some(line));
        }
    }
    let file = |change: &Change| {
        let own = said.remove(&shown(&change.path).to_string()).unwrap_or_default();
        let mut file = file(change, &own)?;
        let is_outside_the_ledger = own.entries.is_empty() && !report.changes.is_empty();
        file.remarks.extend(is_outside_the_ledger.then(|| "not source".into()));
        Ok(file)
    };
    let mut files = patch.changes.iter().map(file).collect::<Result<Vec<_>>>()?;
    files.sort_by_cached_key(|file| !file.needs_a_person());
    Ok(files)
}

fn file(change: &Change, said: &Said<'_>) -> Result<File> {
    let hunks = diff_hunks(change)?;
    let mut weakest = [0, 1].map(|side| {
        let numbers = hunks.iter().flatten().filter_map(|line| line.numbers[side]);
        BTreeMap::from_iter(numbers.map(|number| (number, LEGEND.len())))
    });
    let mut lacking = BTreeSet::new();
    for entry in &said.entries {
        let rank = LEGEND.iter().position(|(kind, _)| *kind == entry.evidence).unwrap_or_default();
        let last = entry.last_line.unwrap_or_default().max(entry.line);
        let lines = weakest[entry.side as usize].range_mut(entry.line..=last);
        lines.for_each(|(_, known)| *known = rank.min(*known));
        lacking.extend((rank == 0).then_some(entry.line));
    }
    // The ledger knows the side of a line that it lists. A file outside it is read whole.
    let is_whole = said.named.contains(&None) || !said.named.is_empty() && said.entries.is_empty();
    let line = |diff: DiffLine| {
        let is_changed = diff.numbers.contains(&None);
        let ranks = (0..2).filter_map(|side| weakest[side].get(&diff.numbers[side]?));
        let evidence = ranks.min().and_then(|rank| LEGEND.get(*rank)).map_or("", |found| found.0);
        let is_named = diff.numbers[1]
            .is_some_and(|number| said.named.contains(&Some(number)) && !lacking.contains(&number));
        let needs_a_person = is_named || is_changed && (is_whole || evidence == LEGEND[0].0);
        let evidence = match evidence {
            "" if needs_a_person => NAMED,
            _ if is_changed || needs_a_person => evidence,
            _ => "",
        };
        Line { diff, evidence, needs_a_person }
    };
    let hunks = Vec::from_iter(hunks.into_iter().map(|hunk| hunk.into_iter().map(line).collect()));
    let codes = said.codes.iter().map(Code::to_string);
    let remarks = what_became_of(change, hunks.is_empty()).into_iter().chain(codes).collect();
    let is_named = !said.named.is_empty() || !lacking.is_empty();
    Ok(File { path: shown(&change.path), remarks, hunks, is_named })
}

fn what_became_of(change: &Change, has_no_lines: bool) -> Vec<String> {
    let name = |kind: Kind| match kind {
        Kind::File => "file",
        Kind::Executable => "executable",
        Kind::Link => "link",
        Kind::Submodule => "submodule",
    };
    let [old, new] = [&change.old, &change.new].map(Option::as_ref);
    let kind = match (old.map(|it| it.kind), new.map(|it| it.kind)) {
        (None, Some(kind)) => Some(format!("new {}", name(kind))),
        (Some(kind), None) => Some(format!("deleted {}", name(kind))),
        (Some(old), Some(new)) if old != new => Some(format!("{} to {}", name(old), name(new))),
        (_, kind) => kind.filter(|kind| !kind.is_regular()).map(|kind| name(kind).into()),
    };
    let [old, new] = [old, new].map(|blob| blob.map_or(&[][..], |blob| &blob.bytes));
    kind.into_iter().chain((has_no_lines && old != new).then(|| "binary".into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::diff::Side;
    use crate::judge::{Blob, Detail};

    fn entry(side: Side, line: usize, last_line: Option<usize>, evidence: &str) -> Entry {
        let (path, text) = (Untrusted::new("a.py"), Untrusted::default());
        Entry { path, line, last_line, side, text, evidence: evidence.into() }
    }

    fn margin(changes: Vec<Entry>, named: Option<Detail>) -> String {
        let blob = |text: &str| Some(Blob::new(Kind::File, text.as_bytes()));
        let (old, new) = (blob("a\nb\nc\nd\n"), blob("a\nC\nD\ne\n"));
        let changes_of_files = vec![Change { path: "a.py".into(), old, new }];
        let reasons = vec![Reason::review(Code::NotCompared, "").about(named)];
        let report = Report { changes, reasons, ..Report::default() };
        let files = files(&Patch { changes: changes_of_files, ..Patch::default() }, &report);
        let told = |line: &Line| {
            let flag = if line.needs_a_person { "!" } else { "" };
            format!("{}{}{flag}", line.diff.text, line.evidence)
        };
        Vec::from_iter(files.unwrap()[0].lines().map(told)).join(" ")
    }

    #[test]
    fn a_changed_line_has_the_weakest_evidence_of_its_own_side() {
        let (path, whole) = (std::path::Path::new("a.py"), entry(Side::New, 1, Some(3), "same"));
        let removed = entry(Side::Old, 2, None, "none");
        for (changes, named, expected) in [
            (
                vec![whole.clone(), removed],
                Some(Detail::line(path, 2, "")),
                "a bnone! c d Csame Dsame e",
            ),
            (
                vec![entry(Side::New, 3, None, "none"), whole.clone()],
                None,
                "a b c d Csame Dnone! e",
            ),
            (vec![whole], Some(Detail::line(path, 3, "")), "a b c d Csame Dsame! e"),
            (
                Vec::new(),
                Some(Detail::path(path, "")),
                "a bnamed! cnamed! dnamed! Cnamed! Dnamed! enamed!",
            ),
        ] {
            assert_eq!(margin(changes, named), expected);
        }
    }
}
