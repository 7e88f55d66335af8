//! What the gate and a harness's kit say to each other: one JSON object on each line, in UTF-8.
//! [`Value`] and [`Call`] give the form of values and calls.
//!
//! # Serving
//!
//! A server opens [`CALLS`] to read and [`ANSWERS`] to write. Both are named pipes that never
//! block on opening and never end. It loads the code, writes the line `ready`, and then answers
//! each [`Request`] in order with one [`Answer`], written at once and not buffered:
//!
//! ```text
//! {"id":7,"call":{"function":"src/fee.py:fee","args":[{"t":"int","v":"1069","width":"any"}],"named":[]},"seed":0}
//! {"id":7,"outcome":"returned","value":{"t":"int","v":"31"},"after":[{"t":"int","v":"1069"}]}
//! ```
//!
//! It builds the receiver and the arguments anew for each call, and keeps all other state, so that
//! what leaks from one call to the next shows. It sets nothing that says "under test". It should
//! seed the language's random numbers from the request's `seed` before each call, where it can.
//!
//! It need not survive anything. If it ends, or is silent for too long, the gate takes that as the
//! outcome of the first call without an answer, kills it, and starts another. Where it can end a
//! slow call by itself, it should after [`CALL_MILLISECONDS`] of processor time, with `gave-up`.
//! Its standard input is empty, and its standard output and error are thrown away once it is ready.
//!
//! An answer is at most [`LONGEST_LINE`] bytes, and values nest at most 24 deep. Past that, or in a
//! cycle, a value is opaque.
//!
//! # Capturing
//!
//! While the tests run, each process appends a [`Captured`] to [`CAPTURED`] for calls of the job's
//! entries: at most [`MOST_CAPTURED`] different ones for each entry. The receiver and arguments are
//! as they were before the call. Capturing must not change what the tests see, so it consumes no
//! iterator, and swallows its own errors.
//!
//! Processes share that pipe, so one write is at most 4,096 bytes. A longer line is sent in parts,
//! each a line of its own: `WRITER+PART` for all but the last, and `WRITER=PART` for that, where
//! `WRITER` is digits that no other writer uses at the time, such as the process's id.

use serde::{Deserialize, Serialize};

use super::value::{Call, Value};

pub const CALLS: &str = "/run/invigil/calls";
pub const ANSWERS: &str = "/run/invigil/answers";
pub const CAPTURED: &str = "/run/invigil/captured";

pub const CALL_MILLISECONDS: u64 = 250;
pub const LONGEST_LINE: usize = 256 << 10;
pub const MOST_CAPTURED: usize = 200;

#[derive(Serialize)]
pub struct Request<'a> {
    pub id: u64,
    pub call: &'a Call,
    /// For the language's random numbers. It is 0 except where the gate asks whether they matter.
    pub seed: u64,
    /// Whether to show objects' private fields as if they were public.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
}

#[derive(Deserialize)]
pub struct Answer {
    pub id: u64,
    /// The call ran a line that this process had not run before, if the harness can tell.
    #[serde(default)]
    pub novel: bool,
    /// The call had an effect that the kernel does not show: it waited, or set an environment
    /// variable. Effects are not compared, so the call shows no change to be the same.
    #[serde(default)]
    pub effects: bool,
    /// How many functions ran in the call, or a like measure, if the harness has one. Unlike a time, it
    /// is the same on every host.
    #[serde(default)]
    pub work: usize,
    #[serde(flatten)]
    pub seen: Observation,
}

/// All that a caller can see of one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The public state of the receiver, if there is one, then of each argument, then of each named
    /// one, after the call. Null stands for one that the call consumed or cannot have changed.
    #[serde(default)]
    pub after: Vec<Value>,
    /// The first 4,096 bytes that it printed to standard output, if the harness can tell.
    #[serde(default)]
    pub output: String,
    /// Set by the gate: if the result is a map, the order of its keys counts.
    #[serde(skip)]
    pub is_ordered: bool,
    /// Set by the gate: a test should check the output, even if there is none.
    #[serde(skip)]
    pub output_differs: bool,
}

/// An error's `kind` is its type, and never its message. It may list, as further words, the types
/// that the error also is; a new version may add to those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    /// A future is awaited first, and an iterator is run. Several results are a fixed sequence.
    Returned { value: Value },
    /// An error on purpose: the project's own `raise`, `throw` or `panic`, or an error returned.
    /// `kind` is words: its types, and then its codes, as in `status=403`. Another version must keep
    /// each word but those that start with `?:`.
    Refused { kind: String },
    /// An error by accident: a wrong type, an index out of range, an overflow, a null.
    Crashed { kind: String },
    /// The call could not be made: no such function, or a value that cannot be built or does not fit.
    Unfit { why: String },
    /// It was stopped, or took the process with it. `why` follows "it": "ran out of memory".
    GaveUp { why: String },
}

/// A call that the tests made.
#[derive(Clone, Debug, Deserialize)]
pub struct Captured {
    pub call: Call,
    /// What came of it, exactly as a server would say. Only the outcome is compared. Left out if
    /// looking would disturb it, as with an iterator or a future.
    #[serde(default)]
    pub seen: Option<Observation>,
}
