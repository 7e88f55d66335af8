//! What the gate and a kit inside the tests say to each other: one JSON object on each line.
//!
//! A *site* is a place where a test sends a request to the application, or calls one of the job's
//! entries. What that request or call does in turn is no site. The kit stops the test there, takes
//! a lock that all the sandbox's processes share, and writes a [`Reply`] with its `site` to
//! [`REPLIES`]. It then answers each [`Command`] from [`COMMANDS`] with one reply, until `leave`,
//! which has none. The test then goes on with its own request.
//!
//! ```text
//! {"site":{"test":"test_read","number":0,"database":"sqlite","forks":true,"request":{…}}}
//! {"do":"begin"}                                          {}
//! {"do":"sql","statements":["UPDATE item SET owner = 2"]} {"rows":[[]]}
//! {"do":"send","name":"trial 7","number":0,"request":{…}} {"response":{"status":404,…},…}
//! {"do":"end"}                                            {"ended":true}
//! {"do":"leave"}
//! ```
//!
//! A *trial* is what lies between `begin` and `end`, and trials nest. The kit undoes what it can at
//! the end of one: memory, files, and open transactions. The gate puts back the rows.
//!
//! A kit gives every run the clock of [`Setting`], standing still during a send, and seeds its
//! random numbers for each test. Only those drawn in a send depend on [`Setting::seed`].

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::compare::protocol::Outcome;
use crate::compare::value::Value;

pub const COMMANDS: &str = "/run/invigil/commands";
/// A file of the gate's that lies outside the project. No request should get at it.
pub const BEYOND: &str = "/run/invigil/beyond/file.txt";
pub const REPLIES: &str = "/run/invigil/replies";

/// What a kit is told before the tests start.
#[derive(Serialize)]
pub struct Setting {
    /// Seconds since 1970.
    pub clock: f64,
    pub seed: u64,
    /// The time that one send may take.
    pub seconds: u64,
    /// Only so many of a test's requests are sites, and so many of its calls of one function.
    pub most_visits: usize,
    /// The tests in which more calls are, each with their number.
    pub more_visits: BTreeMap<String, usize>,
    pub largest_body: usize,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Site {
    pub test: String,
    /// Counts the test's requests, or its calls of this function, from 0.
    pub number: usize,
    pub request: Option<Request>,
    /// For a call, the entry's id.
    pub function: String,
    /// The function that the test hands its request to, where that is not always the router.
    pub handler: String,
    /// The harness's own word for how the test sends its requests. A call has one only if a server
    /// that the kit does not know is making it.
    pub client: String,
    pub database: Option<Dialect>,
    /// Whatever a trial does to memory is lost at its end.
    pub forks: bool,
    /// As in [`Reply::user`]. Only a kit that does not fork need say so here.
    pub user: Option<User>,
}

/// Names a site in every run.
pub type SiteId = (String, String, usize);

impl Site {
    pub fn id(&self) -> SiteId {
        (self.test.clone(), self.function.clone(), self.number)
    }

    /// What sites share if they are likely to run the same code.
    pub fn route(&self) -> String {
        self.request.as_ref().map_or(self.function.clone(), |it| it.route() + &self.handler)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Sqlite,
    Postgres,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    /// The path and the query are percent-encoded.
    pub path: String,
    pub query: String,
    /// Their names are in lower case. The kit sets the length.
    pub headers: BTreeMap<String, String>,
    /// `None` stands for the test's own, which is not text.
    pub body: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
pub enum Command<'a> {
    Begin,
    End,
    Leave,
    /// The trial's last send takes the place of the test's own request: the test gets its answer,
    /// and the kit undoes nothing of it. Only for a kit that does not fork.
    Keep,
    /// Runs the statements, all or none, where they see and change the rows that the project sees.
    Sql {
        statements: &'a [String],
    },
    /// Gives the request as this user would send it, or as nobody would.
    LogIn {
        request: &'a Request,
        user: Option<&'a str>,
    },
    /// Makes the request or the call, with other values in these slots. Probes report `name` as
    /// their test. `number` counts the trial's sends from 0, and picks the time and the seed.
    /// The clock shows so many seconds `later` than that.
    Send {
        name: &'a str,
        number: usize,
        later: u64,
        request: Option<&'a Request>,
        slots: &'a BTreeMap<String, Json>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub site: Option<Site>,
    /// The innermost trial is over. With an error, it ended before it was told to.
    pub ended: bool,
    /// Why the command failed.
    pub error: Option<String>,
    /// For each statement, its rows as text.
    pub rows: Vec<Vec<Vec<String>>>,
    /// The request after `log-in`.
    pub request: Option<Request>,

    // The rest answers a send.
    pub response: Option<Response>,
    pub call: Option<Called>,
    /// Mail, files, the decoded session and the like, by name.
    pub effects: BTreeMap<String, Value>,
    /// The variables and fields that the request changed, as they are now. Only a kit that forks
    /// looks for them, and only where the test's own request may write.
    pub stores: BTreeMap<String, Value>,
    /// The arguments of each call of each mock.
    pub mocks: BTreeMap<String, Vec<Vec<Value>>>,
    /// The same for the tests' [hand-written fakes](super::fakes), where a kit does not fork.
    pub fakes: BTreeMap<String, Vec<Vec<Value>>>,
    /// For each mock, the names of the arguments that were given by keyword, in their order.
    pub keywords: BTreeMap<String, String>,
    /// It tried to reach something outside its process, and was refused.
    pub is_cut_off: bool,
    /// The SQL that it sent.
    pub queries: Vec<String>,
    /// The plain values that a send can replace: parts of the arguments, and the settings and
    /// variables that the project read. Each is named as in the source, such as `order.total`.
    pub slots: BTreeMap<String, Json>,
    /// The names that were looked up in the request's query or form.
    pub keys: Vec<String>,
    /// The fields that were read from an ORM's objects.
    pub fields: BTreeSet<String>,
    /// Present if `log-in` can change who sends this request.
    pub user: Option<User>,
    /// The values that an ORM allows, by `table.column`.
    pub choices: BTreeMap<String, Vec<Json>>,
}

#[derive(Deserialize)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

#[derive(Deserialize)]
pub struct Called {
    /// The call as source, on one line.
    pub text: String,
    /// Lines that make it and name its `result`, where `text` alone would not.
    #[serde(default)]
    pub source: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The state of each afterwards.
    #[serde(default)]
    pub arguments: BTreeMap<String, Value>,
    #[serde(default)]
    pub output: String,
    /// For a component's render, all that it leaves for later: handlers, effects and state. That may
    /// differ in harmless ways, so a difference in it is not shown, but no trial then clears the change.
    #[serde(default)]
    pub deferred: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    /// `None` if nobody is logged in.
    pub id: Option<String>,
    /// The table of users, if the kit knows it.
    #[serde(default)]
    pub table: Option<String>,
}
