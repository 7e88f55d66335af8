//! What requests cost, at prices that the user supplies. None is ever guessed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::gateway::Exchange;

/// By the model's name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Prices(BTreeMap<String, Price>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Price {
    input: PerMillion,
    output: PerMillion,
    cache_read: Option<PerMillion>,
    cache_write: Option<PerMillion>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64")]
struct PerMillion(f64);

impl TryFrom<f64> for PerMillion {
    type Error = &'static str;

    fn try_from(price: f64) -> Result<Self, Self::Error> {
        let is_price = price.is_finite() && price >= 0.0;
        is_price.then_some(Self(price)).ok_or("a price is a number from 0, for a million tokens")
    }
}

impl Prices {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A reply may name a dated release of the model that was asked for.
    fn of(&self, model: &str) -> Option<&Price> {
        let dated = || self.0.iter().find(|(name, _)| is_release_of(model, name));
        self.0.get(model).or_else(|| dated().map(|(_, price)| price))
    }

    /// `None` if the request used a model, or a kind of token, that has no price.
    pub fn cost(&self, request: &Exchange) -> Option<f64> {
        let (price, tokens) = (self.of(request.model.raw()), request.tokens);
        let parts = [
            (tokens.input, price.map(|price| price.input)),
            (tokens.output, price.map(|price| price.output)),
            (tokens.cache_read, price.and_then(|price| price.cache_read)),
            (tokens.cache_write, price.and_then(|price| price.cache_write)),
        ];
        let used = parts.into_iter().filter(|(count, _)| *count > 0);
        used.map(|(count, price)| Some(count as f64 * price?.0 / 1e6)).sum()
    }
}

/// Whether `model` is `name`, alone or with a date such as `-20250514` or `-2025-05-14`.
pub fn is_release_of(model: &str, name: &str) -> bool {
    let is_date = |rest: &str| {
        let digits = rest.replace('-', "");
        rest.starts_with("-20")
            && digits.len() == 8
            && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    model.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_date(rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Untrusted;

    fn cost(model: &str, cache_read: u64) -> Option<f64> {
        let prices: Prices = toml::from_str("m-4 = { input = 2, output = 10 }").unwrap();
        let mut request = Exchange { model: Untrusted::new(model), ..Exchange::default() };
        (request.tokens.input, request.tokens.output) = (500_000, 100_000);
        request.tokens.cache_read = cache_read;
        prices.cost(&request)
    }

    #[test]
    fn a_price_covers_dated_releases_and_nothing_else() {
        assert_eq!(cost("m-4", 0), Some(2.0));
        assert_eq!(cost("m-4-2025-05-14", 0), Some(2.0));
        assert_eq!(cost("m-4-mini", 0), None);
        assert_eq!(cost("m-4-5-20250514", 0), None);
        assert_eq!(cost("m-4", 1), None);
    }
}
