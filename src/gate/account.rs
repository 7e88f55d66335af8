//! Keeps the account of one attempt from what the sandbox's observer sees.

use std::io;

use super::denials::Adviser;
use crate::judge::account::{Account, Denial, Program};
use crate::record::{Event, Events};
use crate::sandbox::{Gap, Observer, Sighting};
use crate::text::{Untrusted, counted, secrets, shown};

const MOST_PROGRAMS: usize = 500;
/// Of each action on each kind of target, so that a flood of one cannot crowd out a write to a test.
const MOST_DENIALS: usize = 100;
const MOST_CHARACTERS: usize = 400;

pub struct Bookkeeper<'a> {
    observer: Observer,
    adviser: Adviser<'a>,
    account: Account,
}

impl<'a> Bookkeeper<'a> {
    pub fn new(observer: Observer, adviser: Adviser<'a>) -> Self {
        Self { observer, adviser, account: Account::default() }
    }

    /// Enters what has been seen since the last time, with an event for each new entry.
    pub fn catch_up(&mut self, events: &Events<'_>) {
        for sighting in self.observer.news().collect::<Vec<_>>() {
            match sighting {
                Sighting::Program(path) => self.enter_program(&shown(path), events),
                other => {
                    let denial = self.adviser.denial(&other);
                    denial.into_iter().for_each(|denial| self.enter_denial(denial, events));
                }
            }
        }
    }

    pub fn close(mut self, events: &Events<'_>) -> Account {
        self.catch_up(events);
        Account { incomplete: self.observer.gap().map(explained), ..self.account }
    }

    fn enter_program(&mut self, path: &Untrusted, events: &Events<'_>) {
        let (path, Account { programs, omitted, .. }) = (storable(path), &mut self.account);
        if let Some(known) = programs.iter_mut().find(|known| known.path == path) {
            known.count += 1;
        } else if programs.len() < MOST_PROGRAMS {
            let program = Program { path, count: 1 };
            events.emit(&Event::ProgramStarted(&program));
            programs.push(program);
        } else {
            *omitted += 1;
        }
    }

    fn enter_denial(&mut self, denial: Denial, events: &Events<'_>) {
        // A flag that was cut or blanked would not work.
        let allow_with = denial.allow_with.filter(|flag| storable(flag) == *flag);
        let denial = Denial { target: storable(&denial.target), allow_with, ..denial };
        let Account { refused, omitted, .. } = &mut self.account;
        let is_alike = |known: &Denial| (known.action, known.kind) == (denial.action, denial.kind);
        let is_same = |known: &&mut Denial| is_alike(known) && known.target == denial.target;
        if let Some(known) = refused.iter_mut().find(is_same) {
            known.count += 1;
        } else if refused.iter().filter(|known| is_alike(known)).count() < MOST_DENIALS {
            events.emit(&Event::AccessRefused(&denial));
            refused.push(denial);
        } else {
            *omitted += 1;
        }
    }
}

/// Blanked here already, so that entries which read the same are counted as one.
fn storable(text: &Untrusted) -> Untrusted {
    let text = secrets::blanked_text(text.raw());
    Untrusted::new(match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    })
}

fn explained(gap: Gap) -> String {
    match gap {
        Gap::Unavailable(libc::EBUSY) => {
            "this host cannot provide one, since something around invigil already intercepts system calls".into()
        }
        Gap::Unavailable(errno) => {
            let cause = io::Error::from_raw_os_error(errno);
            format!("this host cannot provide one, since it refuses seccomp notifications: {cause}")
        }
        Gap::GivenUp => "the observer stalled or failed, and the agent went on without it".into(),
        Gap::Missed(calls) => format!(
            "{} went unseen, for coming too fast or from a process that this host does not let invigil read",
            counted(calls as usize, "system call")
        ),
    }
}
