//! Numbers as people read them.

use crate::gateway::Exchange;

/// A sum of which some parts may not have been measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Exactly(f64),
    AtLeast(f64),
    Unknown,
}

impl Amount {
    pub fn new(measured: f64, is_complete: bool) -> Self {
        match is_complete {
            true => Self::Exactly(measured),
            false if measured > 0.0 => Self::AtLeast(measured),
            false => Self::Unknown,
        }
    }

    /// Divided by `count`. With nothing to divide by, a dash.
    pub fn per(self, count: usize, show: fn(f64) -> String) -> String {
        match self {
            Self::Unknown => "unknown".into(),
            _ if count == 0 => "–".into(),
            Self::Exactly(sum) => show(sum / count as f64),
            Self::AtLeast(sum) => format!("≥ {}", show(sum / count as f64)),
        }
    }
}

/// The input of some requests, cached or not.
#[derive(Clone, Copy, Default)]
pub struct Input {
    pub tokens: f64,
    pub cached: f64,
    pub largest: f64,
    pub requests: usize,
}

impl Input {
    pub fn of<'a>(requests: impl IntoIterator<Item = &'a Exchange>) -> Self {
        requests.into_iter().filter(|request| request.metered).fold(
            Self::default(),
            |sum, request| {
                let tokens = request.tokens.total().saturating_sub(request.tokens.output) as f64;
                Self {
                    tokens: sum.tokens + tokens,
                    cached: sum.cached + request.tokens.cache_read as f64,
                    largest: sum.largest.max(tokens),
                    requests: sum.requests + 1,
                }
            },
        )
    }

    pub fn cached_share(self) -> String {
        if self.cached > 0.0 { percent(self.cached / self.tokens) } else { "none".into() }
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..60 => format!("{seconds:.1}s"),
        whole @ 60..3600 => format!("{}m {:02}s", whole / 60, whole % 60),
        whole => format!("{}h {:02}m", whole / 3600, whole / 60 % 60),
    }
}

pub fn tokens(count: f64) -> String {
    match count {
        ..9_999.5 => format!("{count:.0}"),
        ..999_950.0 => format!("{:.1}k", count / 1e3),
        _ => format!("{:.2}M", count / 1e6),
    }
}

pub fn money(amount: f64) -> String {
    if amount < 1.0 { format!("{amount:.4}") } else { format!("{amount:.2}") }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
