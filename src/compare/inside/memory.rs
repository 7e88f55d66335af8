//! Trials where the kit cannot fork, so that what one does to memory may outlast it.
//!
//! The test's own request is sent again after each trial. If it no longer answers as it did, the
//! state is spent: the site gets no more trials, and no trial in the tests vouches for what ran.

use anyhow::Result;

use super::fields::{Aspect, is_random};
use super::propose;
use super::protocol::Site;
use super::variation::{Input, Step, Variation};
use super::visit::{Record, Standing, Visit};

/// What a trial left behind in its process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    #[default]
    AsItWas,
    /// The trial may have written where the gate cannot look.
    Unknown,
    Spent,
}

impl Site {
    fn keeps_its_writes(&self) -> bool {
        !self.forks && self.database.is_none()
    }

    /// Whether what the request writes cannot be put back. The test then takes the answer of the
    /// trial that sends its own request, and so the write is made only once.
    pub fn writes_for_good(&self) -> bool {
        let reads = |method: &str| ["GET", "HEAD", "OPTIONS"].contains(&method);
        self.keeps_its_writes() && self.request.as_ref().is_some_and(|it| !reads(&it.method))
    }
}

impl Visit<'_> {
    /// Other users try first where the test's own request may use up the thing that its path names.
    pub fn before_its_own(&self) -> Vec<Variation> {
        let has_an_id = self.site.request.as_ref().is_some_and(|it| {
            it.method != "POST" || it.path.split('/').count() + 1 > it.route().split('/').count()
        });
        if !self.site.writes_for_good() || !has_an_id {
            return Vec::new();
        }
        // The one with no credentials comes last, since a crash ends the site's trials.
        let all = propose::after(&self.untried(), &self.database, self.focus).into_iter().rev();
        all.map(|it| it.steps).filter(|it| matches!(it[..], [Step::Set(Input::User, _)])).collect()
    }

    /// Another method would turn a request that reads into a write that cannot be put back.
    pub fn may_try(&self, steps: &[Step]) -> bool {
        let is_method = |step: &Step| matches!(step, Step::Set(Input::Method, _));
        !(self.is_spent || self.site.keeps_its_writes() && steps.iter().any(is_method))
    }

    /// Notes in the record of the trial that has just ended what that trial left behind.
    pub fn check_memory(&mut self, steps: &[Step], record: &mut Record) -> Result<()> {
        if self.site.forks {
            return Ok(());
        }
        let is_turned_away = matches!(record.standing, Standing::Denied | Standing::Refused);
        if self.site.writes_for_good() && !is_turned_away {
            record.memory = Memory::Unknown;
            record.is_blind |= !record.fields.0.keys().any(|(aspect, _)| *aspect == Aspect::Effect);
        }
        if steps.is_empty() {
            self.own = Some(record.clone());
        }
        let is_as_it_was = match self.own.clone() {
            Some(own) => {
                let again = self.unchecked_trial(&[])?.ok().map(|trial| trial.record);
                let status = again.as_ref().and_then(|it| it.fields.status());
                if let Some(status) = status.filter(|_| steps.is_empty()) {
                    record.fields.put(Aspect::Effect, "when sent again", status);
                }
                // Rows that were put back may lie in another order than before.
                let has_rows = self.site.database.is_some();
                again.is_some_and(|again| {
                    is_alike(&own, &again)
                        || has_rows && own.fields.differs_only_in_order(&again.fields)
                })
            }
            None => record.memory == Memory::AsItWas,
        };
        // Deleting what is gone often answers as deleting it did.
        let has_deleted = record.memory == Memory::Unknown
            && record.is_blind
            && record.recipe.request.as_ref().is_some_and(|it| it.method == "DELETE");
        if !is_as_it_was || has_deleted {
            (record.memory, self.is_spent) = (Memory::Spent, true);
        }
        Ok(())
    }
}

/// A database has a clock and random numbers of its own.
fn is_alike(own: &Record, again: &Record) -> bool {
    let mut differing = own.fields.differing(&again.fields).into_iter();
    differing.all(|name| [own, again].iter().all(|it| it.fields.get(&name).is_some_and(is_random)))
}
