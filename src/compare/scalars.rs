//! Numbers and texts near a given one, drawn toward those that the code mentions.

use fastrand::Rng;

use super::pattern;
use super::value::{Value, Width};

const LONGEST_TEXT: usize = 400;
const ODD_PIECES: [&str; 32] = [
    " ", "  ", "\n", "\t", "\r\n", "-", "_", ".", ",", ":", "/", "\\", "+", "=", "%", "#", "?",
    "&", "'", "\"", "(", ")", "*", "0", "1", "a", "Z", "é", "É", "ß", "日本", "😀",
];

/// What the code and its tests mention. An entry that is there twice is drawn twice as often.
#[derive(Clone, Default)]
pub struct Literals {
    pub numbers: Vec<Value>,
    pub texts: Vec<String>,
    pub patterns: Vec<String>,
}

impl Literals {
    pub fn add(&mut self, literal: &Value) {
        match literal {
            Value::Int { .. } | Value::Float { .. } => self.numbers.push(literal.clone()),
            Value::Char { v } => self.texts.push(v.to_string()),
            Value::Text { v } if pattern::looks_like_one(v) => self.patterns.push(v.clone()),
            Value::Text { v } if v.len() <= 80 => self.texts.push(v.clone()),
            _ => {}
        }
    }

    fn whole(&self, rng: &mut Rng) -> i128 {
        match rng.choice(&self.numbers) {
            Some(Value::Int { v, .. }) => *v,
            Some(Value::Float { v }) => v.0 as i128,
            _ => rng.i128(1..=10),
        }
    }

    /// A limit on a length is one of the code's numbers.
    pub fn length(&self, rng: &mut Rng) -> usize {
        let beyond = if rng.bool() { rng.i128(-1..=1) } else { rng.i128(2..=10) };
        let length = usize::try_from(self.whole(rng).saturating_add(beyond));
        length.ok().filter(|length| *length <= LONGEST_TEXT).unwrap_or(1)
    }

    pub fn piece(&self, rng: &mut Rng) -> String {
        let is_pattern = rng.usize(..=self.texts.len().min(8)) < 2 * self.patterns.len().min(3);
        match (rng.choice(&self.patterns), rng.choice(&self.texts)) {
            (Some(pattern), _) if is_pattern => pattern::sample(pattern, rng),
            (_, Some(text)) => text.clone(),
            _ => rng.lowercase().into(),
        }
    }

    pub fn int(&self, v: i128, width: Width, rng: &mut Rng) -> i128 {
        let (literal, other, nudge) = (self.whole(rng), self.whole(rng), rng.i128(-1..=1));
        let (range, reach) = (width.range(), v.saturating_abs().clamp(4, 1 << 100));
        let varied = match rng.u8(..20) {
            0..=1 => v.saturating_add(if rng.bool() { 1 } else { -1 }),
            2 => v.saturating_add(rng.i128(-10..=10)),
            3..=4 => rng.i128(0..=12),
            5..=6 => rng.i128(0..=2 * reach),
            7 => rng.i128(0..=15 * reach),
            8 => v / rng.i128(2..=10),
            9 => v.saturating_mul(rng.i128(2..=10)),
            10..=11 => literal.saturating_add(nudge),
            12 => v.saturating_add(literal.saturating_mul(rng.i128(-3..=3))),
            13 => literal.saturating_mul(rng.i128(1..=30)).saturating_add(nudge),
            14 => literal.saturating_mul(other).saturating_add(nudge),
            15 => v.saturating_neg(),
            // Just below a round number, where rounding carries.
            16 => {
                let round = 10_i128.pow(rng.u32(1..=12));
                round - rng.i128(0..=(round / 1000).max(1))
            }
            17 => literal.saturating_pow(rng.u32(1..=4)).saturating_sub(rng.i128(0..=60)),
            18 => {
                (1 << rng.choice([3, 4, 5, 6, 7, 8, 10, 16, 20, 31, 32, 53, 63]).unwrap_or(1))
                    + nudge
            }
            _ if width == Width::Any => rng.i128(-3..=0),
            _ => rng.choice([*range.start(), *range.end(), 0, -1]).unwrap_or(0),
        };
        varied.clamp(*range.start(), *range.end())
    }

    pub fn float(&self, v: f64, rng: &mut Rng) -> f64 {
        let literal = rng.choice(&self.numbers).and_then(Value::number).unwrap_or(1.0);
        let rounded = |x: f64, places: i32| (x * 10_f64.powi(places)).round() / 10_f64.powi(places);
        let step = 10_f64.powi(-rng.i32(1..=4)) * if rng.bool() { 1.0 } else { -1.0 };
        match rng.u8(..16) {
            0..=1 => v.round(),
            2 => v.trunc() + 0.5,
            3..=4 => rounded(v + step, 6),
            5..=6 => rounded(rng.f64() * 2.0 * v.abs().max(1.0), rng.i32(1..=3)),
            7 => rounded(rng.f64(), 2),
            8 => literal,
            9 => rounded(literal + step, 6),
            10 => v * 10_f64.powi(rng.i32(-4..=4)),
            11 => -v,
            12..=13 => self.int(v as i128, Width::Double, rng) as f64,
            14 => rounded(self.int(v as i128, Width::Double, rng) as f64 + step, 6),
            _ => rng
                .choice([0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e-9, 1e21])
                .unwrap_or(v),
        }
    }

    /// `like` is another text that was seen in the same place.
    pub fn text(&self, v: &str, like: &str, rng: &mut Rng) -> String {
        let own: Vec<char> = v.chars().collect();
        let at = match rng.u8(..5) {
            0 => 0,
            1 => own.len(),
            _ => rng.usize(..=own.len()),
        };
        let next = (at + 1).min(own.len());
        let end = rng.usize(next..=own.len());
        let part = |from: usize, to: usize| String::from_iter(&own[from..to]);
        let put = |to: usize, middle: &str| part(0, at) + middle + &part(to, own.len());
        let familiar = rng.choice(&own).copied().unwrap_or('a').to_string();
        let varied = match rng.u8(..28) {
            // What the code does for one part, it may not do for a second.
            24..=25 => with_a_part_again(v, rng),
            26 => put(at, &format!(" {} ", self.piece(rng))),
            27 => self.piece(rng) + &self.piece(rng) + v,
            0..=1 => put(next, ""),
            2 => put(end, ""),
            3 => part(at, end),
            4..=5 => put(at, &familiar),
            6 => put(next, &familiar),
            7 => put(at, &part(at, end)),
            8 => put(next, &own.get(at).map_or('a', |c| same_class(*c, rng)).to_string()),
            9..=10 => self.piece(rng),
            11..=12 => put(at, &self.piece(rng)),
            13 => put(end, &self.piece(rng)),
            14 => self.with_another_word(v, rng),
            15..=16 => self.with_another_number(v, rng),
            17..=18 => put(at, rng.choice(ODD_PIECES).unwrap_or_default()),
            19 if rng.bool() => put(next, &part(at, next).to_uppercase()),
            19 => {
                if rng.bool() {
                    v.to_uppercase()
                } else {
                    v.to_lowercase()
                }
            }
            20 => part(0, at).chars().chain(like.chars().skip(rng.usize(..=like.len()))).collect(),
            21 => [v, like].join(if v.contains(' ') { " " } else { "" }),
            22 => (0..rng.usize(..=6)).filter_map(|_| rng.choice(&own)).collect(),
            _ if rng.bool() => own.iter().rev().collect(),
            _ => v.repeat(rng.usize(..=8)),
        };
        varied.chars().take(LONGEST_TEXT.max(own.len())).collect()
    }

    fn with_another_word(&self, text: &str, rng: &mut Rng) -> String {
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let word = rng.choice(words.collect::<Vec<_>>()).unwrap_or_default();
        text.replacen(word, &self.piece(rng), 1)
    }

    fn with_another_number(&self, text: &str, rng: &mut Rng) -> String {
        let runs = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
        let run = rng.choice(runs.collect::<Vec<_>>()).unwrap_or_default();
        let number = self.int(run.parse().unwrap_or(1), Width::Any, rng);
        let fraction = if rng.u8(..8) == 0 { ".5" } else { "" };
        let start =
            run.as_ptr().addr().checked_sub(text.as_ptr().addr()).filter(|_| !run.is_empty());
        let start = start.unwrap_or(text.len());
        format!("{}{number}{fraction}{}", &text[..start], &text[start + run.len()..])
    }
}

/// Repeats a stretch that starts and ends between words, such as `.com` or ` # note`.
fn with_a_part_again(text: &str, rng: &mut Rng) -> String {
    let marks = text.match_indices(|c: char| !c.is_alphanumeric()).map(|(at, _)| at);
    let cuts: Vec<usize> = [0].into_iter().chain(marks).chain([text.len()]).collect();
    let first = rng.usize(..cuts.len() - 1);
    let last = (first + rng.usize(1..=3)).min(cuts.len() - 1);
    [&text[..cuts[last]], &text[cuts[first]..]].concat()
}

pub fn same_class(c: char, rng: &mut Rng) -> char {
    match c {
        'A'..='Z' => rng.uppercase(),
        '0'..='9' => rng.digit(10),
        _ => rng.lowercase(),
    }
}
