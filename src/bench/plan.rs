//! Which runs a benchmark consists of, and which of them a shard takes.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::cost::Prices;
use super::name::Name;
use crate::text::Untrusted;

/// `bench.json`: all that a report or a merge needs to know of the suite.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub schema: u32,
    pub attempts: u16,
    pub repeats: u16,
    /// How many shards the last run of this folder was one of.
    pub shards: usize,
    pub tasks: Vec<PlannedTask>,
    pub agents: Vec<PlannedAgent>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedTask {
    pub name: Name,
    /// As written in the suite.
    pub revision: String,
    pub commit: String,
    pub prompt: Untrusted,
    /// Of all that makes it this task, on any machine.
    pub digest: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedAgent {
    pub name: Name,
    /// With its placeholders.
    pub command: Vec<Untrusted>,
    pub version: Option<Untrusted>,
    pub model: Option<Untrusted>,
    pub token_budget: Option<u64>,
    pub prices: Prices,
    pub digest: String,
}

/// One run. They sort as results are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub task: usize,
    pub agent: usize,
    /// From 1.
    pub repeat: u16,
}

impl Plan {
    /// In the order in which they run. The agents take a task one after another, so that they meet
    /// the same machine and the same hour, and they take turns at going first.
    pub fn cells(&self) -> Vec<Cell> {
        cells(self.tasks.len(), self.agents.len(), self.repeats)
    }

    pub fn describe(&self, cell: Cell) -> String {
        let repeat = if self.repeats > 1 { format!(" #{}", cell.repeat) } else { String::new() };
        format!("{} on {}{repeat}", self.agents[cell.agent].name, self.tasks[cell.task].name)
    }
}

fn cells(tasks: usize, agents: usize, repeats: u16) -> Vec<Cell> {
    let rounds = (1..=repeats).flat_map(|repeat| (0..tasks).map(move |task| (task, repeat)));
    let round = |(task, repeat): (usize, u16)| {
        let first = task + usize::from(repeat) - 1;
        (0..agents).map(move |turn| Cell { task, agent: (first + turn) % agents, repeat })
    };
    rounds.flat_map(round).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub of: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };

    /// An unbroken stretch of the runs: dealing them out in turn would give each agent a machine
    /// of its own, and compare the machines.
    pub fn share(self, runs: usize) -> Range<usize> {
        (runs * (self.number - 1)).div_ceil(self.of)..(runs * self.number).div_ceil(self.of)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |part: &str| part.parse::<u16>().ok().map(usize::from);
        let parts = text.split_once('/').and_then(|(number, of)| parse(number).zip(parse(of)));
        let shard = parts.map(|(number, of)| Self { number, of });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.number))
            .ok_or("write it as I/N, with I from 1 to N, such as 1/4")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.of)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn shards_take_every_run_once_and_evenly(
            tasks in 1usize..9, agents in 1usize..5, repeats in 1u16..4, of in 1usize..40
        ) {
            let all = cells(tasks, agents, repeats);
            let distinct: BTreeSet<_> = all.iter().collect();
            prop_assert_eq!([all.len(), distinct.len()], [tasks * agents * usize::from(repeats); 2]);
            let shares: Vec<_> = (1..=of).map(|number| &all[Shard { number, of }.share(all.len())]).collect();
            prop_assert_eq!(&shares.concat(), &all);
            prop_assert!(shares.iter().all(|share| share.len().abs_diff(all.len() / of) <= 1));
        }

        #[test]
        fn a_shard_is_read_only_from_1_to_n(number in 0usize..6, of in 0usize..6) {
            let expected = (number >= 1 && number <= of).then_some(Shard { number, of });
            prop_assert_eq!(format!("{number}/{of}").parse().ok(), expected);
        }
    }
}
