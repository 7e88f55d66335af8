//! Makes one benchmark of its shards' folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::folder::Folder;
use super::plan::{Cell, Plan, Shard};
use super::row::Row;
use super::standings::Summary;
use crate::judge::Verdict;
use crate::text::{counted, listed, shown};

/// Writes nothing unless every run is there exactly once.
pub fn merge(shards: &[PathBuf], out: &Path) -> Result<Summary> {
    let open = |path: &PathBuf| {
        Folder::open(path)?.with_context(|| {
            format!(
                "{} holds no benchmark\nName the folders that the shards were given as --out.",
                shown(path)
            )
        })
    };
    let folders = shards.iter().map(open).collect::<Result<Vec<_>>>()?;
    let plan = &folders.first().context("there is nothing to merge")?.plan;
    let (mut found, mut doubled) = (BTreeMap::<Cell, (usize, Row)>::new(), Vec::new());
    for (index, folder) in folders.iter().enumerate() {
        refuse_other_suite((&shards[0], plan), (&shards[index], &folder.plan))?;
        for (cell, row) in folder.rows()? {
            if let Some((first, _)) = found.insert(cell, (index, row)) {
                let (one, other) = (shown(&shards[first]), shown(&shards[index]));
                doubled.push(format!("{}: in {one} and {other}", plan.describe(cell)));
            }
        }
    }
    let mut faults = Vec::new();
    if !doubled.is_empty() {
        let (count, list) = (counted(doubled.len(), "duplicate run"), listed(&doubled));
        faults.push(format!(
            "{count}{list}\nName each shard's folder once, and give all shards the same N."
        ));
    }
    let missing = missing(plan, |cell| found.contains_key(&cell));
    if !missing.is_empty() {
        let (count, list) = (counted(missing.len(), "missing run"), listed(&missing));
        faults.push(format!(
            "{count}{list}\nAdd that shard's folder, or run its command again to finish it."
        ));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n\n"));

    if let Some(existing) = Folder::open(out)? {
        refuse_other_suite((&shards[0], plan), (out, &existing.plan))?;
    }
    let merged = Folder::claim(out, Plan { shards: 1, ..plan.clone() })?;
    let mut replaced = merged.rows()?;
    replaced.retain(|cell, row| row.run != found[cell].1.run);
    ensure!(
        replaced.values().all(|row| row.verdict == Verdict::NotJudged),
        "{} already holds other results\nGive --out a new folder.",
        shown(out)
    );
    merged.save_plan()?;
    replaced.keys().try_for_each(|cell| merged.forget(*cell))?;
    for (cell, (index, _)) in &found {
        merged.copy(*cell, &folders[*index].of(*cell))?;
    }
    merged.publish(&merged.rows()?)
}

fn missing(plan: &Plan, is_there: impl Fn(Cell) -> bool) -> Vec<String> {
    let (all, of) = (plan.cells(), plan.shards.max(1));
    let of_shard = |shard: Shard| {
        let gaps = all[shard.share(all.len())].iter().filter(|cell| !is_there(**cell));
        gaps.map(|cell| format!("{}: of shard {shard}", plan.describe(*cell))).collect::<Vec<_>>()
    };
    (1..=of).flat_map(|number| of_shard(Shard { number, of })).collect()
}

fn refuse_other_suite(one: (&Path, &Plan), other: (&Path, &Plan)) -> Result<()> {
    let parts = |plan: &Plan| {
        let tasks =
            plan.tasks.iter().map(|task| (format!("the task {}", task.name), task.digest.clone()));
        let agents = plan
            .agents
            .iter()
            .map(|agent| (format!("the agent {}", agent.name), agent.digest.clone()));
        tasks
            .chain(agents)
            .chain([("`repeats`".into(), plan.repeats.to_string())])
            .collect::<Vec<_>>()
    };
    let (ours, theirs) = (parts(one.1), parts(other.1));
    if ours == theirs {
        return Ok(());
    }
    let odd =
        ours.iter().chain(&theirs).find(|part| !ours.contains(part) || !theirs.contains(part));
    bail!(
        "{} and {} are not of the same suite: they differ in {}\n\
         Run every shard with the same suite, and give each task's `base` as a commit's id.",
        shown(one.0),
        shown(other.0),
        odd.map_or("their order", |(what, _)| what)
    )
}
