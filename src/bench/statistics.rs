//! How far a benchmark's numbers can be believed. The unit of evidence is the task: its repeats
//! tend to end alike, so counting them would claim more than is known.

/// A difference that chance gives more often than this is noise.
const SIGNIFICANCE: f64 = 0.05;

/// Wilson's 95% interval for a rate that was seen over this many tasks.
pub fn interval(rate: f64, tasks: usize) -> (f64, f64) {
    const Z: f64 = 1.959_964;
    let n = tasks as f64;
    let centre = rate + Z * Z / (2.0 * n);
    let reach = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
    let bound = |end: f64| (end / (1.0 + Z * Z / n)).clamp(0.0, 1.0);
    (bound(centre - reach), bound(centre + reach))
}

/// On how many tasks one side did better, and on how many worse.
#[derive(Clone, Copy)]
pub struct Duel {
    pub wins: usize,
    pub losses: usize,
    pub tasks: usize,
}

impl Duel {
    /// From each task's difference, where above zero is a win.
    pub fn of(differences: impl IntoIterator<Item = f64>) -> Self {
        let all: Vec<f64> = differences.into_iter().collect();
        let count = |sign: f64| all.iter().filter(|difference| **difference * sign > 1e-9).count();
        Self { wins: count(1.0), losses: count(-1.0), tasks: all.len() }
    }

    /// The exact two-sided sign test: how often a fair coin gives a score this uneven.
    pub fn chance(self) -> f64 {
        let tosses = (self.wins + self.losses) as f64;
        // In logarithms, since 2 to the power of minus a thousand tasks is no longer a float.
        let mut term = -tosses * std::f64::consts::LN_2;
        let mut tail = 0.0;
        for heads in 0..=self.wins.min(self.losses) {
            tail += term.exp();
            term += ((tosses - heads as f64) / (heads as f64 + 1.0)).ln();
        }
        (2.0 * tail).min(1.0)
    }

    /// Even a win on every task would be noise.
    pub fn is_too_small(self) -> bool {
        Self { wins: self.tasks, losses: 0, ..self }.is_noise()
    }

    pub fn is_noise(self) -> bool {
        self.chance() >= SIGNIFICANCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(found: f64, expected: f64) {
        assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
    }

    #[test]
    fn intervals_match_reference_values() {
        for (rate, tasks, low, high) in
            [(0.5, 10, 0.2366, 0.7634), (1.0, 6, 0.6097, 1.0), (0.0, 20, 0.0, 0.1611)]
        {
            let found = interval(rate, tasks);
            assert_near(found.0, low);
            assert_near(found.1, high);
        }
    }

    #[test]
    fn the_sign_test_matches_reference_values() {
        for (wins, losses, expected) in [
            (0, 0, 1.0),
            (5, 0, 0.0625),
            (6, 0, 0.03125),
            (2, 8, 0.1094),
            (4, 4, 1.0),
            (1000, 1000, 1.0),
        ] {
            assert_near(Duel { wins, losses, tasks: wins + losses }.chance(), expected);
        }
    }
}
