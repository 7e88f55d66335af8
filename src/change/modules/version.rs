//! The repository before or after a patch, and what its names stand for.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::{Definition, Import, Modules, Outline, OutlineOf};
use crate::change::{Content, ask, language};

/// How many re-exports and base types one look-up follows.
const MAX_HOPS: usize = 300;

pub trait Files {
    fn has(&self, path: &str) -> bool;

    /// The content of a regular file.
    fn read(&self, path: &str) -> Option<Content>;

    /// The files in and below a folder.
    fn below(&self, folder: &str) -> Vec<String>;
}

pub struct Version<'a> {
    pub files: &'a dyn Files,
    outlines: RefCell<HashMap<String, Option<Rc<Outline>>>>,
}

/// What an import or a name stands for.
#[derive(Debug, Clone)]
pub enum Meaning {
    /// The file that defines it, its name there, and the definition.
    Defined(String, String, Definition),
    Module(String),
    /// The module is not in the repository.
    Outside,
    Unknown,
    Missing,
}

/// The files and names that one look-up has passed.
type Trail = HashSet<(String, String)>;

pub fn modules_of(path: &str) -> Option<&'static dyn Modules> {
    language::of(path)?.0.modules()
}

impl<'a> Version<'a> {
    /// `known` are the files that have been read already, or found to be past a limit.
    pub fn new(
        files: &'a dyn Files,
        known: impl Iterator<Item = (String, Option<Outline>)>,
    ) -> Self {
        let outlines = known.map(|(path, outline)| (path, outline.map(Rc::new))).collect();
        Version { files, outlines: RefCell::new(outlines) }
    }

    pub fn outline(&self, path: &str) -> Option<Rc<Outline>> {
        let read = || {
            modules_of(path)?;
            let question = OutlineOf {
                path: path.to_owned(),
                content: self.files.read(path).filter(|content| !content.is_too_large())?,
            };
            ask(question).ok().flatten().map(Rc::new)
        };
        self.outlines.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub fn locate(&self, importer: &str, module: &str) -> Option<String> {
        modules_of(importer)?.locate(importer, module, self.files)
    }

    pub fn resolve(&self, importer: &str, import: &Import) -> Meaning {
        self.follow(importer, import, &mut Trail::new())
    }

    /// What `name`, which may be dotted, is to someone who imports `file`.
    pub fn look_up(&self, file: &str, name: &str) -> Meaning {
        let mut trail = Trail::new();
        let start = Meaning::Module(file.to_owned());
        name.split('.').fold(start, |owner, member| self.member(owner, member, &mut trail))
    }

    fn follow(&self, importer: &str, import: &Import, trail: &mut Trail) -> Meaning {
        let mut meaning =
            self.locate(importer, &import.module).map_or(Meaning::Outside, Meaning::Module);
        let mut spelled = Some(import.module.clone());
        for name in &import.names {
            // Only a module's members are followed: an object can gain one from anywhere.
            meaning = match meaning {
                Meaning::Module(file) => self.in_module(&file, name, trail),
                Meaning::Defined(..) => return meaning,
                other => other,
            };
            spelled = spelled.and_then(|module| modules_of(importer)?.submodule(&module, name));
            if !matches!(meaning, Meaning::Defined(..))
                && let Some(file) =
                    spelled.as_ref().and_then(|module| self.locate(importer, module))
            {
                meaning = Meaning::Module(file);
            }
        }
        meaning
    }

    fn member(&self, owner: Meaning, name: &str, trail: &mut Trail) -> Meaning {
        let (file, owner, definition) = match owner {
            Meaning::Module(file) => return self.in_module(&file, name, trail),
            Meaning::Defined(file, owner, definition) => (file, owner, definition),
            other => return other,
        };
        let own = self.in_module(&file, &format!("{owner}.{name}"), trail);
        let inherited = definition.bases.iter().map(|base| {
            if trail.len() > MAX_HOPS {
                return Meaning::Unknown;
            }
            match self.in_module(&file, base, trail) {
                base @ Meaning::Defined(..) => self.member(base, name, trail),
                _ => Meaning::Unknown,
            }
        });
        first_found(std::iter::once(own).chain(inherited))
    }

    fn in_module(&self, file: &str, name: &str, trail: &mut Trail) -> Meaning {
        let own = self.in_file(file, name, trail);
        if !matches!(own, Meaning::Missing) {
            return own;
        }
        let companions = modules_of(file).map(|language| language.companions(file, self.files));
        first_found(companions.iter().flatten().map(|other| self.in_file(other, name, trail)))
    }

    fn in_file(&self, file: &str, name: &str, trail: &mut Trail) -> Meaning {
        let Some(outline) = self.outline(file) else {
            return if self.files.has(file) { Meaning::Unknown } else { Meaning::Missing };
        };
        let is_first_visit = trail.insert((file.to_owned(), name.to_owned()));
        if let Some(definition) = outline.names.get(name) {
            return match &definition.origin {
                _ if !is_first_visit => Meaning::Unknown,
                None => Meaning::Defined(file.to_owned(), name.to_owned(), definition.clone()),
                Some(_) if trail.len() > MAX_HOPS => Meaning::Unknown,
                Some(origin) => match self.follow(file, origin, trail) {
                    Meaning::Outside => Meaning::Unknown,
                    meaning => meaning,
                },
            };
        }
        if !is_first_visit || name.contains('.') && !outline.may_hide(name) {
            return Meaning::Missing;
        }
        let globs = outline.globs.iter().map(|glob| match self.locate(file, &glob.module) {
            Some(other) if trail.len() <= MAX_HOPS => self.in_file(&other, name, trail),
            _ => Meaning::Unknown,
        });
        first_found(globs.chain(outline.may_hide(name).then_some(Meaning::Unknown)))
    }
}

/// The first that is known. Otherwise the name is missing only if it is missing from all.
fn first_found(meanings: impl Iterator<Item = Meaning>) -> Meaning {
    let mut best = Meaning::Missing;
    for meaning in meanings {
        match meaning {
            Meaning::Defined(..) | Meaning::Module(_) => return meaning,
            Meaning::Missing => {}
            Meaning::Outside | Meaning::Unknown => best = Meaning::Unknown,
        }
    }
    best
}
