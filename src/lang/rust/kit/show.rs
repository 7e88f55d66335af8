//! Shows a value of any type as plain data.

use std::any::type_name;
use std::error::Error;
use std::fmt::{Debug, Display, Write};
use std::ops::Deref;
use std::str::FromStr;

use crate::json;
use crate::project::{self, Parts};
use crate::raw::borrowed_alone;
use crate::standard::Standard;

const DEEPEST: usize = 16;
const MOST_ITERATED: usize = 100;
const LONGEST: usize = 60 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To build it again.
    #[cfg(capturing)]
    Input,
    /// To know it again: all of it, private or not.
    #[cfg(capturing)]
    Fingerprint,
    /// What a caller can see. Only a server may use the value up to find out.
    Result,
    /// To name an error.
    Failure,
}

pub struct Look {
    pub purpose: Purpose,
    /// Whether nothing was left out or guessed.
    pub is_exact: bool,
    pub depth: usize,
    /// How many more values may be shown.
    room: usize,
    /// The case of the error, for [`Purpose::Failure`].
    pub case: String,
}

impl Look {
    pub fn new(purpose: Purpose) -> Self {
        let room = if cfg!(serving) { 50_000 } else { 1_000 };
        Self { purpose, is_exact: true, depth: 0, room, case: String::new() }
    }

    pub fn unseen(&mut self) -> String {
        self.is_exact = false;
        json::opaque("", "")
    }

    pub fn may_consume(&self) -> bool {
        cfg!(serving) && self.purpose == Purpose::Result
    }

    fn enter(&mut self) -> bool {
        #[cfg(capturing)]
        crate::capture::VALUES_SEEN.set(crate::capture::VALUES_SEEN.get() + 1);
        self.depth += 1;
        self.room = self.room.saturating_sub(1);
        self.depth <= DEEPEST && self.room > 0
    }

    fn leave(&mut self, shown: String) -> String {
        self.depth -= 1;
        if shown.len() <= LONGEST {
            return shown;
        }
        self.is_exact = false;
        json::opaque("large", &format!("{:x}", json::digest(&shown)))
    }

    pub fn all(&mut self, next: &mut dyn FnMut(&mut Look) -> Option<String>) -> Vec<String> {
        let mut items = Vec::new();
        while self.room > 0 {
            let Some(item) = next(self) else { return items };
            items.push(item);
        }
        vec![self.unseen()]
    }

    pub fn ordered(&mut self, next: &mut dyn FnMut(&mut Look) -> Option<String>) -> String {
        json::sequence(&joined(self.all(next)))
    }

    /// Sorted, so that equal collections have equal fingerprints.
    pub fn unordered(
        &mut self,
        tag: &str,
        next: &mut dyn FnMut(&mut Look) -> Option<String>,
    ) -> String {
        let mut items = self.all(next);
        if self.room == 0 {
            return self.unseen();
        }
        for end in 1..items.len() {
            let place = items[..end].partition_point(|item| *item < items[end]);
            let item = items.remove(end);
            items.insert(place, item);
        }
        let key = if tag == "map" { "entries" } else { "items" };
        format!(r#"{{"t":"{tag}","{key}":[{}]}}"#, joined(items))
    }

    pub fn fixed(&mut self, kind: &str, items: &[&dyn Show]) -> String {
        let mut list = String::new();
        for item in items {
            json::push(&mut list, &Show::show(*item, self));
        }
        json::fixed(kind, &list)
    }

    /// What came of a call that returned an error.
    fn failure(&mut self, error: &dyn Show) -> Result<String, String> {
        let mut inner = Look::new(Purpose::Failure);
        let shown = error.show(&mut inner);
        // A number is an answer, as it is from a binary search. Anything else may be a message.
        match (shown.starts_with(r#"{"t":"int""#), inner.case.as_str()) {
            (true, _) => Ok(json::fixed("Err", &shown)),
            (_, "") => Err("Err".into()),
            (_, case) => Err(case.into()),
        }
    }
}

pub fn joined(items: Vec<String>) -> String {
    let mut list = String::new();
    for item in items.as_slice() {
        json::push(&mut list, item);
    }
    list
}

pub fn show<T: ?Sized>(value: &T, look: &mut Look) -> String {
    let shown = if look.enter() { value.as_standard(look) } else { look.unseen() };
    look.leave(shown)
}

/// [`show`] behind a pointer, which keeps most of the kit from being generic.
pub trait Show {
    fn show(&self, look: &mut Look) -> String;
}

impl<T> Show for T {
    fn show(&self, look: &mut Look) -> String {
        show(self, look)
    }
}

/// The fields of an observation that say what came of a call.
pub fn outcome<T>(result: &T, look: &mut Look) -> String {
    describe(result.returned_or_refused(look))
}

fn describe(outcome: Result<String, String>) -> String {
    match outcome {
        Ok(value) => format!(r#""outcome":"returned","value":{value}"#),
        Err(kind) => format!(r#""outcome":"refused","kind":{}"#, json::quoted(&kind)),
    }
}

pub trait Outcome {
    fn returned_or_refused(&self, look: &mut Look) -> Result<String, String>;
}

impl<T> Outcome for T {
    default fn returned_or_refused(&self, look: &mut Look) -> Result<String, String> {
        Ok(show(self, look))
    }
}

impl<T, E> Outcome for Result<T, E> {
    fn returned_or_refused(&self, look: &mut Look) -> Result<String, String> {
        match self {
            Ok(value) => Ok(look.fixed("Ok", &[value])),
            Err(error) => look.failure(error),
        }
    }
}

/// A method that every type has: `$body` where the bounds hold, and `$otherwise` elsewhere.
macro_rules! attempt {
    ($Trait:ident::$method:ident($value:ident, $look:ident) -> $Out:ty
     where [$($bounds:tt)*] $body:block else $otherwise:block) => {
        pub trait $Trait {
            fn $method(&self, look: &mut Look) -> $Out;
        }
        impl<T: ?Sized> $Trait for T {
            #[allow(unused_variables)]
            default fn $method(&self, $look: &mut Look) -> $Out {
                let $value = self;
                $otherwise
            }
        }
        impl<T: $($bounds)*> $Trait for T {
            #[allow(unused_variables)]
            fn $method(&self, $look: &mut Look) -> $Out {
                let $value = self;
                $body
            }
        }
    };
}

attempt!(AsStandard::as_standard(value, look) -> String where [?Sized + Standard] {
    value.shown(look)
} else {
    value.as_project(look)
});

attempt!(AsProject::as_project(value, look) -> String where [Parts] {
    project::show(value, look)
} else {
    match value.as_items(look) {
        Some(items) => items,
        None => value.as_pointer(look),
    }
});

attempt!(AsPointer::as_pointer(value, look) -> String where [?Sized + Deref] {
    show::<T::Target>(value, look)
} else {
    if value.is_error(look) || look.purpose == Purpose::Failure {
        return look.unseen();
    }
    if let Some(recipe) = value.as_parsed(look) {
        return recipe;
    }
    match value.as_text(look) {
        Some(text) => json::scalar("text", &text),
        None => value.as_foreign(look),
    }
});

attempt!(AsForeign::as_foreign(value, look) -> String where [?Sized + Debug] {
    printed(look, format_args!("{value:?}"))
} else {
    look.unseen()
});

attempt!(AsText::as_text(value, look) -> Option<String> where [?Sized + Display] {
    look.is_exact = false;
    written(format_args!("{value}"))
} else {
    None
});

attempt!(AsParsed::as_parsed(value, look) -> Option<String> where [Display + FromStr] {
    Some(parsed(type_name::<T>(), &value.as_text(look)?, look.purpose))
} else {
    None
});

attempt!(IsError::is_error(value, look) -> bool where [?Sized + Error] { true } else { false });

attempt!(AsItems::as_items(value, look) -> Option<String> where [Iterator] {
    if !look.may_consume() {
        look.is_exact &= look.purpose != Purpose::Result;
        return None;
    }
    let iterator = std::hint::black_box(value as *const T).cast_mut();
    // A server owns what it shows, and uses it for nothing afterwards.
    let next = &mut |look: &mut Look| Some(show(&borrowed_alone(iterator).next()?, look));
    Some(iterated(look, type_name::<T>(), next))
} else {
    None
});

fn iterated(
    look: &mut Look,
    name: &str,
    next: &mut dyn FnMut(&mut Look) -> Option<String>,
) -> String {
    let mut left = MOST_ITERATED;
    let first = &mut |look: &mut Look| {
        left = left.checked_sub(1)?;
        next(look)
    };
    if name.contains("::hash::") {
        look.unordered("set", first)
    } else {
        look.ordered(first)
    }
}

fn written(text: std::fmt::Arguments<'_>) -> Option<String> {
    let mut out = String::new();
    out.write_fmt(text).ok().and(Some(out))
}

fn printed(look: &mut Look, text: std::fmt::Arguments<'_>) -> String {
    look.is_exact = false;
    match written(text) {
        Some(text) if !text.contains("0x") => json::opaque("Debug", &text),
        _ => look.unseen(),
    }
}

fn parsed(name: &str, text: &str, purpose: Purpose) -> String {
    let text = json::scalar("text", text);
    if purpose == Purpose::Result {
        text
    } else {
        json::made(&format!("parse {}", bare(name)), &text)
    }
}

/// A type's name without its path or its arguments.
pub fn bare(name: &str) -> &str {
    let mut start = 0;
    for (at, &byte) in name.as_bytes().iter().enumerate() {
        match byte {
            b':' => start = at + 1,
            b'<' => return &name[start..at],
            _ => {}
        }
    }
    &name[start..]
}
