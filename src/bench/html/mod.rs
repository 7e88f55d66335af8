//! A benchmark's `report.html`.

mod chart;
mod runs;

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::figures::{Amount, duration, money, tokens};
use super::folder::{Folder, Rows};
use super::row::is_tampering;
use super::standings::{Comparison, Standing, Summary, joined};
use super::statistics::Duel;
use super::tables::Table;
use crate::judge::Verdict;
use crate::policy::CommandLine;
use crate::text::Untrusted;

pub fn page(folder: &Folder, rows: &Rows, summary: &Summary) -> String {
    let standings = &summary.standings;
    let began = rows.values().map(|row| &row.started).min().and_then(|time| time.get(..10));
    let context = summary.context();
    let body = html! {
        header {
            h1 { "Agents compared" }
            p.faint { (summary.headline) @if let Some(day) = began { " · " (day) } " · invigil " (env!("CARGO_PKG_VERSION")) }
        }
        @for caution in &summary.cautions { p.caution { (caution) } }

        h2 { "Accepted patches" }
        (chart::rates(standings))
        div.findings { @for finding in summary.findings() { p { (finding) } } }
        (table(&summary.ranking()))
        p.faint {
            "Only accepted patches count. Time, tokens and cost include every retry and every failed run. "
            "A run that was not judged is in none of them, unless the provider failed after the agent had begun its work. "
            "Intervals count tasks, not repeats. Tokens are the gateway's figures; ≥ marks a sum with unmetered parts."
        }
        @if standings.len() > 1 { (pairs(standings)) }

        h2 { "Tasks" }
        (runs::grid(&folder.plan, rows, standings))

        h2 { "Why attempts were not accepted" }
        (reasons(standings))

        h2 { "Context growth" }
        @if context.rows.is_empty() {
            p.faint { "Unknown: no request was metered. Give an agent a provider, and the gateway counts its tokens." }
        } @else {
            (chart::context(standings))
            (table(&context))
        }

        h2 { "What ran" }
        div.cards { @for standing in standings { (setup(standing)) } }

        h2 { "Runs and patches" }
        (runs::all(folder, rows))
    };
    let agents = joined(standings.iter().map(|standing| &standing.agent.name));
    crate::page::whole(&format!("invigil bench: {agents}"), include_str!("style.css"), body)
}

fn table(table: &Table) -> Markup {
    html! {
        div.scroll { table.numbers {
            thead { tr { @for [above, below] in &table.headings { th { (above) " " br; (below) } } } }
            tbody { @for row in &table.rows { tr { @for cell in row { td.faint[["0", "–", "unknown"].contains(&cell.as_str())] { (cell) } } } } }
        } }
    }
}

fn pairs(standings: &[Standing]) -> Markup {
    let score = |duel: Duel| {
        html! {
            @if duel.tasks == 0 { td.faint { "–" } } @else {
                td.faint[duel.is_noise()] {
                    (duel.wins) " : " (duel.losses) ", "
                    @if duel.is_noise() { "within noise" } @else if duel.chance() < 0.001 { "p < 0.001" } @else { (format!("p = {:.3}", duel.chance())) }
                }
            }
        }
    };
    html! {
        details {
            summary { "Every pair, task by task" }
            div.scroll { table.numbers {
                thead { tr { th { "tasks won : lost" } th { "accepted more" } th { "faster" } th { "fewer tokens" } } }
                tbody { @for (place, one) in standings.iter().enumerate() { @for other in &standings[place + 1..] {
                    @let Comparison { accepted, time, tokens } = one.against(other);
                    tr { td { (one.agent.name) " against " (other.agent.name) } (score(accepted)) (score(time)) (score(tokens)) }
                } } }
            } }
            p.faint { "A two-sided sign test at 5%, so it takes six tasks to show anything. Time and tokens are compared on accepted runs." }
        }
    }
}

fn reasons(standings: &[Standing]) -> Markup {
    // The worst come first: tampering, then by verdict.
    let mut counts = BTreeMap::<(bool, Verdict, String), Vec<usize>>::new();
    for (column, standing) in standings.iter().enumerate() {
        for attempt in standing.rows().flat_map(|row| &row.by_attempt) {
            let causes = attempt.reasons.iter().filter(|reason| reason.verdict == attempt.verdict);
            let mut causes: BTreeSet<_> = causes.map(|reason| reason.code.to_string()).collect();
            if is_tampering(attempt) {
                causes = [joined(
                    attempt
                        .reasons
                        .iter()
                        .map(|reason| reason.code.to_string())
                        .collect::<BTreeSet<_>>(),
                )]
                .into();
            }
            for cause in causes {
                let key = (is_tampering(attempt), attempt.verdict, cause);
                counts.entry(key).or_insert_with(|| vec![0; standings.len()])[column] += 1;
            }
        }
    }
    html! {
        @if counts.is_empty() { p.faint { "No attempt was turned down." } } @else {
            div.scroll { table.numbers {
                thead { tr { th { "attempts" } @for standing in standings { th { (standing.agent.name) } } } }
                tbody { @for ((tampered, verdict, cause), counts) in counts.iter().rev() { tr {
                    td { (runs::badge(*verdict, *tampered)) " " code { (cause) } }
                    @for count in counts { td.faint[*count == 0] { (count) } }
                } } }
            } }
        }
    }
}

fn command(words: &[Untrusted]) -> Untrusted {
    Untrusted::new(CommandLine::Words(words.iter().map(|word| word.raw().into()).collect()).line())
}

fn setup(standing: &Standing) -> Markup {
    const MOST_SETTINGS: usize = 6;
    let gateways = || standing.rows().flat_map(|row| &row.gateway);
    let places: BTreeSet<_> =
        gateways().map(|gateway| format!("{} at {}", gateway.provider, gateway.url)).collect();
    let settings =
        gateways().flat_map(|gateway| &gateway.settings).filter(|settings| !settings.is_empty());
    let settings: BTreeSet<_> =
        settings.filter_map(|settings| serde_json::to_string(settings).ok()).collect();
    let (agent, models) = (&standing.agent, standing.models());
    html! {
        section.card {
            h3 { (agent.name) }
            dl {
                dt { "command" } dd { code { (command(&agent.command)) } }
                dt { "version" } dd { @if standing.versions().is_empty() { "unknown" } @else { (joined(standing.versions())) } }
                dt { "gateway" } dd { @if places.is_empty() { "none" } @else { (joined(places)) } }
                @if !models.is_empty() { dt { "models" } dd { (joined(models)) } }
                @else if let Some(model) = &agent.model { dt { "model" } dd { (model) ", as the suite says" } }
                @if !settings.is_empty() {
                    dt { "settings" }
                    dd {
                        @for one in settings.iter().take(MOST_SETTINGS) { div { code { (Untrusted::new(one)) } } }
                        @if settings.len() > MOST_SETTINGS { "and more, in results.jsonl" }
                    }
                }
                @if let Some(budget) = agent.token_budget { dt { "budget" } dd { (tokens(budget as f64)) " tokens per run" } }
                dt { "in all" }
                dd {
                    (duration(standing.seconds())) ", tokens " (standing.tokens().per(1, tokens))
                    @if standing.cost() != Amount::Unknown { ", cost " (standing.cost().per(1, money)) }
                }
            }
        }
    }
}
