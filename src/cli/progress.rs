//! One line for each step, with a spinner and counts while it runs if a person is watching.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::screen::{Screen, Style};
use crate::confine::Meter;
use crate::judge::{CheckOutcome, Verdict};
use crate::record::{Event, Observer, Step};

const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const ERASE_LINE: &str = "\r\x1b[K";
/// A line that wraps cannot be drawn over.
const WIDEST_COUNTS: usize = 56;

pub struct Progress {
    screen: Screen,
    meter: Arc<Meter>,
    spinner: Cell<Option<(Sender<()>, JoinHandle<()>)>>,
}

pub fn step_line(screen: Screen, step: &Step) -> String {
    // Only a check that happened, and passed, gets a tick.
    let (style, mark) = match (step.verdict, step.outcome) {
        (Verdict::Rejected | Verdict::NotJudged, _) => (Style::Bad, '✗'),
        (Verdict::NeedsReview, _) => (Style::Doubt, '?'),
        (_, None | Some(CheckOutcome::Passed)) => (Style::Good, '✓'),
        (_, Some(CheckOutcome::Failed | CheckOutcome::Inconclusive)) => (Style::Doubt, '~'),
        (_, Some(CheckOutcome::Unsupported | CheckOutcome::NotNeeded)) => (Style::Faint, '-'),
    };
    let mark = screen.paint(style, mark);
    match step.step.as_str() {
        // These take no time worth showing.
        name if name != "agent" && (name == "scope" || step.seconds < 0.05) => {
            format!("{mark} {name:<10} {}", step.summary)
        }
        name => format!(
            "{mark} {name:<10} {:<30} {}",
            step.summary,
            screen.paint(Style::Faint, format!("{:>5.1}s", step.seconds))
        ),
    }
}

impl Progress {
    pub fn new() -> Self {
        Self { screen: Screen::errors(), meter: Arc::default(), spinner: Cell::new(None) }
    }

    fn spin(&self, step: String) {
        let (screen, meter, began) = (self.screen, self.meter.clone(), Instant::now());
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            for frame in FRAMES.iter().cycle() {
                let (seconds, counts) = (began.elapsed().as_secs(), meter.reading());
                let so_far = format!("{seconds}s  {counts:.WIDEST_COUNTS$}");
                let so_far = screen.paint(Style::Faint, so_far.trim_end());
                screen.write(&format!("{ERASE_LINE}{frame} {step:<10} {so_far}"));
                if stopped.recv_timeout(Duration::from_millis(100))
                    != Err(RecvTimeoutError::Timeout)
                {
                    break;
                }
            }
            screen.write(ERASE_LINE);
        });
        self.spinner.set(Some((stop, thread)));
    }
}

impl Observer for Progress {
    fn meter(&self) -> Option<Arc<Meter>> {
        self.screen.is_live.then(|| self.meter.clone())
    }

    fn see(&self, event: &Event<'_>) {
        if let Some((stop, thread)) = self.spinner.take() {
            drop(stop);
            let _ = thread.join();
        }
        let screen = self.screen;
        match event {
            // The terminal is the agent's while it runs.
            Event::StepStarted { step } if screen.is_live && *step != "agent" => {
                self.spin((*step).into())
            }
            Event::StepFinished(step) => screen.say(step_line(screen, step)),
            Event::Notice { message } => {
                screen.say(screen.paint(Style::Faint, format!("  {message}")))
            }
            Event::Retrying { attempt, reasons } => {
                reasons.iter().for_each(|reason| {
                    screen.say(format!("\n{}", super::verdict::reason(screen, reason)))
                });
                screen.say(screen.paint(Style::Strong, format!("\nattempt {attempt}")));
            }
            _ => {}
        }
    }
}
