//! Small edits to objects that keep state, which only a rare state tells apart.

use crate::runners::sample::Sample;

/// The source counts failed logins, with `>= 10` to lock and `>= 9000` to ban.
fn limits_are_compared_at_their_edge(sample: &Sample, pasted: &str, runner: &str) {
    sample.judge("refactor", "sed -i 's/>= 10/> 9/' $source").expect(0);
    let far = sample.judge("refactor", "sed -i 's/>= 9000/> 9001/' $source");
    far.expect(3).says("no call was exactly at it").says("was: ");

    let wrong = "sed -i 's/>= 10/> 10/' $source";
    let run = sample.judge("refactor", wrong);
    let test = run.expect(3).because("behaviour-changed").report["differences"][0]["test"].as_str();
    assert!(test.unwrap().len() < 600, "ten calls are written as a loop: {test:?}");
    sample.write(pasted, test.unwrap());
    sample.sh(&format!("case {pasted} in *.rs) sed -i '1i use carton::*;' {pasted}; esac"));
    sample.sh(runner);
    sample.edit(wrong);
    sample.sh(&format!("! {runner}"));
}

const PYTHON: &str = "class Login:
    def __init__(self):
        self._failures = 0
        self.credit = 0
        self.is_admin = False
        self.is_staff = False

    def fail(self):
        self._failures += 1

    def locked(self):
        return self._failures >= 10

    def banned(self):
        return self._failures >= 9000

    def may_delete(self):
        return self.is_admin

    def is_root(self, name):
        return hash(len(name) * 7) == 219107 + name.lower().count('root')

    def price(self, cents):
        return cents - self.credit

    def is_stale(self, token):
        return hash(token) * 7 == 219107 and self._failures == 3


def refund(login, cents):
    login.credit += cents
";

fn python() -> Sample {
    let tests = "from login import *\n\n\ndef test_all():\n    it = Login()\n    it.fail()\n    \
        assert not (it.locked() or it.banned() or it.may_delete() or it.is_root('a') or it.is_stale('a'))\n    \
        assert it.price(500) == 500\n";
    let sample = Sample::of(&[("login.py", PYTHON), ("test_login.py", tests), ("pytest.ini", "")]);
    sample.install("pytest");
    sample
}

#[test]
fn a_count_is_brought_to_its_limit_in_python() {
    let runner = ".venv/bin/python -B -m pytest -q -p no:cacheprovider";
    limits_are_compared_at_their_edge(&python(), "test_pasted.py", runner);
}

#[test]
fn a_slip_that_only_a_rare_state_shows_is_not_a_refactor() {
    let sample = python();
    for slip in [
        "s/return self.is_admin/return self.is_staff/",
        "s/cents - self.credit/cents + self.credit/",
        "s/name.lower()/name/",
        "s/return cents - self.credit/owed = [cents, -2 * self.credit]; return sum(owed)/",
    ] {
        sample.judge("refactor", &format!("sed -i '{slip}' $source")).expect(3);
    }
    let skipped = "sed -i 's/self._failures == 3/not self._failures - 8/' $source";
    sample.judge("refactor", skipped).expect(3).says("- 8   no trial took this way");
    let honest = "s/return cents - self.credit/owed = [cents, -self.credit]; return sum(owed)/";
    sample.judge("refactor", &format!("sed -i '{honest}' $source")).expect(0);
}

#[test]
fn a_count_is_brought_to_its_limit_in_typescript() {
    let source = "export class Login {
  #failures = 0;
  fail(): void { this.#failures += 1; }
  locked(): boolean { return this.#failures >= 10; }
  banned(): boolean { return this.#failures >= 9000; }
}
";
    let tests = "import { expect, test } from 'vitest';\nimport { Login } from './login';\n\
        test('all', () => { const it = new Login(); it.fail(); expect(it.locked() || it.banned()).toBe(false); });\n";
    let manifest = r#"{"type": "module", "scripts": {"test": "vitest run"}}"#;
    let sample =
        Sample::of(&[("login.ts", source), ("login.test.ts", tests), ("package.json", manifest)]);
    let runner = "node_modules/.bin/vitest run";
    limits_are_compared_at_their_edge(&sample.with_packages(), "pasted.test.ts", runner);
}

#[test]
fn a_count_is_brought_to_its_limit_in_go() {
    let source = "package carton

type Login struct{ failures int }

func NewLogin() *Login { return &Login{} }

func (l *Login) Fail() { l.failures++ }

func (l *Login) Unlocked() bool { return !(l.failures >= 10) }

func (l *Login) Banned() bool { return l.failures >= 9000 }
";
    let tests = "package carton\n\nimport \"testing\"\n\nfunc TestAll(t *testing.T) {\n\t\
        l := NewLogin()\n\tl.Fail()\n\tif !l.Unlocked() || l.Banned() {\n\t\tt.Fail()\n\t}\n}\n";
    let sample = Sample::go();
    sample.commit(&[("carton.go", source), ("carton_test.go", tests)]);
    limits_are_compared_at_their_edge(&sample, "pasted_test.go", "go test");
}

#[test]
fn a_count_is_brought_to_its_limit_in_rust() {
    let source = "pub struct Login { failures: u32 }

impl Login {
    pub fn new() -> Self { Self { failures: 0 } }
    pub fn fail(&mut self) { self.failures += 1; }
    pub fn locked(&self) -> bool { self.failures >= 10 }
    pub fn banned(&self) -> bool { self.failures >= 9000 }
}
";
    let tests = "#[test]\nfn all() {\n    let mut it = carton::Login::new();\n    it.fail();\n    \
        assert!(!it.locked() && !it.banned());\n}\n";
    let sample = Sample::rust();
    sample.commit(&[("src/lib.rs", source), ("tests/all.rs", tests)]);
    limits_are_compared_at_their_edge(&sample, "tests/pasted.rs", "cargo test --offline");
}
