//! Texts that a regular expression might match. The syntax is what the languages' dialects share,
//! and a wrong guess costs one wasted call.

use std::iter::Peekable;
use std::str::Chars;

use fastrand::Rng;

const DEEPEST: usize = 12;
const LONGEST: usize = 200;
const ANY: &str = "abzAZ019 _-.,:/";

pub fn looks_like_one(text: &str) -> bool {
    let signs =
        ["\\d", "\\w", "\\s", "\\.", "\\b", "]+", "]*", "]?", "]{", "])", "(?", ".*", ".+", ")?"];
    text.len() <= 2_000
        && (signs.iter().any(|sign| text.contains(sign))
            || text.starts_with('^')
            || text.len() > 1 && text.ends_with('$')
            || text.starts_with('[') && text.ends_with(']')
            || text.contains('|') && text.contains('('))
}

pub fn sample(pattern: &str, rng: &mut Rng) -> String {
    alternatives(&mut pattern.chars().peekable(), rng, 0).chars().take(LONGEST).collect()
}

type Rest<'a> = Peekable<Chars<'a>>;

/// Reads up to the bracket that closes this group.
fn alternatives(rest: &mut Rest<'_>, rng: &mut Rng, depth: usize) -> String {
    let (mut all, mut text) = (Vec::new(), String::new());
    while let Some(c) = rest.next() {
        let choices: Vec<String> = match c {
            ')' if depth > 0 => break,
            '|' => {
                all.push(std::mem::take(&mut text));
                continue;
            }
            '^' | '$' => continue,
            '(' if depth < DEEPEST => vec![group(rest, rng, depth)],
            '[' => class(rest).into_iter().map(String::from).collect(),
            '.' => ANY.chars().map(String::from).collect(),
            '\\' => escape(rest).into_iter().map(String::from).collect(),
            c => vec![c.into()],
        };
        for _ in 0..repeats(rest, rng) {
            text.extend(rng.choice(&choices).filter(|_| text.len() < LONGEST).cloned());
        }
    }
    all.push(text);
    all.swap_remove(rng.usize(..all.len()))
}

fn group(rest: &mut Rest<'_>, rng: &mut Rng, depth: usize) -> String {
    let mut is_forbidden = false;
    if rest.next_if_eq(&'?').is_some() {
        while let Some(c) = rest.next_if(|c| *c != ')') {
            is_forbidden = c == '!';
            if ":=!>".contains(c) {
                break;
            }
        }
    }
    Some(alternatives(rest, rng, depth + 1)).filter(|_| !is_forbidden).unwrap_or_default()
}

fn escape(rest: &mut Rest<'_>) -> Vec<char> {
    let members = match rest.next() {
        Some('d') => "0123456789",
        Some('w') => "abzAZ09_",
        Some('s') => "  \t\n",
        Some('D' | 'S') => "abZ-.",
        Some('W') => " -.!",
        Some('n') => "\n",
        Some('r') => "\r",
        Some('t') => "\t",
        Some('p') => {
            rest.find(|c| *c == '}');
            "aZéÉ"
        }
        Some('b' | 'B' | 'A' | 'Z' | 'z' | '1'..='9') | None => "",
        Some(c) => return vec![c],
    };
    members.chars().collect()
}

fn class(rest: &mut Rest<'_>) -> Vec<char> {
    let is_negated = rest.next_if_eq(&'^').is_some();
    let mut members = Vec::new();
    while let Some(c) = rest.next().filter(|c| *c != ']') {
        match (c, members.last().copied(), rest.peek().copied()) {
            ('\\', ..) => members.extend(escape(rest)),
            ('-', Some(first), Some(last)) if last != ']' => members.extend((first..last).take(26)),
            _ => members.push(c),
        }
    }
    if is_negated { ANY.chars().filter(|c| !members.contains(c)).collect() } else { members }
}

fn repeats(rest: &mut Rest<'_>, rng: &mut Rng) -> usize {
    let (least, most) = match rest.next_if(|c| "?*+{".contains(*c)) {
        None => return 1,
        Some('?') => (0, 1),
        Some('*') => (0, 3),
        Some('+') => (1, 3),
        Some(_) => {
            let bounds: String = rest.take_while(|c| *c != '}').collect();
            let (least, most) = bounds.split_once(',').unwrap_or((&bounds, &bounds));
            let least = least.parse().unwrap_or(0).min(64);
            (least, most.parse().unwrap_or(least + 2).clamp(least, 64))
        }
    };
    rest.next_if_eq(&'?');
    rng.usize(least..=most)
}
