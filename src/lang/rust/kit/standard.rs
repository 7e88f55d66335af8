//! How the standard library's types are shown.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::Formatter;
use std::ops::{Deref, Range, RangeInclusive};
use std::sync::{Mutex, RwLock};

use crate::json::{self, NULL};
use crate::show::{joined, show, Look, Outcome, Purpose, Show};

/// A type of the standard library that has a form of its own. These are all generic or inline, so
/// that only the ones in use are compiled.
pub trait Standard {
    fn shown(&self, look: &mut Look) -> String;
}

macro_rules! standard {
    ($([$($generics:tt)*] $Type:ty: |$value:pat_param, $look:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> Standard for $Type {
            #[inline]
            fn shown(&self, $look: &mut Look) -> String {
                let $value = self;
                $body
            }
        }
    )*};
}

macro_rules! integers {
    ($($Type:ty: $width:literal),*) => {
        standard!($([] $Type: |n, look| integer(i128::try_from(*n).ok(), $width, look);)*);
    };
}

macro_rules! each {
    ($items:expr, |$item:pat_param, $look:ident| $body:expr) => {{
        let mut items = $items.iter();
        &mut move |$look: &mut Look| {
            let $item = items.next()?;
            Some($body)
        }
    }};
}

macro_rules! collections {
    ($($method:ident($($tag:literal)?) [$($generics:tt)*] $Type:ty;)*) => {
        standard!($([$($generics)*] $Type: |items, look| {
            look.$method($($tag,)? each!(items, |item, look| show(item, look)))
        };)*);
    };
}

integers!(i8: "i8", i16: "i16", i32: "i32", i64: "i64", isize: "i64", i128: "any");
integers!(u8: "u8", u16: "u16", u32: "u32", u64: "u64", usize: "u64", u128: "any");

collections! {
    ordered() [T] VecDeque<T>;
    ordered() [T] LinkedList<T>;
    unordered("set") [T] BinaryHeap<T>;
    unordered("set") [T] BTreeSet<T>;
    unordered("set") [T, S] HashSet<T, S>;
}

standard! {
    [] (): |_, _| r#"{"t":"null","kind":"()"}"#.into();
    [] bool: |truth, _| format!(r#"{{"t":"bool","v":{truth}}}"#);
    [] char: |c, _| json::scalar("char", c.encode_utf8(&mut [0; 4]));
    [] str: |text, _| json::scalar("text", text);
    [] std::path::Path: |path, _| json::scalar("text", &path.to_string_lossy());
    [] std::ffi::OsStr: |text, _| json::scalar("text", &text.to_string_lossy());
    [] f64: |x, _| json::scalar("float", &format!("{x:?}"));
    // The gate knows a result of single precision by its being exact as one.
    [] f32: |x, look| match look.purpose {
        Purpose::Result => f64::from(*x).shown(look),
        _ => json::scalar("float", &format!("{x:?}")),
    };
    [] std::cmp::Ordering: |order, _| format!(r#"{{"t":"variant","kind":"Ordering","name":"{order:?}"}}"#);
    [] std::time::Duration: |span, look| json::made("Duration.from_nanos", &span.as_nanos().shown(look));
    [] std::io::Error: |error, look| {
        look.case = format!("{:?}", error.kind());
        look.unseen()
    };
    [] Formatter<'_>: |_, look| {
        look.is_exact = false;
        r#"{"t":"named","name":"{}"}"#.into()
    };
    [T: ?Sized] std::marker::PhantomData<T>: |_, _| r#"{"t":"named","name":"PhantomData"}"#.into();
    [T] std::io::Cursor<T>: |cursor, look| {
        look.is_exact &= cursor.position() == 0;
        show(cursor.get_ref(), look)
    };
    [T: Copy] Cell<T>: |cell, look| show(&cell.get(), look);
    [T] RefCell<T>: |cell, look| guarded(cell.try_borrow().ok(), look);
    [T] Mutex<T>: |lock, look| guarded(lock.try_lock().ok(), look);
    [T] RwLock<T>: |lock, look| guarded(lock.try_read().ok(), look);
    [T] Range<T>: |range, look| look.fixed("..", &[&range.start, &range.end]);
    [T] RangeInclusive<T>: |range, look| look.fixed("..=", &[range.start(), range.end()]);
    [A] (A,): |(a,), look| look.fixed("tuple", &[a]);
    [A, B] (A, B): |(a, b), look| look.fixed("tuple", &[a, b]);
    [A, B, C] (A, B, C): |(a, b, c), look| look.fixed("tuple", &[a, b, c]);
    [A, B, C, D] (A, B, C, D): |(a, b, c, d), look| look.fixed("tuple", &[a, b, c, d]);
    [A, B, C, D, E] (A, B, C, D, E): |(a, b, c, d, e), look| look.fixed("tuple", &[a, b, c, d, e]);
    [T, const N: usize] [T; N]: |items, look| {
        json::fixed("array", &joined(look.all(each!(items, |item, look| show(item, look)))))
    };
    [T] [T]: |items, look| match items.as_bytes() {
        Some(bytes) => format!(r#"{{"t":"bytes","v":{bytes:?}}}"#),
        None => look.ordered(each!(items, |item, look| show(item, look))),
    };
    [K, V] BTreeMap<K, V>: |map, look| look.unordered("map", each!(map, |(k, v), look| pair(k, v, look)));
    [K, V, S] HashMap<K, V, S>: |map, look| look.unordered("map", each!(map, |(k, v), look| pair(k, v, look)));
    [T] Option<T>: |option, look| match option {
        Some(value) => look.fixed("Some", &[value]),
        None => NULL.into(),
    };
    [T, E] Result<T, E>: |result, look| match result.returned_or_refused(look) {
        Ok(value) => value,
        Err(kind) => json::opaque("Err", &kind),
    };
}

fn integer(number: Option<i128>, width: &str, look: &mut Look) -> String {
    match number {
        Some(number) => format!(r#"{{"t":"int","v":"{number}","width":"{width}"}}"#),
        None => look.unseen(),
    }
}

fn pair(key: &dyn Show, value: &dyn Show, look: &mut Look) -> String {
    format!("[{},{}]", key.show(look), value.show(look))
}

fn guarded<G: Deref>(guard: Option<G>, look: &mut Look) -> String {
    match guard {
        Some(guard) => show::<G::Target>(&guard, look),
        None => look.unseen(),
    }
}

trait AsBytes {
    fn as_bytes(&self) -> Option<&[u8]>;
}

impl<T> AsBytes for [T] {
    default fn as_bytes(&self) -> Option<&[u8]> {
        None
    }
}

impl AsBytes for [u8] {
    fn as_bytes(&self) -> Option<&[u8]> {
        Some(self)
    }
}
