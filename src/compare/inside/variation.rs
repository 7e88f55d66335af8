//! How a trial departs from the test's own request or call.
//!
//! A stored value is named by its row and column, since ids may differ from one run to the next.

use serde_json::Value as Json;

/// The steps are taken in turn, and then the request is sent. With none, it is the test's own.
pub type Variation = Vec<Step>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Set(Input, Choice),
    /// Adds a few copies of the table's first rows, with ids of their own.
    CopyRows(String),
    /// Copies its first and its last row so often, to pass a page's size or a quota.
    Crowd(String, usize),
    /// Adds rows to the table that are like one of its own, but belong to another owner or tenant.
    AddNeighbours(String),
    DeleteRows(String),
    /// Moves the clock on by so many hours.
    Wait(u64),
    /// Sends the request one more time, as it is by now.
    Send,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// Who sends the request. Absent, it has no credentials.
    User,
    /// The password or the token in its `Authorization` header. Empty, or else made wrong.
    Secret,
    Method,
    /// A part of the path, counted by its slashes.
    Segment(usize),
    Query(String),
    Header(String),
    /// A JSON pointer into the body. A form is a flat object.
    Field(String),
    /// An argument, a setting or a variable, as the kit names it.
    Slot(String),
    Cell(Cell),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub table: String,
    /// `None` is every row.
    pub row: Option<usize>,
    pub column: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    Absent,
    Literal(Json),
    /// With no row, that of one which the trial has added.
    Stored(Cell),
}

impl Input {
    /// The word by which the code would know it.
    pub fn name(&self) -> &str {
        match self {
            Self::User | Self::Secret | Self::Method | Self::Segment(_) => "",
            Self::Cell(cell) => &cell.column,
            Self::Query(name) | Self::Header(name) | Self::Field(name) | Self::Slot(name) => {
                let mut words = name.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
                words.find(|word| word.contains(char::is_alphabetic)).unwrap_or_default()
            }
        }
    }
}
