//! A commit's paths, sorted, in one block of memory that is stored and loaded as it is.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::judge::Kind;
use crate::repo::{Difference, Exported};

/// Each record is a tag, some bytes and a NUL. A submodule's is followed by one for its commit.
const TAGS: [(u8, Kind); 4] =
    [(b'f', Kind::File), (b'x', Kind::Executable), (b'l', Kind::Link), (b's', Kind::Submodule)];
const FOLDER: u8 = b'd';
const COMMIT: u8 = b'c';

/// The order is that of [`Path`], in which all that is below a folder comes straight after it.
pub struct Listing {
    bytes: Vec<u8>,
    /// Files, links and submodules.
    entries: Vec<Range<u32>>,
    /// Every folder that holds an entry or is a submodule, the root too.
    folders: Vec<Range<u32>>,
}

impl Listing {
    pub fn of(exported: &Exported) -> Self {
        let entries = exported.iter();
        Self::build(entries.map(|(path, entry)| (&**path, entry.kind, entry.object.as_bytes())))
    }

    pub fn with(&self, difference: &Difference) -> Self {
        let old = |index| {
            let (path, kind) = self.entry(index);
            (path, kind, if kind == Kind::Submodule { self.commit(index) } else { &[] })
        };
        let (mut entries, mut next) = (Vec::with_capacity(self.len()), 0);
        for (path, entry) in difference {
            let place = self.place(path);
            entries.extend((next..place.start).map(old));
            entries.extend(entry.iter().map(|new| (&**path, new.kind, new.object.as_bytes())));
            next = place.end;
        }
        Self::build(entries.into_iter().chain((next..self.len()).map(old)))
    }

    fn build<'a>(sorted: impl Iterator<Item = (&'a Path, Kind, &'a [u8])>) -> Self {
        let mut bytes = vec![FOLDER, 0];
        let mut add = |tag: u8, text: &[u8]| {
            bytes.push(tag);
            bytes.extend_from_slice(text);
            bytes.push(0);
        };
        let mut last = Path::new("");
        for (path, kind, commit) in sorted {
            let folder = if kind == Kind::Submodule { path } else { path.parent().unwrap_or(path) };
            if folder.as_os_str() != last.as_os_str() {
                let new = folder.ancestors().take_while(|above| !last.starts_with(above));
                for folder in new.collect::<Vec<_>>().into_iter().rev() {
                    add(FOLDER, folder.as_os_str().as_bytes());
                }
                last = folder;
            }
            let tag = TAGS.iter().find(|(_, known)| *known == kind).map_or(0, |(tag, _)| *tag);
            add(tag, path.as_os_str().as_bytes());
            if kind == Kind::Submodule {
                add(COMMIT, commit);
            }
        }
        Self::from_bytes(bytes).expect("git holds less than 4 GiB of paths")
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let (mut entries, mut folders, mut start) = (Vec::new(), Vec::new(), 0);
        for end in memchr::memchr_iter(0, &bytes) {
            let text = u32::try_from(start + 1).ok()?..u32::try_from(end).ok()?;
            match bytes[start] {
                FOLDER => folders.push(text),
                COMMIT => {}
                tag => entries.push(kind_of(tag).map(|_| text)?),
            }
            start = end + 1;
        }
        (start == bytes.len() && !folders.is_empty()).then_some(Self { bytes, entries, folders })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn path(&self, text: &Range<u32>) -> &Path {
        Path::new(OsStr::from_bytes(&self.bytes[text.start as usize..text.end as usize]))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn entry(&self, index: usize) -> (&Path, Kind) {
        let text = &self.entries[index];
        (self.path(text), kind_of(self.bytes[text.start as usize - 1]).unwrap_or(Kind::File))
    }

    /// The commit of the submodule at `index`.
    pub fn commit(&self, index: usize) -> &[u8] {
        let rest = self.bytes.get(self.entries[index].end as usize + 2..).unwrap_or_default();
        rest.split(|byte| *byte == 0).next().unwrap_or_default()
    }

    /// The index of the entry at `path`, or an empty range where it would be.
    pub fn place(&self, path: &Path) -> Range<usize> {
        match self.entries.binary_search_by(|text| self.path(text).cmp(path)) {
            Ok(index) => index..index + 1,
            Err(index) => index..index,
        }
    }

    /// The indexes of the entries at or below `path`.
    pub fn span(&self, path: &Path) -> Range<usize> {
        let start = self.place(path).start;
        let after = &self.entries[start..];
        start..start + after.partition_point(|text| self.path(text).starts_with(path))
    }

    pub fn kind(&self, path: &Path) -> Option<Kind> {
        self.place(path).next().map(|index| self.entry(index).1)
    }

    /// The entries at or below `path`.
    pub fn below(&self, path: &Path) -> impl Iterator<Item = (&Path, Kind)> + use<'_> {
        self.span(path).map(|index| self.entry(index))
    }

    /// Files and links, by a search of the bytes themselves.
    pub fn files_named(&self, name: &str) -> impl Iterator<Item = &Path> {
        let ending = [name.as_bytes(), b"\0"].concat();
        let found: Vec<usize> = memchr::memmem::find_iter(&self.bytes, &ending).collect();
        let ending_at = move |end: usize| {
            self.entries.binary_search_by_key(&end, |text| text.end as usize).ok()
        };
        let entries = found.into_iter().filter_map(move |start| ending_at(start + name.len()));
        let entries = entries.map(|index| self.entry(index));
        entries
            .filter(move |(path, kind)| *kind != Kind::Submodule && path.ends_with(name))
            .map(|(path, _)| path)
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(|text| self.path(text))
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.folders.binary_search_by(|text| self.path(text).cmp(path)).is_ok()
    }
}

fn kind_of(tag: u8) -> Option<Kind> {
    TAGS.iter().find(|(known, _)| *known == tag).map(|(_, kind)| *kind)
}

#[cfg(test)]
pub(super) mod tests {
    use std::collections::BTreeSet;
    use std::path::PathBuf;

    use proptest::prelude::*;

    use super::*;
    use crate::repo::Entry;

    /// `-` and `.` sort before `/` as bytes, and after it in a path.
    pub const PATH: &str = "(a|b|a-|a\\.b)(/(a|b|a-|a\\.b)){0,2}";

    pub fn commit() -> impl Strategy<Value = Exported> {
        let kind = prop::sample::select(vec![Kind::File, Kind::Executable, Kind::Link]);
        prop::collection::vec((PATH, kind), 0..12).prop_map(|files| {
            let mut all = Exported::new();
            for (path, kind) in files.into_iter().map(|(path, kind)| (PathBuf::from(path), kind)) {
                if !all.keys().any(|other| other.starts_with(&path) || path.starts_with(other)) {
                    all.insert(path, Entry { kind, object: String::new() });
                }
            }
            all
        })
    }

    #[test]
    fn a_submodule_is_a_folder_with_a_commit() {
        let entry = |kind, object: &str| Entry { kind, object: object.into() };
        let listing = Listing::of(&Exported::from([
            ("lib/sub".into(), entry(Kind::Submodule, "abc")),
            ("lib/sub/file".into(), entry(Kind::File, "def")),
        ]));
        assert_eq!(listing.commit(0), b"abc");
        assert!(listing.folders().eq(["", "lib", "lib/sub"].map(Path::new)));
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn it_answers_as_a_map_would(commit in commit(), path in PATH) {
            let (listing, path) = (Listing::of(&commit), Path::new(&path));
            prop_assert_eq!(listing.kind(path), commit.get(path).map(|entry| entry.kind));
            let below = commit.keys().filter(|other| other.starts_with(path));
            prop_assert!(listing.below(path).map(|(path, _)| path).eq(below));
            let named = commit.keys().filter(|path| path.ends_with("b"));
            prop_assert!(listing.files_named("b").eq(named));
            let parents = commit.keys().flat_map(|path| path.ancestors().skip(1));
            let folders: BTreeSet<&Path> = parents.chain([Path::new("")]).collect();
            prop_assert!(listing.folders().eq(folders));
        }

        #[test]
        fn a_difference_leads_to_the_other_commit(old in commit(), new in commit()) {
            let changed = old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path));
            let difference = changed.map(|path| (path.clone(), new.get(path).cloned())).collect();
            prop_assert_eq!(Listing::of(&old).with(&difference).bytes, Listing::of(&new).bytes);
        }

        #[test]
        fn damaged_bytes_never_panic(bytes in "[dfsc/a\\x00]{0,16}") {
            let listing = Listing::from_bytes(bytes.into());
            for listing in listing.iter() {
                prop_assert_eq!(&listing.with(&Difference::new()).len(), &listing.len());
            }
        }
    }
}
