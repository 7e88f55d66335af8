//! Makes trials at one site, and puts the state back after each.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::Value as Json;

use super::copies;
use super::database::{self, Database, Image, is_write};
use super::fields::{Aspect, Fields, Touched};
use super::focus::Focus;
use super::link::Link;
use super::memory::Memory;
use super::protocol::{Command, Reply, Site};
use super::recipe::{Action, Recipe};
use super::request::{as_text, is_credential};
use super::variation::{Cell, Choice, Input, Step};
use super::writes::{self, Write};
use crate::compare::harness::Harness;
use crate::compare::parts::hashed;
use crate::compare::protocol::Outcome;
use crate::compare::value::Value;
use crate::text::counted;

/// A longer text is told by its length.
const LONGEST_SHOWN: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Standing {
    #[default]
    Served,
    /// It was turned away for who sent it, or for what it asked to see.
    Denied,
    /// It was turned away for another reason.
    Refused,
    Crashed,
}

/// What is compared of a trial, and what is told of it.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub fields: Fields,
    /// That of the response, as it came.
    pub body: Arc<str>,
    pub touched: Touched,
    pub writes: Vec<Write>,
    pub standing: Standing,
    pub hits: BTreeSet<usize>,
    /// Part of what it gave or did could not be seen.
    pub is_blind: bool,
    /// A digest of what a component's render leaves for later.
    pub deferred: Option<u64>,
    /// How many of its queries ask for an order.
    pub sorts: usize,
    /// One of them takes a lock.
    pub locks: bool,
    pub memory: Memory,
    pub recipe: Recipe,
}

pub struct Trial {
    pub record: Record,
    /// The answer to its last send, and the rows just before that.
    pub reply: Reply,
    pub image: Rc<Image>,
}

/// Why a trial has no record.
#[derive(Debug)]
pub enum Failure {
    /// A step cannot be taken here, as when a constraint forbids the row.
    Void,
    /// The send hung, or ended its process.
    Unanswered(String),
}

pub struct Visit<'a> {
    link: &'a mut dyn Link,
    harness: &'a dyn Harness,
    pub focus: &'a Focus,
    pub site: Site,
    pub database: Database,
    start: Rc<Image>,
    /// Where the kit does not fork, how the test's own request answered at first.
    pub own: Option<Record>,
    /// The state is no longer the test's, so every further trial is void.
    pub is_spent: bool,
}

/// A trial that is under way.
struct Draft {
    recipe: Recipe,
    slots: BTreeMap<String, Json>,
    /// As in [`Command::Send`].
    later: u64,
    image: Rc<Image>,
    hits: BTreeSet<usize>,
    /// How many queries each send made.
    counts: Vec<usize>,
    may_have_written: bool,
}

pub type Attempt<T> = Result<Result<T, Failure>>;

impl<'a> Visit<'a> {
    pub fn open(
        link: &'a mut dyn Link,
        harness: &'a dyn Harness,
        focus: &'a Focus,
        site: Site,
    ) -> Result<Self> {
        let (database, start) = Database::open(link, site.database)?;
        Ok(Self {
            link,
            harness,
            focus,
            site,
            database,
            start: Rc::new(start),
            own: None,
            is_spent: false,
        })
    }

    pub fn trial(&mut self, steps: &[Step]) -> Attempt<Trial> {
        let mut trial = self.unchecked_trial(steps)?;
        trial.as_mut().ok().map(|it| self.check_memory(steps, &mut it.record)).transpose()?;
        Ok(trial)
    }

    /// What is known before the first send.
    pub fn untried(&self) -> Trial {
        let Draft { recipe, image, .. } = self.draft();
        let reply = Reply { user: self.site.user.clone(), ..Reply::default() };
        Trial { record: Record { recipe, ..Record::default() }, reply, image }
    }

    pub fn unchecked_trial(&mut self, steps: &[Step]) -> Attempt<Trial> {
        if !self.may_try(steps) {
            return Ok(Err(Failure::Void));
        }
        let (depth, mut draft) = (self.link.depth(), self.draft());
        let trial = self.begin_with(steps, &mut draft)?;
        let record = trial.as_ref().map(|it| (it.record.standing, &it.record.hits));
        tracing::debug!(test = self.site.test, ?steps, ?record, "trial");
        if trial.is_ok() && steps.is_empty() && self.own.is_none() && self.site.writes_for_good() {
            self.link.ask(&Command::Keep)?;
        }
        // A send that hangs may go on in the test's own process.
        self.is_spent = !self.site.forks && matches!(trial, Err(Failure::Unanswered(_)));
        self.end(depth, draft.may_have_written || trial.is_err())?;
        Ok(trial)
    }

    /// Lets later trials start from a process that has answered once, and so has loaded its
    /// templates and the like. That is kept only if the test's own request still does as it did `first`.
    pub fn warm_up(&mut self, first: &Record) -> Result<()> {
        if !self.site.forks {
            return Ok(());
        }
        let is_back = self.begin_with(&[], &mut self.draft())?.is_ok()
            && self.database.put_back(self.link, &self.start)?.is_ok()
            && self.trial(&[])?.is_ok_and(|again| {
                again.record.fields == first.fields && again.record.hits == first.hits
            });
        if is_back { Ok(()) } else { self.end(0, true) }
    }

    pub fn close(mut self) -> Result<()> {
        self.end(0, self.link.depth() > 0)
    }

    fn end(&mut self, depth: usize, may_have_written: bool) -> Result<()> {
        while self.link.depth() > depth {
            anyhow::ensure!(self.link.ask(&Command::End)?.ended, "the tests answered out of turn");
        }
        match may_have_written {
            true => (self.database.put_back(self.link, &self.start)?)
                .map_err(|why| anyhow!("the database could not be put back: {why}")),
            false => Ok(()),
        }
    }

    fn draft(&self) -> Draft {
        let Site { test, number, client, database, request, .. } = self.site.clone();
        Draft {
            recipe: Recipe { test, number, client, database, request, ..Recipe::default() },
            slots: BTreeMap::new(),
            later: 0,
            image: self.start.clone(),
            hits: BTreeSet::new(),
            counts: Vec::new(),
            may_have_written: false,
        }
    }

    /// Leaves the trial open.
    fn begin_with(&mut self, steps: &[Step], draft: &mut Draft) -> Attempt<Trial> {
        if let Some(why) = self.link.ask(&Command::Begin)?.error {
            return Ok(Err(Failure::Unanswered(why)));
        }
        for step in steps {
            let taken = match step {
                Step::Send => {
                    let action = Action::Send(draft.recipe.request.clone());
                    draft.recipe.steps.push(("sent again".into(), action));
                    self.send(draft)?.map(drop)
                }
                _ => self.take(step, draft)?.ok_or(Failure::Void),
            };
            if let Err(failure) = taken {
                return Ok(Err(failure));
            }
        }
        let mut trial = self.send(draft)?;
        if let (Ok(trial), [Step::Send, Step::CopyRows(_)], [few, many]) =
            (&mut trial, steps, &draft.counts[..])
        {
            let growth = *many as i64 - *few as i64;
            trial.record.fields.put(Aspect::Growth, "", growth.to_string());
        }
        Ok(trial)
    }

    fn send(&mut self, draft: &mut Draft) -> Attempt<Trial> {
        let (number, request) = (draft.counts.len(), draft.recipe.request.as_ref());
        let name = format!("trial {}", fastrand::u64(..));
        let mut reply = self.link.ask(&Command::Send {
            name: &name,
            number,
            later: draft.later,
            request,
            slots: &draft.slots,
        })?;
        draft.hits.extend(self.link.hits(&name));
        if let Some(why) = reply.error {
            return Ok(Err(Failure::Unanswered(why)));
        }
        self.database.check_size(&reply.queries)?;
        draft.counts.push(reply.queries.len());
        // A store that the patch adds, drops or renames has no counterpart to be compared with.
        let is_unshared =
            |name: &String| name.split('.').any(|it| self.focus.unshared_words.contains(it));
        let has_unshared_store =
            reply.stores.extract_if(.., |name, _| is_unshared(name)).count() > 0;
        let (mut fields, before) = (Fields::of(&reply, self.harness), draft.image.clone());
        let mut is_blind = reply.is_cut_off || has_unshared_store || fields.is_full();
        let (mut touched, mut writes) = (Touched::new(), Vec::new());
        // A kit may not see the queries of every driver.
        if reply.queries.is_empty() || reply.queries.iter().any(|query| is_write(query)) {
            is_blind |= self.read_again(draft)?.is_none();
            touched = fields.rows(&self.database, &before, &draft.image);
            writes = writes::between(&self.database, &before, &draft.image);
        }
        let subject = match (&reply.call, &draft.recipe.request) {
            (Some(call), _) => call.text.clone(),
            (None, Some(request)) => format!("{} {}", request.method, request.target()),
            (None, None) => String::new(),
        };
        let outcome = reply.call.as_ref().map(|call| &call.outcome);
        is_blind |=
            matches!(outcome, Some(Outcome::Returned { value }) if value.holds(&Value::is_unseen));
        let source = reply.call.as_ref().and_then(|call| call.source.clone());
        let recipe = Recipe { subject, source, ..draft.recipe.clone() };
        let record = Record {
            fields,
            body: reply.response.as_ref().map(|it| it.body.as_str().into()).unwrap_or_default(),
            touched,
            writes,
            standing: standing(&reply),
            hits: draft.hits.clone(),
            is_blind,
            deferred: reply.call.as_ref().and_then(|call| call.deferred.as_ref()).map(hashed),
            sorts: reply.queries.iter().filter(|query| database::is_sorted(query)).count(),
            locks: reply.queries.iter().any(|query| database::locks_rows(query)),
            memory: Memory::AsItWas,
            recipe,
        };
        Ok(Ok(Trial { record, reply, image: before }))
    }

    fn read_again(&mut self, draft: &mut Draft) -> Result<Option<()>> {
        draft.may_have_written = true;
        Ok(self.database.read(self.link)?.ok().map(|image| draft.image = Rc::new(image)))
    }

    /// `None` if the step cannot be taken.
    fn take(&mut self, step: &Step, draft: &mut Draft) -> Result<Option<()>> {
        let Some((words, action)) = self.prepare(step, draft) else { return Ok(None) };
        draft.recipe.steps.push((words, action.clone()));
        match (action, &draft.recipe.request) {
            (Action::LogIn(user), Some(request)) => {
                let reply = self.link.ask(&Command::LogIn { request, user: user.as_deref() })?;
                let Some(mut request) = reply.request else { return Ok(None) };
                request.headers.retain(|name, _| user.is_some() || !is_credential(name));
                draft.recipe.request = Some(request);
            }
            (Action::Sql(statements), _) if !statements.is_empty() => {
                if database::run(self.link, &statements)?.is_err() {
                    return Ok(None);
                }
            }
            _ => return Ok(Some(())),
        }
        self.read_again(draft)
    }

    /// Takes the step as far as that needs no kit. Gives it in words, and what is left to do.
    fn prepare(&self, step: &Step, draft: &mut Draft) -> Option<(String, Action)> {
        let (input, choice) = match step {
            Step::Set(input, choice) => (input, choice),
            Step::CopyRows(name) => {
                let (at, _) = self.database.find(name)?;
                let statements = copies::statements(&self.database, &draft.image, at);
                return Some((format!("with more rows in {name}"), Action::Sql(statements)));
            }
            Step::Crowd(name, count) => {
                let (at, _) = self.database.find(name)?;
                let statements = copies::crowd(&self.database, &draft.image, at, *count);
                return Some((
                    format!("with {count} more rows in {name}"),
                    Action::Sql(statements),
                ));
            }
            Step::AddNeighbours(name) => {
                let (at, _) = self.database.find(name)?;
                let statements = copies::neighbours(&self.database, &draft.image, at);
                let words = format!("with another owner's row in {name}");
                return (!statements.is_empty()).then_some((words, Action::Sql(statements)));
            }
            Step::DeleteRows(name) => {
                let statement = self.database.find(name)?.1.delete(None);
                return Some((format!("with no row in {name}"), Action::Sql(vec![statement])));
            }
            Step::Wait(hours) => {
                draft.later += hours * 3_600;
                let span = if *hours < 24 {
                    counted(*hours as usize, "hour")
                } else {
                    counted(*hours as usize / 24, "day")
                };
                return Some((format!("{span} later"), Action::None));
            }
            Step::Send => return None,
        };
        let value = self.resolve(choice, &draft.image)?;
        let with = |name: &str| match &value {
            Some(Json::String(text)) if text.len() > LONGEST_SHOWN => {
                format!("with {name} of {} characters", text.chars().count())
            }
            Some(value) => {
                format!("with {name} = {}", self.harness.write_value(&Value::scalar(value)))
            }
            None => format!("without {name}"),
        };
        let words = match input {
            Input::User => {
                let user = value.as_ref().map(as_text);
                let words = user
                    .as_ref()
                    .map_or("with no credentials".into(), |it| format!("as user {it}"));
                return Some((words, Action::LogIn(user)));
            }
            Input::Cell(Cell { table, row, column }) => {
                let (at, found) = self.database.find(table)?;
                let cell = (found.column(column)?.0, self.database.literal(value.as_ref()?));
                let (words, row) = match row {
                    Some(row) => (format!(" in row {}", row + 1), Some(draft.image[at].get(*row)?)),
                    None => (String::new(), None),
                };
                return Some((
                    with(&format!("{table}.{column}")) + &words,
                    Action::Sql(vec![found.update(row, &[cell])]),
                ));
            }
            Input::Slot(name) => {
                draft.slots.insert(name.clone(), value.clone().unwrap_or_default());
                // The call's text shows its own arguments.
                let words = if name.contains(['.', '[']) { with(name) } else { String::new() };
                return Some((words, Action::Set(name.clone(), value.unwrap_or_default())));
            }
            _ => {
                let request = draft.recipe.request.as_mut()?;
                let old = request.inputs().into_iter().find(|it| it.0 == *input);
                let value = value.clone().map(|it| in_the_form_of(it, old.map(|it| it.1)));
                request.set(input, value.as_ref())?;
                match input {
                    Input::Field(pointer) => with(&pointer[1..].replace('/', ".")),
                    Input::Header(name) => with(&format!("header {name}")),
                    Input::Secret if value? == "" => "with an empty password or signature".into(),
                    Input::Secret => "with a wrong password or token".into(),
                    _ => String::new(),
                }
            }
        };
        Some((words, Action::None))
    }

    /// The inner `None` is [`Choice::Absent`].
    fn resolve(&self, choice: &Choice, image: &Image) -> Option<Option<Json>> {
        Some(match choice {
            Choice::Absent => None,
            Choice::Literal(value) => Some(value.clone()),
            Choice::Stored(Cell { table, row, column }) => {
                let (at, table) = self.database.find(table)?;
                let (index, column) = table.column(column)?;
                let added = || image[at].iter().find(|row| !self.start[at].contains(row));
                Some(column.value(&row.map_or_else(added, |row| image[at].get(row))?[index]))
            }
        })
    }
}

/// A stored UUID may lack the dashes that it has in a request.
fn in_the_form_of(value: Json, old: Option<Json>) -> Json {
    match (value.as_str(), old.as_ref().and_then(Json::as_str)) {
        (Some(id), Some(old)) if id.len() == 32 && id.is_ascii() && old.len() == 36 => {
            [&id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]].join("-").into()
        }
        _ => value,
    }
}

fn standing(reply: &Reply) -> Standing {
    if let Some(response) = &reply.response {
        let is_login = |(name, to): &(String, String)| {
            let to = to.split('?').next().unwrap_or_default().replace(['-', '_'], "");
            name.eq_ignore_ascii_case("location") && (to.contains("login") || to.contains("signin"))
        };
        return match response.status {
            401 | 403 | 404 => Standing::Denied,
            400..500 => Standing::Refused,
            500.. => Standing::Crashed,
            _ if response.headers.iter().any(is_login) => Standing::Denied,
            _ => Standing::Served,
        };
    }
    match reply.call.as_ref().map(|call| &call.outcome) {
        Some(Outcome::Returned { .. }) => Standing::Served,
        Some(Outcome::Refused { .. }) => Standing::Refused,
        _ => Standing::Crashed,
    }
}
