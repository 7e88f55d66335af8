//! How a person can repeat a trial: in words, and as lines to paste into the test where it was made.

use serde_json::Value as Json;

use super::Inside;
use super::expected::Expected;
use super::fields::is_random;
use super::protocol::{BEYOND, Dialect, Request};

/// A test client sets these by itself.
const AUTOMATIC_HEADERS: [&str; 6] =
    ["accept-encoding", "connection", "content-length", "host", "transfer-encoding", "user-agent"];

#[derive(Clone, Debug, Default)]
pub struct Recipe {
    pub test: String,
    /// Counts the test's requests, or its calls of this function, from 0.
    pub number: usize,
    pub client: String,
    pub database: Option<Dialect>,
    /// The last request, with all that the steps did to it.
    pub request: Option<Request>,
    /// The request's method and target, or the call as source.
    pub subject: String,
    /// As in [`Called::source`](super::protocol::Called::source).
    pub source: Option<String>,
    /// Each step in words, such as "as user 2", and what a test has to do for it.
    pub steps: Vec<(String, Action)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// The last request has it.
    None,
    /// Gives a setting, a variable or a part of an argument, as the kit names it, this value.
    Set(String, Json),
    Sql(Vec<String>),
    /// Logs in as this user, or logs out.
    LogIn(Option<String>),
    /// Sends this request, or makes the call, before the last one.
    Send(Option<Request>),
}

impl Recipe {
    /// `GET /items/7 as user 2`.
    pub fn told(&self) -> String {
        let steps = self.steps.iter().map(|(words, _)| words.as_str()).filter(|it| !it.is_empty());
        format!("{} {}", self.subject, Vec::from_iter(steps).join(", ")).trim_end().into()
    }

    pub fn changes_the_user(&self) -> bool {
        self.steps.iter().any(|(_, action)| matches!(action, Action::LogIn(_)))
    }

    /// Lines that pass on the old code. What the language cannot write as code is a comment, such
    /// as `in_words`, which says what the old code did.
    pub fn pasted(
        &self,
        inside: &dyn Inside,
        expected: Option<&Expected>,
        in_words: &str,
    ) -> String {
        let comment =
            |text: &str| format!("{} {}", inside.comment_mark(), text.replace(['\n', '\r'], "\\n"));
        let (test, number) = (&self.test, self.number + 1);
        let kind = self.request.as_ref().map_or("call", |_| "request");
        let mut lines = vec![comment(&format!("In {test}, in place of {kind} {number}."))];
        if self.request.as_ref().is_some_and(Request::may_differ_between_runs) {
            lines.push(comment(
                "Ids, tokens and files may differ in your run: take the test's own.",
            ));
        }
        if self.told().replace("%2F", "/").contains(BEYOND) {
            lines.push(comment(&format!("For {BEYOND}, take any file outside the project.")));
        }
        let query = match expected {
            Some(Expected::Count { query, .. }) => Some(query),
            _ => None,
        };
        if query.is_some() || self.steps.iter().any(|it| matches!(it.1, Action::Sql(_))) {
            lines.push(inside.write_connection(self));
        }
        for (words, action) in &self.steps {
            lines.extend((!words.is_empty()).then(|| comment(words)));
            lines.extend(inside.write_action(self, action));
        }
        lines.extend(query.map(|query| inside.write_count(self, "before", query)));
        lines.push(inside.write_send(self, self.request.as_ref()));
        lines.extend(query.map(|query| inside.write_count(self, "after", query)));
        let check = expected.and_then(|expected| inside.write_check(self, expected));
        lines.push(check.unwrap_or_else(|| comment(&format!("Check for: {in_words}"))));
        lines.join("\n")
    }
}

impl Request {
    /// The headers that a test has to set.
    pub fn own_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        all.filter(|header| !AUTOMATIC_HEADERS.contains(&header.0) && *header != ("accept", "*/*"))
    }

    pub fn text(&self) -> Option<&str> {
        self.body.as_deref().filter(|body| !body.is_empty())
    }

    fn may_differ_between_runs(&self) -> bool {
        let headers = self.own_headers().filter(|(name, _)| !name.starts_with("content-"));
        let texts = [&*self.path, &*self.query].into_iter().chain(self.text());
        let mut words = (texts.chain(headers.map(|(_, value)| value)))
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '-'));
        self.body.is_none() || words.any(is_random)
    }
}
