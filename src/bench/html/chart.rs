//! The page's two charts, in plain elements so that they reflow and print.

use maud::{Markup, html};

use crate::bench::figures::{Input, percent, tokens};
use crate::bench::standings::Standing;

fn share(part: f64) -> String {
    format!("{:.2}%", part * 100.0)
}

/// A bar for each agent's acceptance rate, with its interval across it.
pub fn rates(standings: &[Standing]) -> Markup {
    html! {
        div.rates {
            @for standing in standings {
                div.name { (standing.agent.name) }
                @if let Some((rate, (low, high))) = standing.rate().zip(standing.interval()) {
                    div.track title={ "95% interval: " (percent(low)) " to " (percent(high)) } {
                        div.bar style={ "width:" (share(rate)) } {}
                        div.whisker style={ "left:" (share(low)) ";width:" (share(high - low)) } {}
                    }
                    div.value { (percent(rate)) }
                } @else {
                    div.faint { "no run was judged" } div {}
                }
            }
            div {} div.axis { span { "0%" } span { "the line is the 95% interval" } span { "100%" } } div {}
        }
    }
}

/// For each attempt's number, the input of its first request, its second, and so on.
fn curves(standing: &Standing) -> Vec<(usize, Vec<Input>)> {
    let attempts = standing.attempts().into_iter().map(|(number, attempts)| {
        let metered = attempts
            .iter()
            .map(|attempt| attempt.requests.iter().filter(|request| request.metered));
        let runs: Vec<Vec<_>> = metered.map(Iterator::collect).collect();
        let longest = runs.iter().map(Vec::len).max().unwrap_or_default();
        let nth =
            |index| Input::of(runs.iter().filter_map(|requests| requests.get(index).copied()));
        (number, (0..longest).map(nth).collect())
    });
    attempts.collect()
}

/// All agents share one scale, so that one which sends more looks it.
pub fn context(standings: &[Standing]) -> Markup {
    let mean = |input: &Input| input.tokens / input.requests as f64;
    let all: Vec<_> = standings.iter().map(|standing| (standing, curves(standing))).collect();
    let points = all.iter().flat_map(|(_, curves)| curves).flat_map(|(_, curve)| curve);
    let top = points.map(mean).fold(1.0, f64::max);
    html! {
        p.faint {
            "Mean input tokens of each request in turn: " span.key.fresh {} " sent afresh, " span.key.cached {} " read from cache. "
            "An agent that reloads the repository on each try starts every attempt tall and dark."
        }
        div.cards { @for (standing, curves) in all.iter().filter(|(_, curves)| !curves.is_empty()) {
            section.card {
                h3 { (standing.agent.name) }
                div.plot {
                    div.scale { span { (tokens(top)) } span { "0" } }
                    @for (number, curve) in curves {
                        div.attempt style={ "flex-grow:" (curve.len()) } {
                            div.columns.dense[curve.len() > 25] { @for (index, input) in curve.iter().enumerate() {
                                div.fresh style={ "height:" (share(mean(input) / top)) }
                                    title={ "request " (index + 1) ": " (tokens(mean(input))) ", from cache: " (input.cached_share()) } {
                                    div.cached style={ "height:" (share(input.cached / input.tokens.max(1.0))) } {}
                                }
                            } }
                            div.label { "attempt " (number) }
                        }
                    }
                }
            }
        } }
    }
}
