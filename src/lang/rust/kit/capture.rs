//! Writes down the calls that the tests make, and remembers how each of their objects was made.

use std::cell::Cell;
use std::fs::OpenOptions;
use std::io::Write;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use crate::json;
use crate::project::{Fields, Parts};
use crate::raw::borrowed;
use crate::show::{outcome, Look, Purpose, Show};

const CAPTURED: &str = "/run/invigil/captured";
const MOST_CAPTURED: usize = 200;
/// Calls past this many are not looked at, so that a hot function stays fast.
const MOST_VISITS: usize = 2_000;
/// A look at a large value counts as one more visit for every so many values in it.
const VALUES_OF_A_VISIT: usize = 50;
const LONGEST_RECIPE: usize = 4_000;
const LONGEST_PART: usize = 4_000;

/// A function that is watched.
pub struct Site {
    id: &'static str,
    /// Otherwise it is watched only for the objects that it makes or changes.
    is_entry: bool,
    has_receiver: bool,
    visits: AtomicUsize,
    sent: Mutex<Vec<u64>>,
}

/// One call of it. It is written down when it ends, however it ends.
#[derive(Default)]
pub struct Visit {
    site: Option<&'static Site>,
    receiver: String,
    args: String,
    is_exact: bool,
    seen: String,
    changed: Option<Changed>,
}

/// A receiver that the call may change.
struct Changed {
    address: usize,
    fingerprint: fn(usize) -> Option<u64>,
    before: u64,
}

struct Recipe {
    fingerprint: u64,
    by: String,
    then: String,
}

/// Values move, so an object is known by its contents and not by its address.
static RECIPES: Mutex<Vec<Recipe>> = Mutex::new(Vec::new());

thread_local! {
    static IS_LOOKING: Cell<bool> = const { Cell::new(false) };
    pub static VALUES_SEEN: Cell<usize> = const { Cell::new(0) };
}

impl Site {
    pub const fn new(id: &'static str, is_entry: bool, has_receiver: bool) -> Self {
        Self {
            id,
            is_entry,
            has_receiver,
            visits: AtomicUsize::new(0),
            sent: Mutex::new(Vec::new()),
        }
    }

    /// Looking may run the project's own `Display`, which must not be watched in turn.
    fn look(&self, work: &mut dyn FnMut()) {
        if !IS_LOOKING.replace(true) {
            drop(catch_unwind(AssertUnwindSafe(work)));
            self.visits.fetch_add(VALUES_SEEN.take() / VALUES_OF_A_VISIT, Relaxed);
            IS_LOOKING.set(false);
        }
    }

    pub fn enter(&'static self, inputs: &[&dyn Show]) -> Visit {
        let mut visit = Visit::default();
        if self.visits.load(Relaxed) < MOST_VISITS {
            self.look(&mut || {
                self.visits.fetch_add(1, Relaxed);
                let mut look = Look::new(Purpose::Input);
                for input in inputs {
                    let shown = Show::show(*input, &mut look);
                    if self.has_receiver && visit.receiver.is_empty() {
                        visit.receiver = format!(r#""receiver":{shown},"#);
                    } else {
                        json::push(&mut visit.args, &shown);
                    }
                }
                (visit.site, visit.is_exact) = (Some(self), look.is_exact);
            });
        }
        visit
    }
}

impl Visit {
    /// A server may call it with other types than these, and so get another result.
    pub fn ignore_result(&mut self) {
        self.is_exact = false;
    }

    pub fn changes<T: ?Sized>(&mut self, receiver: &T) {
        if let Some(site) = self.site {
            site.look(&mut || self.changed = receiver.changed());
        }
    }

    pub fn returns<T>(&mut self, result: &T) {
        self.observe(&|look| outcome(result, look));
    }

    fn observe(&mut self, outcome: &dyn Fn(&mut Look) -> String) {
        if let Some(site) = self.site.filter(|site| site.is_entry && self.is_exact) {
            site.look(&mut || {
                let mut look = Look::new(Purpose::Result);
                let outcome = outcome(&mut look);
                if look.is_exact {
                    self.seen = format!(r#","seen":{{{outcome}}}"#);
                }
            });
        }
    }

    /// The result is one of the project's objects, perhaps in an `Option` or a `Result`.
    pub fn makes<T>(&mut self, result: &T) {
        self.returns(result);
        self.remember(&|| result.fingerprint());
    }

    fn remember(&self, fingerprint: &dyn Fn() -> Option<u64>) {
        if let Some(site) = self.site {
            site.look(&mut || keep(fingerprint(), self.call(site, &self.receiver), String::new()));
        }
    }

    fn call(&self, site: &Site, receiver: &str) -> String {
        format!(r#"{{"function":{},{receiver}"args":[{}]}}"#, json::quoted(site.id), self.args)
    }

    fn end(&self, site: &Site) {
        if let Some(Changed { address, fingerprint, before }) = self.changed {
            let after = fingerprint(address).filter(|after| *after != before);
            if let Some((by, mut then)) = find(before).filter(|_| !std::thread::panicking()) {
                json::push(&mut then, &self.call(site, ""));
                keep(after, by, then);
            }
        }
        if !site.is_entry {
            return;
        }
        let call = self.call(site, &self.receiver);
        let (mut sent, digest) = (locked(&site.sent), json::digest(&call));
        if sent.len() < MOST_CAPTURED && !sent.contains(&digest) {
            sent.push(digest);
            send(&format!(r#"{{"call":{call}{}}}"#, self.seen));
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if let Some(site) = self.site {
            site.look(&mut || self.end(site));
        }
    }
}

fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn keep(fingerprint: Option<u64>, by: String, then: String) {
    if let Some(fingerprint) = fingerprint.filter(|_| by.len() + then.len() < LONGEST_RECIPE) {
        locked(&RECIPES).push(Recipe { fingerprint, by, then });
    }
}

/// The newest is the best: a public constructor returns after the private one that it calls.
fn find(fingerprint: u64) -> Option<(String, String)> {
    let recipes = locked(&RECIPES);
    let recipe = recipes.iter().rfind(|recipe| recipe.fingerprint == fingerprint)?;
    Some((recipe.by.clone(), recipe.then.clone()))
}

pub fn recipe(fields: &Fields<'_>) -> Option<String> {
    let (by, then) = find(fields.fingerprint()?)?;
    Some(format!(r#"{{"t":"made","by":{by},"then":[{then}]}}"#))
}

fn send(mut line: &str) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = locked(&TURN);
    let Ok(mut pipe) = OpenOptions::new().append(true).open(CAPTURED) else { return };
    while !line.is_empty() {
        let mut end = line.len().min(LONGEST_PART);
        while !line.is_char_boundary(end) {
            end -= 1;
        }
        let (part, rest) = line.split_at(end);
        let mark = if rest.is_empty() { '=' } else { '+' };
        drop(pipe.write(format!("{}{mark}{part}\n", std::process::id()).as_bytes()));
        line = rest;
    }
}

trait Object {
    fn fingerprint(&self) -> Option<u64>;
    fn changed(&self) -> Option<Changed>;
}

impl<T: ?Sized> Object for T {
    default fn fingerprint(&self) -> Option<u64> {
        self.inner_fingerprint()
    }

    default fn changed(&self) -> Option<Changed> {
        None
    }
}

impl<T: Parts> Object for T {
    fn fingerprint(&self) -> Option<u64> {
        let mut fields = Fields::default();
        self.parts(&mut fields);
        fields.fingerprint()
    }

    fn changed(&self) -> Option<Changed> {
        // A visit ends within the call, for all of which the receiver is borrowed.
        let fingerprint = |address| T::fingerprint(borrowed(address as *const T));
        Some(Changed {
            address: self as *const T as usize,
            fingerprint,
            before: T::fingerprint(self)?,
        })
    }
}

trait Wrapper {
    fn inner_fingerprint(&self) -> Option<u64>;
}

impl<T: ?Sized> Wrapper for T {
    default fn inner_fingerprint(&self) -> Option<u64> {
        None
    }
}

impl<T> Wrapper for Option<T> {
    fn inner_fingerprint(&self) -> Option<u64> {
        T::fingerprint(self.as_ref()?)
    }
}

impl<T, E> Wrapper for Result<T, E> {
    fn inner_fingerprint(&self) -> Option<u64> {
        T::fingerprint(self.as_ref().ok()?)
    }
}
