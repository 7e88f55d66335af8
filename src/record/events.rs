//! What happens during a run, for `--events` and for the terminal.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tracing::span::EnteredSpan;

use super::{SCHEMA, now};
use crate::confine::Meter;
use crate::gateway::{Exchange, Refusal};
use crate::judge::account::{Denial, Program};
use crate::judge::{Assessment, CheckOutcome, Reason, Verdict};
use crate::text::random_hex;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub step: String,
    /// What this step's findings alone lead to.
    pub verdict: Verdict,
    /// Where the step completes a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<CheckOutcome>,
    pub summary: String,
    pub seconds: f64,
}

/// How a step ended.
pub struct Findings {
    verdict: Verdict,
    outcome: Option<CheckOutcome>,
    summary: String,
}

impl Findings {
    pub fn new(verdict: Verdict, summary: impl Into<String>) -> Self {
        Self { verdict, outcome: None, summary: summary.into() }
    }

    pub(super) fn remembered(step: &Step) -> Self {
        let summary = format!("{} (remembered)", step.summary);
        Self { verdict: step.verdict, outcome: step.outcome, summary }
    }
}

impl From<&Assessment> for Findings {
    fn from(assessment: &Assessment) -> Self {
        let outcome = Some(assessment.outcome);
        Self { outcome, ..Self::new(assessment.verdict(), &assessment.summary) }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event<'a> {
    Started,
    StepStarted {
        step: &'a str,
    },
    StepFinished(&'a Step),
    /// Something done on the user's behalf that they should know of.
    Notice {
        message: &'a str,
    },
    /// A request to a model has ended.
    Request(&'a Exchange),
    /// The gateway refused something for the first time in this attempt.
    Refused(&'a Refusal),
    /// The agent started this program for the first time in this attempt.
    ProgramStarted(&'a Program),
    /// The sandbox refused the agent something for the first time in this attempt.
    AccessRefused(&'a Denial),
    /// An attempt was rejected, and another follows.
    Retrying {
        attempt: usize,
        reasons: &'a [Reason],
    },
    Finished {
        verdict: Verdict,
        applied: bool,
        reasons: &'a [Reason],
    },
}

pub trait Observer {
    fn see(&self, event: &Event<'_>);

    /// Where long steps count their work, if it is shown.
    fn meter(&self) -> Option<Arc<Meter>> {
        None
    }
}

/// Where the steps of one run say how they are getting on.
pub struct Events<'a> {
    pub run: String,
    observer: &'a dyn Observer,
    file: RefCell<Option<File>>,
    sent: Cell<u64>,
    steps: RefCell<Vec<Step>>,
}

/// A step that is under way, inside a `tracing` span of its name. Dropped, it ends as stopped.
#[must_use]
pub struct OpenStep<'a> {
    events: &'a Events<'a>,
    name: String,
    began: Instant,
    findings: Findings,
    _span: EnteredSpan,
}

#[derive(Serialize)]
struct Line<'a> {
    schema: u32,
    run: &'a str,
    seq: u64,
    time: String,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

pub(super) fn seconds(since: Instant) -> f64 {
    since.elapsed().as_millis() as f64 / 1000.0
}

impl<'a> Events<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        let run = random_hex(4).unwrap_or_default();
        Self {
            run,
            observer,
            file: RefCell::default(),
            sent: Cell::new(0),
            steps: RefCell::default(),
        }
    }

    pub(super) fn copy_to(&self, file: File) {
        self.file.replace(Some(file));
    }

    pub(super) fn finished_steps(&self) -> Vec<Step> {
        self.steps.borrow().clone()
    }

    pub fn emit(&self, event: &Event<'_>) {
        self.sent.update(|sent| sent + 1);
        let line =
            Line { schema: SCHEMA, run: &self.run, seq: self.sent.get(), time: now(), event };
        if let (Some(file), Ok(text)) = (&mut *self.file.borrow_mut(), serde_json::to_string(&line))
        {
            // A reader that has gone away is no reason to lose the run.
            let _ = file.write_all((text + "\n").as_bytes());
        }
        self.observer.see(event);
    }

    pub fn meter(&self) -> Option<Arc<Meter>> {
        self.observer.meter()
    }

    pub fn notice(&self, message: &str) {
        self.emit(&Event::Notice { message });
    }

    pub fn step(&self, name: impl Into<String>) -> OpenStep<'_> {
        let name = name.into();
        let span = tracing::info_span!("step", name).entered();
        self.emit(&Event::StepStarted { step: &name });
        let findings = Findings::new(Verdict::NotJudged, "stopped");
        OpenStep { events: self, name, began: Instant::now(), findings, _span: span }
    }
}

impl OpenStep<'_> {
    pub fn seconds(&self) -> f64 {
        seconds(self.began)
    }

    pub fn end(mut self, findings: Findings) {
        self.findings = findings;
    }

    /// Ends this step, and begins the next.
    pub fn then(self, findings: Findings, next: &str) -> Self {
        let events = self.events;
        self.end(findings);
        events.step(next)
    }
}

impl Drop for OpenStep<'_> {
    fn drop(&mut self) {
        let Findings { verdict, outcome, ref summary } = self.findings;
        let (step, summary) = (self.name.clone(), summary.clone());
        let step = Step { step, verdict, outcome, summary, seconds: self.seconds() };
        self.events.emit(&Event::StepFinished(&step));
        self.events.steps.borrow_mut().push(step);
    }
}
