//! Questions about untrusted source, which only a parser can answer.
//!
//! The grammars are C, and a file can make any parser slow or greedy. So parsers run only in a
//! [`Worker`], which each thread starts with its first question and replaces if it dies.

#![allow(clippy::disallowed_methods, reason = "questions and answers travel as JSON")]

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::{fmt, io};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::tree::{MAX_DEPTH, MAX_SIZE};
use crate::sandbox::interrupt;
use crate::sandbox::worker::{self, NoAnswer, Worker};

/// Proof that the code is running in the worker. Every parser of a patch's files asks for one, and
/// only [`Question::answer`] is given one. `clippy.toml` forbids calling the parsers' own functions.
#[derive(Clone, Copy)]
pub struct Confined(());

impl Confined {
    /// Unit tests have no program to start as a worker, and parse where they are.
    #[cfg(test)]
    pub const IN_TESTS: Self = Self(());
}

/// Plain data in, plain data out, both as JSON.
pub trait Question: Serialize + DeserializeOwned {
    type Answer: Serialize + DeserializeOwned;

    fn answer(self, confined: Confined) -> Self::Answer;
}

/// The limit that kept a file from being read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Size,
    Depth,
    Time,
    /// Or the parser crashed.
    Memory,
}

thread_local! {
    static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
    /// Set in the worker, where one question may ask another.
    static CONFINED: Cell<Option<Confined>> =
        const { Cell::new(if cfg!(test) { Some(Confined(())) } else { None }) };
}

/// An error means that the source could not be read within the limits, or that a signal came.
pub fn ask<Q: Question>(question: Q) -> Result<Q::Answer> {
    Ok(try_to_ask(question)??)
}

/// Like [`ask`], but a limit that was passed is an answer of its own.
pub fn try_to_ask<Q: Question>(question: Q) -> Result<Result<Q::Answer, Limit>> {
    if let Some(confined) = CONFINED.get() {
        return Ok(Ok(question.answer(confined)));
    }
    let mut request = Bounded(Vec::new());
    match serde_json::to_writer(&mut request, &question) {
        Err(error) if error.is_io() => return Ok(Err(Limit::Size)),
        written => written?,
    }
    let started = || Worker::start().context("cannot start the process that reads source");
    let mut worker = WORKER.take().map_or_else(started, Ok)?;
    let answer = worker.call(answer::<Q>, &request.0);
    interrupt::check()?;
    match answer {
        Ok(answer) => {
            WORKER.set(Some(worker));
            Ok(Ok(serde_json::from_slice(&answer)?))
        }
        Err(NoAnswer::OutOfTime) => Ok(Err(Limit::Time)),
        Err(NoAnswer::Died) => Ok(Err(Limit::Memory)),
    }
}

fn answer<Q: Question>(request: &[u8]) -> Result<Vec<u8>> {
    CONFINED.set(Some(Confined(())));
    Ok(serde_json::to_vec(&serde_json::from_slice::<Q>(request)?.answer(Confined(())))?)
}

/// A request, which stops growing where a worker would refuse it.
struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > worker::MAX_MESSAGE {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => write!(out, "it is larger than {MAX_SIZE}"),
            Self::Depth => write!(out, "it is nested more than {MAX_DEPTH} levels deep"),
            Self::Time => write!(out, "reading it takes more than {} seconds", worker::SECONDS),
            Self::Memory => {
                write!(out, "reading it takes more than {}, or crashes the parser", worker::MEMORY)
            }
        }
    }
}

impl std::error::Error for Limit {}

/// A file's bytes in a question or an answer. JSON would spell a `Vec<u8>` number by number.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Content(Arc<[u8]>);

impl Content {
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(bytes.into())
    }

    pub fn is_too_large(&self) -> bool {
        self.len() as u64 > MAX_SIZE.0
    }
}

impl std::ops::Deref for Content {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&base64::display::Base64Display::new(self, &BASE64_STANDARD))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(input)?);
        bytes.map(Self::new).map_err(serde::de::Error::custom)
    }
}
