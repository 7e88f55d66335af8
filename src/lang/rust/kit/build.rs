//! Builds a value of any type from plain data, or says that it cannot.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64, NonZeroU8, NonZeroUsize};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::FromStr;
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use crate::call::{self, Stub};
use crate::raw::{borrowed, borrowed_alone, Loan};
use crate::{Json, Parts};

impl Json {
    /// The enum's case, or "" for a struct.
    pub fn variant(&self) -> &str {
        self.get("name").text()
    }

    pub fn field<T>(&self, name: &str) -> Option<T> {
        build(self.find(name)?)
    }

    fn find(&self, name: &str) -> Option<&Json> {
        for key in ["fields", "private"] {
            for field in self.get(key).list() {
                match field.list() {
                    [its_name, value] if its_name.text() == name => return Some(value),
                    _ => {}
                }
            }
        }
        None
    }

    /// The text of a value with one of these tags.
    fn scalar(&self, tags: &[&str]) -> Option<&str> {
        tags.contains(&self.tag()).then_some(self.get("v").text())
    }

    fn integer(&self) -> Option<i128> {
        // A byte stands bare in its list.
        self.scalar(&["int"]).unwrap_or(self.text()).parse().ok()
    }

    fn items(&self) -> Option<&[Json]> {
        match self.tag() {
            "seq" | "set" => Some(self.get("items").list()),
            "map" => Some(self.get("entries").list()),
            "bytes" => Some(self.get("v").list()),
            // A map's entry stands bare in its list.
            "" => Some(self.list()),
            _ => None,
        }
    }

    /// What a `Some` or an `Ok` holds.
    fn inside(&self, kind: &str) -> Option<&Json> {
        if self.get("kind").text() == kind {
            self.items()?.first()
        } else {
            None
        }
    }

    /// The one argument of a recipe that the kit knows by itself.
    fn argument(&self) -> Option<&Json> {
        self.get("by").get("args").list().first()
    }
}

pub fn build<T>(from: &Json) -> Option<T> {
    T::from_standard(from)
}

trait FromStandard: Sized {
    fn from_standard(from: &Json) -> Option<Self>;
}

impl<T> FromStandard for T {
    default fn from_standard(from: &Json) -> Option<T> {
        match from {
            Json::Lent(loan) => loan.take(),
            _ if from.tag() != "made" => T::from_parts(from),
            _ if from.get("by").get("function").text().starts_with("parse ") => {
                T::from_text(from.argument()?.scalar(&["text"])?)
            }
            _ => Loan::filled(|loan| call::make(from, loan)),
        }
    }
}

impl<T: Standard> FromStandard for T {
    fn from_standard(from: &Json) -> Option<T> {
        T::built(from)
    }
}

trait FromParts: Sized {
    fn from_parts(from: &Json) -> Option<Self>;
}

impl<T> FromParts for T {
    default fn from_parts(from: &Json) -> Option<T> {
        T::from_text(from.scalar(&["text"])?)
    }
}

impl<T: Parts> FromParts for T {
    fn from_parts(from: &Json) -> Option<T> {
        match from.tag() {
            "record" | "variant" => T::assemble(from),
            _ => T::from_text(from.scalar(&["text"])?),
        }
    }
}

trait FromText: Sized {
    fn from_text(text: &str) -> Option<Self>;
}

impl<T> FromText for T {
    default fn from_text(_: &str) -> Option<T> {
        None
    }
}

impl<T: FromStr> FromText for T {
    fn from_text(text: &str) -> Option<T> {
        text.parse().ok()
    }
}

/// What a pointer points to, which may have no size.
trait Pointee {
    fn boxed(from: &Json) -> Option<Box<Self>>;

    /// It is never freed, so it can be borrowed for as long as a signature asks.
    fn leaked(from: &Json) -> Option<*mut Self>;
}

impl<T: ?Sized> Pointee for T {
    default fn boxed(_: &Json) -> Option<Box<T>> {
        None
    }

    default fn leaked(from: &Json) -> Option<*mut T> {
        Some(Box::into_raw(T::boxed(from)?))
    }
}

impl<T> Pointee for T {
    fn boxed(from: &Json) -> Option<Box<T>> {
        Some(Box::new(build(from)?))
    }

    fn leaked(from: &Json) -> Option<*mut T> {
        match from {
            Json::Lent(loan) => loan.place(true),
            _ => Some(Box::into_raw(T::boxed(from)?)),
        }
    }
}

macro_rules! unsized_from {
    ($([$($generics:tt)*] $Type:ty: $Owned:ty;)*) => {$(
        impl<$($generics)*> Pointee for $Type {
            #[inline]
            fn boxed(from: &Json) -> Option<Box<Self>> {
                Some(build::<$Owned>(from)?.into())
            }
        }
    )*};
}

unsized_from! {
    [] str: String;
    [] Path: PathBuf;
    [] std::ffi::OsStr: std::ffi::OsString;
    [T] [T]: Vec<T>;
}

trait Standard: Sized {
    fn built(from: &Json) -> Option<Self>;
}

macro_rules! standard {
    ($([$($generics:tt)*] $Type:ty: |$from:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> Standard for $Type {
            #[inline]
            fn built($from: &Json) -> Option<Self> {
                $body
            }
        }
    )*};
}

macro_rules! integers {
    ($($Type:ty $(: $NonZero:ty)?),*) => {$(
        standard!([] $Type: |from| <$Type>::try_from(from.integer()?).ok(););
        $(standard!([] $NonZero: |from| <$NonZero>::new(build(from)?););)?
    )*};
}

macro_rules! tuples {
    ($(($($T:ident $at:literal),*))*) => {
        standard!($([$($T),*] ($($T,)*): |from| Some(($(build(from.items()?.get($at)?)?,)*));)*);
    };
}

integers!(i8, i16, i32, i64, i128, isize, u128, usize: NonZeroUsize);
integers!(u8: NonZeroU8, u16: NonZeroU16, u32: NonZeroU32, u64: NonZeroU64);
tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

standard! {
    [] (): |_| Some(());
    [] bool: |from| Some(from.scalar(&["bool"])? == "true");
    [] char: |from| from.scalar(&["char"])?.chars().next();
    [] f32: |from| Some(build::<f64>(from)? as f32);
    [] f64: |from| from.scalar(&["float", "int"])?.parse().ok();
    [] String: |from| Some(from.scalar(&["text"])?.into());
    [] Duration: |from| Some(Duration::from_nanos(build(from.argument()?)?));
    [] Ordering: |from| match from.variant() {
        "Less" => Some(Ordering::Less),
        "Equal" => Some(Ordering::Equal),
        "Greater" => Some(Ordering::Greater),
        _ => None,
    };
    [T: ?Sized] &T: |from| Some(borrowed(T::leaked(from)?));
    [T: ?Sized] &mut T: |from| Some(borrowed_alone(T::leaked(from)?));
    [T: ?Sized] Box<T>: |from| T::boxed(from);
    [T: ?Sized] Rc<T>: |from| Some(T::boxed(from)?.into());
    [T: ?Sized] Arc<T>: |from| Some(T::boxed(from)?.into());
    [T: ?Sized + ToOwned] Cow<'_, T>: |from| Some(Cow::Owned(build(from)?));
    [T: ?Sized] std::marker::PhantomData<T>: |_| Some(Self);
    [T] Cell<T>: |from| Some(Self::new(build(from)?));
    [T] RefCell<T>: |from| Some(Self::new(build(from)?));
    [T] Mutex<T>: |from| Some(Self::new(build(from)?));
    [T] RwLock<T>: |from| Some(Self::new(build(from)?));
    [T] std::io::Cursor<T>: |from| Some(Self::new(build(from)?));
    [T] Stub<T>: |from| Stub::new(from);
    [T] Option<T>: |from| match from.tag() {
        "null" => Some(None),
        _ => Some(Some(build(from.inside("Some")?)?)),
    };
    [T, E] Result<T, E>: |from| Some(Ok(build(from.inside("Ok")?)?));
    [T] Range<T>: |from| build(from).map(|(start, end)| start..end);
    [T] RangeInclusive<T>: |from| build(from).map(|(start, end)| start..=end);
    [T] Vec<T>: |from| {
        let mut items = Vec::new();
        for item in from.items()? {
            items.push(build(item)?);
        }
        Some(items)
    };
    [T, const N: usize] [T; N]: |from| build::<Vec<T>>(from)?.try_into().ok();
    [T] std::vec::IntoIter<T>: |from| Some(build::<Vec<T>>(from)?.into_iter());
    [T] VecDeque<T>: |from| collected::<T, _>(from);
    [T] LinkedList<T>: |from| collected::<T, _>(from);
    [T: Ord] BinaryHeap<T>: |from| collected::<T, _>(from);
    [T: Ord] BTreeSet<T>: |from| collected::<T, _>(from);
    [K: Ord, V] BTreeMap<K, V>: |from| collected::<(K, V), _>(from);
    [T: Hash + Eq, S: BuildHasher + Default] HashSet<T, S>: |from| collected::<T, _>(from);
    [K: Hash + Eq, V, S: BuildHasher + Default] HashMap<K, V, S>: |from| collected::<(K, V), _>(from);
}

fn collected<T, C: FromIterator<T>>(from: &Json) -> Option<C> {
    Some(build::<Vec<T>>(from)?.into_iter().collect())
}
