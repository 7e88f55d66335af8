//! One small file with tests in each language.

use crate::change::Role;

pub struct Sample {
    pub path: &'static str,
    pub role: Role,
    pub text: &'static str,
}

pub const PYTHON: Sample = Sample {
    path: "tests/test_fee.py",
    role: Role::Tests,
    text: r#"import pytest
from ledger import fee
CASES = [(100, 30)]
def test_minimum(tmp_path):
    result = fee(100)
    assert abs(result) == 30, "low"
class TestRate(Base):
    def test_rate(self):
        self.assertEqual(fee(10_000), 290)
"#,
};

pub const RUST: Sample = Sample {
    path: "src/lib.rs",
    role: Role::Source,
    text: r#"/// Rounds down.
/// ```
/// assert_eq!(ledger::whole(199), 1);
/// ```
pub fn whole(cents: u64) -> u64 { cents / 100 }
pub fn fee(cents: u64) -> u64 { cents.max(30) }
#[cfg(test)]
mod tests {
    use super::*;
    const LOW: u64 = 30;
    #[test]
    fn minimum() { assert_eq!(fee(10), LOW); }
}
"#,
};

pub const GO: Sample = Sample {
    path: "fee_test.go",
    role: Role::Tests,
    text: r#"package ledger
import "testing"
var low = 30
func TestMinimum(t *testing.T) {
	if got := Fee(100); got != low { t.Fatal(got) }
}
func ExampleFee() {
	println(Fee(100))
	// Output: 30
}
"#,
};

pub const JAVASCRIPT: Sample = Sample {
    path: "fee.test.ts",
    role: Role::Tests,
    text: r#"import { fee } from "./money";
const low = 30;
describe("fee", () => {
  it("has a minimum", () => { expect(fee(100)).toEqual({ cents: low }); });
  for (const n of [1, 2]) {
    it(`is flat at ${n}`, () => { expect(fee(n)).toBe(low); });
  }
});
"#,
};
