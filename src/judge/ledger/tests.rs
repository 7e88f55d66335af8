//! The ledger's rules, played against a made-up world that answers each run that they ask for.

use std::collections::{BTreeMap, BTreeSet};

use super::{Grounds, Lack, Ledger, Run};
use crate::change::diff::fixtures::in_file;
use crate::change::diff::{Change, Kind, Side};
use crate::judge::behaviour::{Agreement, Alarm, Compared, Concern, Difference, Gap, Shown};
use crate::judge::coverage::{Coverage, Reached};
use crate::judge::fixtures::{Scene, run, runs};
use crate::judge::mutants::{self, Bar, Campaign, Fate, Fault, Mutant, Rewrite};
use crate::judge::new_tests::Tests;
use crate::judge::{Detail, Evidence, assess, need};
use crate::policy::{Check, Mode, Policy};
use crate::text::Untrusted;

/// Lines of the new version, and as negative numbers, of the old.
type Lines = &'static [i32];

const ALL: Lines = &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];

/// A patch to `src/a.py`, and what each kind of run would show of its lines.
#[derive(Clone, Copy, Default)]
struct World {
    old: &'static str,
    new: &'static str,
    /// The calls on which both versions agree run these.
    agreed: Lines,
    /// A call on which they differ runs these.
    differing: Lines,
    /// Another such call, which is not shown, runs these.
    also_differing: Lines,
    /// Inside the tests, requests that agree run these, and so many calls that agree run those.
    requested: Lines,
    called: (usize, Lines),
    /// The old code's tests run these outside any trial.
    set_up: Lines,
    /// The difference is a lost write, which the own request of this test shows too.
    concerns: Option<&'static str>,
    /// The comparison ran out of time.
    is_cut_short: bool,
    /// The trials left a doubt.
    is_doubtful: bool,
    tested: Lines,
    /// If it is given, a test turned green, which runs these.
    proving: Option<Lines>,
    /// The tests notice a mutant in these, and let one in those survive. Other lines have none.
    checked: Lines,
    unchecked: Lines,
    /// The proving test fails when one of these is undone or emptied.
    needed: Lines,
    /// It passes with any one of these, and no other change.
    enough: Lines,
    /// The code does not compile when one of these is undone or emptied.
    unviable: Lines,
    /// The time for mutants runs out before the first.
    is_slow: bool,
    /// The tests fail when they are isolated.
    needs_services: bool,
    skip: Option<Check>,
    require: Option<Check>,
}

fn line(change: &Change) -> i32 {
    change.line() as i32 * if change.side == Side::Old { -1 } else { 1 }
}

fn numbers(changes: &[Change], lines: Lines) -> BTreeSet<usize> {
    let has_probe = |change: &Change| change.is_open() && change.anchor.is_some();
    (0..changes.len())
        .filter(|&at| has_probe(&changes[at]) && lines.contains(&line(&changes[at])))
        .collect()
}

fn reached(changes: &[Change], lines: Lines) -> Reached {
    Reached(numbers(changes, lines).into_iter().map(|at| (at, BTreeSet::new())).collect())
}

impl World {
    fn compared(&self, changes: &[Change]) -> Compared {
        let disputed = numbers(changes, self.differing);
        let [call, old, new] = ["f(1)", "1", "2"].map(Untrusted::new);
        let difference =
            Difference { path: Untrusted::new("src/a.py"), call, old, new, ..Default::default() };
        let concern = self
            .concerns
            .map(|test| Concern { alarm: Alarm::LostWrite, tests: [test.into()].into() });
        let counted = |count, lines: Lines| {
            let all = (0..changes.len()).filter(|&at| changes[at].takes_a_probe());
            all.filter(|&at| lines.contains(&line(&changes[at]))).map(|at| (at, count)).collect()
        };
        let inside = Agreement {
            taken: BTreeMap::into_keys(counted(1, self.set_up)).collect(),
            requests: counted(1, self.requested),
            calls: counted(self.called.0, self.called.1),
        };
        let shown = (!disputed.is_empty()).then(|| Shown {
            difference,
            changes: disputed.clone(),
            concern,
        });
        let gap = if self.is_doubtful { Gap::Doubtful } else { Gap::Limit };
        let limits = (0..changes.len()).map(|at| (at, gap("it took too long".into())));
        Compared {
            calls: 100 * (self.agreed.len() + self.differing.len()).min(1),
            agreed: numbers(changes, self.agreed),
            inside,
            differences: Vec::from_iter(shown),
            disputed: &disputed | &numbers(changes, self.also_differing),
            gaps: limits.filter(|_| self.is_cut_short || self.is_doubtful).collect(),
            ..Compared::default()
        }
    }

    fn campaign(
        &self,
        changes: &[Change],
        targets: Vec<(Vec<usize>, Bar)>,
        lines: Lines,
    ) -> Campaign {
        let mut campaign = Campaign::new(&Tests::default(), targets);
        if self.needs_services {
            campaign.trouble = Some(Detail::text("no database"));
            return campaign;
        }
        (campaign.control, campaign.reached) = (run("t"), reached(changes, lines));
        let (checked, unchecked) =
            (numbers(changes, self.checked), numbers(changes, self.unchecked));
        let with_mutant =
            (&checked | &unchecked).into_iter().filter(|&at| campaign.reached.has(at));
        let mutant = |at: usize| Mutant {
            number: at,
            change: at,
            line: changes[at].line(),
            fault: Fault::Result,
        };
        campaign.aim_at(Vec::from_iter(with_mutant.map(mutant)));
        while let Some(at) = campaign.next().filter(|_| !self.is_slow) {
            campaign.record(at, &run(if checked.contains(&at) { "t=failed" } else { "t" }), true);
        }
        campaign
    }

    fn make(&self, run: Run, policy: &Policy, evidence: &mut Evidence<'_>) {
        let changes = &evidence.changes.clone();
        match run {
            Run::Coverage => {
                evidence.coverage =
                    Some(Coverage { reached: reached(changes, self.tested), trouble: None });
            }
            Run::Proving => {
                let targets = mutants::to_prove(policy, evidence);
                evidence.mutants.proving =
                    Some(self.campaign(changes, targets, self.proving.unwrap()));
            }
            Run::Pinning => {
                let targets = mutants::to_pin(policy, evidence);
                evidence.mutants.pinning = Some(self.campaign(changes, targets, self.tested));
            }
            Run::Rewritten(rewrite) => {
                let is_hit = |change: &&Change| match &rewrite {
                    Rewrite::Undone(hunk) | Rewrite::Alone(hunk) => change.hunk == *hunk,
                    Rewrite::Emptied(_, name) => change.definition == *name,
                };
                let touches = |lines: Lines| {
                    let mut own = changes.iter().filter(is_hit);
                    own.any(|it| lines.contains(&line(it)))
                };
                let fate = match () {
                    () if matches!(rewrite, Rewrite::Alone(_)) && !touches(self.enough) => {
                        Fate::NoticedBy(Tests::default())
                    }
                    () if touches(self.needed) => Fate::NoticedBy(Tests::default()),
                    () if touches(self.unviable) => Fate::Unviable,
                    () => Fate::Survived,
                };
                evidence.mutants.rewritten.insert(rewrite, fate);
            }
        }
    }

    /// Makes the runs as the gate does. Gives those, the grounds, and all that would be printed.
    fn played(&self) -> [String; 3] {
        let mut scene = Scene::new(
            Mode::Auto,
            if self.proving.is_some() { "t=failed" } else { "t" },
            "src/a.py",
        );
        scene.policy.skip.extend(self.skip);
        scene.policy.require.extend(self.require);
        let (policy, mut evidence) = (&scene.policy, scene.evidence());
        evidence.changes = in_file("src/a.py", self.old, self.new);
        evidence.tests = Some(runs("t", None));
        evidence.mutants.named_by_tests.insert("named".into());
        evidence.behaviour =
            (self.skip != Some(Check::Behaviour)).then(|| self.compared(&evidence.changes));
        let (mut made, mut said) = (Vec::new(), String::new());
        let checks = [Check::Behaviour, Check::Coverage, Check::Mutants].map(Some);
        for check in checks.into_iter().filter(|check| *check != self.skip).chain([None]) {
            let next = |evidence: &Evidence<'_>| match check {
                Some(check) => need(check, policy, evidence),
                None => Ledger::of(policy, evidence).needs().first().copied().cloned(),
            };
            let assessed = |evidence: &Evidence<'_>| match check {
                Some(check) => assess(check, policy, evidence),
                None => Ledger::of(policy, evidence).assess(policy, evidence),
            };
            while let Some(run) = next(&evidence) {
                assert!(assessed(&evidence).is_none() && made.len() < 20, "{made:?}");
                let name = format!("{run:?}").replace("Rewritten(", "");
                made.push(name.split('(').next().unwrap().to_owned());
                self.make(run, policy, &mut evidence);
            }
            let found = assessed(&evidence).unwrap();
            said += &format!("{:?}: {}\n", found.outcome, found.summary);
            found
                .reasons
                .iter()
                .for_each(|it| said += &format!("{} {}: {it}\n", it.verdict, it.code));
        }
        let ledger = Ledger::of(policy, &evidence);
        let grounds = ledger.leaders().map(|(_, _, grounds)| match grounds {
            Grounds::None(lack) => format!("{lack:?}").split('(').next().unwrap().to_owned(),
            grounds => format!("{grounds:?}").to_lowercase(),
        });
        let lacks = ledger.entries().iter().any(|entry| entry.evidence == "none");
        assert!(!lacks || said.contains("needs-review"), "{said}");
        // An old form has the evidence of what replaced it.
        assert!(ledger.entries().iter().all(|entry| entry.evidence != "cosmetic"));
        [made.join(" "), Vec::from_iter(grounds).join(" "), said]
    }
}

/// Each row has the runs that are made, and then the grounds of each change, with a capital for a lack.
#[track_caller]
fn check(table: &[(World, &str, &str)]) {
    let wrong = table.iter().enumerate().filter_map(|(row, (world, made, grounds))| {
        let found = world.played();
        (found[..2] != [*made, *grounds]).then(|| format!("row {row}: {found:#?}"))
    });
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn patch(old: &'static str, new: &'static str) -> World {
    World { old, new, ..World::default() }
}

fn rewrite() -> World {
    patch("def f(a):\n return a + a\n", "def f(a):\n return sum([a] * 2)\n")
}

fn tweak() -> World {
    patch("def f(a):\n return a + 1\n", "def f(a):\n return a + 2\n")
}

fn lost_guard() -> World {
    patch("def f(a):\n if a.x:\n  raise Denied()\n return 1\n", "def f(a):\n return 1\n")
}

/// Two tweaks, of which the proving test needs the first.
fn fix_and_rider() -> World {
    let old = "def f(a):\n b = a // 2\n if b:\n  return 9\n return b\n";
    let new = "def f(a):\n b = a // 3\n if b:\n  return 0\n return b\n";
    World { proving: Some(&[2]), tested: &[2], needed: &[2], ..patch(old, new) }
}

#[test]
fn a_change_is_the_same_only_if_calls_through_it_agreed_and_none_differed() {
    check(&[
        (World { agreed: &[2], ..tweak() }, "", "same"),
        (World { agreed: &[2], differing: &[2], ..tweak() }, "", "Differs"),
        (World { agreed: &[2], is_cut_short: true, ..tweak() }, "", "Limit"),
        (World { agreed: &[2], also_differing: &[2], ..tweak() }, "Coverage", "NotCompared"),
        (tweak(), "Coverage", "NeverRan"),
        (
            World { agreed: &[-2], ..patch("def f(a):\n a.save()\n g()\n", "def f(a):\n g()\n") },
            "",
            "same",
        ),
        (
            World { agreed: &[-2], ..patch("def f(a):\n a.lock()\n g()\n", "def f(a):\n g()\n") },
            "",
            "Doubtful",
        ),
        (World { tested: &[2], checked: &[2], ..tweak() }, "Coverage", "NotCompared"),
        (World { agreed: &[-2, -3], ..lost_guard() }, "", "same same"),
        (World { agreed: &[-2], ..lost_guard() }, "", "same NotCompared"),
    ]);
}

#[test]
fn trials_inside_the_tests_clear_a_change_only_where_they_can_be_trusted_to_show_it() {
    let respelt = patch("def f(a):\n return a.x\n", "def f(a):\n return bool(a.x)\n");
    let lost_call = patch("def f(a):\n return a.x.mine()\n", "def f(a):\n return a.x\n");
    let limited = patch("def f(a):\n return a.x\n", "def f(a):\n return a.x[:50]\n");
    let old = "def f(a):\n if a.x:\n  return 409\n return a.y\n";
    let branched = World {
        tested: ALL,
        checked: ALL,
        ..patch(old, "def f(a):\n return {1: 409}.get(a.x, a.y)\n")
    };
    let named = "def f(a):\n return g(a, code=403)\n";
    let positional = patch(named, "def f(a):\n return g(a, 403)\n");
    let lost_argument = patch(named, "def f(a):\n return g(a)\n");
    let both = &[2, -2];
    check(&[
        (World { requested: both, ..respelt }, "", "same"),
        (World { requested: both, ..positional }, "", "same"),
        (World { requested: both, tested: &[2], ..lost_argument }, "Coverage", "NotCompared"),
        (World { requested: both, tested: &[2], ..lost_call }, "Coverage", "NotCompared"),
        (World { requested: both, tested: &[2], ..limited }, "Coverage", "NotCompared"),
        (World { called: (10, both), tested: &[2], ..respelt }, "Coverage", "NotCompared"),
        (World { called: (10, both), ..rewrite() }, "", "same"),
        (World { called: (10, &[-2]), ..rewrite() }, "Coverage", "NeverRan"),
        (
            World { called: (9, both), tested: &[2], checked: &[2], ..rewrite() },
            "Coverage Pinning",
            "pinned",
        ),
        (World { requested: &[2, -2, -3, -4], ..branched }, "", "same"),
        (World { requested: &[2, -2, -4], ..branched }, "Coverage", "Untaken"),
        (
            World { requested: &[2, -2, -4], set_up: &[-3], ..branched },
            "Coverage Pinning",
            "pinned",
        ),
        (branched, "Coverage Pinning", "pinned"),
    ]);
}

#[test]
fn a_change_that_the_trials_doubt_can_be_proven_but_not_pinned() {
    let tested = World { tested: ALL, checked: ALL, is_doubtful: true, ..rewrite() };
    check(&[
        (tested, "Coverage", "Doubtful"),
        (World { proving: Some(&[2]), ..tested }, "Proving", "proven"),
        (World { skip: Some(Check::Coverage), ..tested }, "", "waived"),
    ]);
}

#[test]
fn a_difference_of_concern_needs_review_unless_the_proving_test_asks_for_it() {
    let fix = World { proving: Some(&[2]), differing: &[2], checked: &[2], ..tweak() };
    for (concerns, is_stopped) in [(None, false), (Some("t"), false), (Some("other"), true)] {
        let [.., said] = World { concerns, ..fix }.played();
        assert_eq!(said.contains("needs-review behaviour-changed"), is_stopped, "{said}");
    }
}

#[test]
fn a_stylesheet_needs_a_person_and_no_test() {
    let scene = Scene::new(Mode::Auto, "t", "src/a.css");
    let changes = vec![Change::of_file("src/a.css", Side::New, Kind::Data, "p {")];
    let evidence = Evidence { changes, ..scene.evidence() };
    assert_eq!(Ledger::of(&scene.policy, &evidence).grounds, [Grounds::None(Lack::Asset)]);
}

#[test]
fn a_rewrite_that_cannot_be_compared_is_pinned_by_tests_that_notice_its_mutants() {
    let tested = World { tested: ALL, ..rewrite() };
    let old = "def f(a):\n return sum(a)\n";
    let new = "def f(a):\n t = 0\n for x in a:\n  t += x\n return t\n";
    let looped = World { tested: ALL, checked: &[2, 4, 5], ..patch(old, new) };
    let (old, new) = ("def f(a):\n g(a, 1)\n", "def f(a):\n return _h(a)\ndef _h(a):\n g(a, 1)\n");
    check(&[
        (World { checked: &[2], ..tested }, "Coverage Pinning", "pinned"),
        (World { unchecked: &[2], ..tested }, "Coverage Pinning", "Survives"),
        (tested, "Coverage Pinning", "NoMutant"),
        (World { checked: &[2], needs_services: true, ..tested }, "Coverage Pinning", "Trouble"),
        (World { checked: &[2], is_cut_short: true, ..tested }, "Coverage", "Limit"),
        (World { checked: &[2], differing: &[2], ..tested }, "", "Differs"),
        (looped, "Coverage Pinning", "pinned pinned pinned pinned"),
        (
            World { tested: ALL, checked: &[2], ..patch(old, new) },
            "Coverage Pinning",
            "pinned moved",
        ),
        (
            World { tested: &[2], checked: &[2], ..patch(old, new) },
            "Coverage Pinning",
            "pinned NeverRan",
        ),
    ]);
}

#[test]
fn each_hunk_of_old_code_is_proven_by_itself() {
    let (fix, both) = (World { proving: Some(&[2]), ..tweak() }, fix_and_rider());
    let constant = World { proving: Some(&[]), ..patch("N = 1\n", "N = 2\n") };
    check(&[
        (fix, "Proving", "proven"),
        (World { agreed: &[2], ..fix }, "Proving", "proven"),
        (World { unchecked: &[2], ..fix }, "Proving", "Survives"),
        (World { proving: Some(&[]), ..fix }, "Proving Coverage", "NeverRan"),
        (World { needs_services: true, tested: &[2], ..fix }, "Proving Coverage", "proven"),
        (constant, "", "proven"),
        (both, "Proving Coverage Undone", "proven NeverRan"),
        (World { differing: &[2, 4], ..both }, "Proving Undone", "proven Differs"),
        (World { agreed: &[4], differing: &[2], ..both }, "Proving Undone", "proven same"),
        (
            World { proving: Some(ALL), tested: ALL, ..both },
            "Proving Undone Undone Coverage",
            "proven NotCompared",
        ),
        (
            World { proving: Some(ALL), needed: ALL, ..both },
            "Proving Undone Undone",
            "proven proven",
        ),
        (
            World { needs_services: true, tested: ALL, ..both },
            "Proving Coverage",
            "Trouble Trouble",
        ),
        (World { proving: Some(&[]), ..lost_guard() }, "", "LostRefusal LostRefusal"),
    ]);
}

#[test]
fn a_hunk_that_the_proving_test_runs_must_also_matter_to_it() {
    let run = World { proving: Some(ALL), tested: ALL, ..fix_and_rider() };
    let (old, new) = ("def f(a):\n g()\n return 1\n", "def f(a):\n h(a)\n g()\n return 2\n");
    let undone = "Proving Undone Undone Coverage";
    check(&[
        (World { agreed: &[4], ..run }, "Proving Undone", "proven same"),
        (World { checked: ALL, ..run }, undone, "proven NotCompared"),
        (World { differing: &[2, 4], ..run }, undone, "proven NotCompared"),
        (World { unviable: &[4], ..run }, "Proving Undone Undone", "proven proven"),
        (World { checked: ALL, is_slow: true, ..run }, "Proving", "Limit Limit"),
        (
            World { old, new, needed: &[4], ..run },
            "Proving Undone Alone Coverage Undone",
            "NotCompared proven",
        ),
    ]);
}

#[test]
fn a_fault_that_is_mended_twice_is_proven_by_each_hunk_alone() {
    let twice = World { tested: ALL, needed: &[], enough: &[2, 4], ..fix_and_rider() };
    let longer = "def f(a):\n b = a // 3\n if b:\n  c = g(a)\n  return c.d\n return b\n";
    check(&[
        (
            World { proving: Some(ALL), ..twice },
            "Proving Undone Alone Undone Alone",
            "proven proven",
        ),
        (twice, "Proving Coverage Undone Alone Alone", "proven proven"),
        (
            World { enough: &[2], ..twice },
            "Proving Coverage Undone Alone Alone",
            "proven NotCompared",
        ),
        (
            World { new: longer, ..twice },
            "Proving Coverage Undone Alone Pinning",
            "proven NoMutant NoMutant",
        ),
    ]);
}

#[test]
fn a_proven_hunk_may_leave_a_few_new_statements_unrun_but_none_that_replace_old_ones() {
    let fix = |old, new, lines| World { proving: Some(lines), checked: &[2], ..patch(old, new) };
    let branch =
        fix("def f(a):\n return 1\n", "def f(a):\n if a:\n  return g()\n return h(a)\n", &[2, 3]);
    let few = fix("", "def f(a):\n if a:\n  b()\n  c()\n", &[2]);
    let most = fix("", "def f(a):\n if a:\n  b()\n  c()\n  d()\n  e()\n", &[2]);
    let one = fix("", "def f(a):\n b()\n c()\n d()\n if a:\n  e()\n", &[2, 3, 4, 5]);
    let replaced = fix("def f(a):\n b()\n c()\n", "def f(a):\n if a.x:\n  return a\n", &[2]);
    let skip = Some(Check::Coverage);
    check(&[
        (World { agreed: &[4], ..branch }, "Proving", "proven proven same"),
        (few, "Proving Coverage", "proven proven proven"),
        (World { skip, ..few }, "Proving", "proven proven proven"),
        (World { skip, ..most }, "Proving Coverage", "proven waived waived waived waived"),
        (one, "Proving Coverage", &["proven"; 5].join(" ")),
        (replaced, "Proving Coverage", "proven NeverRan"),
    ]);
    assert!(!World { differing: &[2, 4], ..branch }.played()[2].contains("needs-review"));
}

#[test]
fn new_code_is_guarded_by_proportion() {
    let feature = |new| World { proving: Some(&[2, 3]), checked: &[2], ..patch("", new) };
    let one = feature("def named(a):\n return a\n");
    let long = feature("def f(a):\n if a:\n  b()\n  c()\n  d()\n  e()\n  g()\n  h()\n");
    let helper = World {
        proving: Some(ALL),
        unchecked: &[4],
        tested: ALL,
        ..feature("def f():\n a()\ndef _key():\n b()\n")
    };
    let (old, new) = ("def f(a):\n g()\n return 1\n", "def f(a):\n log.info(a)\n g()\n return 2\n");
    check(&[
        (one, "Proving", "proven"),
        (
            World { checked: &[], unchecked: &[2], tested: ALL, ..one },
            "Proving Coverage Pinning",
            "Survives",
        ),
        (World { checked: &[], needed: &[2], ..one }, "Proving Emptied", "proven"),
        (World { checked: &[], unviable: &[2], ..one }, "Proving Emptied Coverage", "NeverRan"),
        (World { proving: Some(&[1]), checked: &[], ..feature("a()\n") }, "Proving", "proven"),
        (
            World { checked: &[], tested: ALL, ..one },
            "Proving Emptied Coverage Pinning",
            "NoMutant",
        ),
        (
            feature("def f(a):\n if a:\n  b()\n raise E\n"),
            "Proving Coverage",
            "proven proven proven",
        ),
        (long, "Proving Coverage", "proven proven NeverRan NeverRan NeverRan NeverRan NeverRan"),
        (World { tested: ALL, ..long }, "Proving Coverage", &["proven"; 7].join(" ")),
        (helper, "Proving", "proven proven"),
        (
            World { new: "def f():\n a()\ndef named():\n b()\n", ..helper },
            "Proving Coverage Pinning",
            "proven Survives",
        ),
        (
            World { proving: Some(&[2]), tested: &[2], ..helper },
            "Proving Coverage",
            "proven NeverRan",
        ),
        (
            World { proving: Some(ALL), needed: &[4], ..patch(old, new) },
            "Proving Undone",
            "proven proven",
        ),
    ]);
}

#[test]
fn skipping_a_check_waives_only_the_evidence_that_it_looks_for() {
    let skipping = |check, world| World { skip: Some(check), ..world };
    check(&[
        (skipping(Check::Behaviour, World { tested: &[2], ..tweak() }), "Coverage", "waived"),
        (skipping(Check::Behaviour, tweak()), "Coverage", "NeverRan"),
        (skipping(Check::Coverage, tweak()), "", "waived"),
        (skipping(Check::Coverage, World { differing: &[2], ..tweak() }), "", "Differs"),
        (skipping(Check::Mutants, World { tested: &[2], ..rewrite() }), "Coverage", "waived"),
        (skipping(Check::Mutants, World { tested: &[2], ..tweak() }), "Coverage", "NotCompared"),
        (skipping(Check::Mutants, fix_and_rider()), "Proving Coverage", "waived NeverRan"),
    ]);
}

#[test]
fn a_required_check_must_itself_see_each_change() {
    let same = World { agreed: &[2], tested: &[2], ..tweak() };
    let pinned = World { tested: &[2], checked: &[2], ..rewrite() };
    let feature = World {
        proving: Some(&[2, 3]),
        checked: &[2],
        ..patch("", "def f(a):\n if a:\n  b()\n c()\n")
    };
    for (check, world, blocks) in [
        (Check::Mutants, World { checked: &[2], ..same }, false),
        (Check::Mutants, World { unchecked: &[2], ..same }, true),
        (Check::Mutants, pinned, false),
        (Check::Behaviour, same, false),
        (Check::Behaviour, pinned, true),
        (Check::Behaviour, feature, false),
        (Check::Coverage, same, false),
        (Check::Coverage, feature, true),
    ] {
        assert!(!world.played()[2].contains("needs-review"));
        let [.., said] = World { require: Some(check), ..world }.played();
        assert_eq!(said.contains("needs-review"), blocks, "{check}: {said}");
    }
}

#[test]
fn the_words_are_never_surer_than_the_evidence() {
    let unrun = World {
        proving: Some(&[2]),
        checked: &[2],
        ..patch("", "def f():\n a()\ndef g():\n b()\n c()\n")
    };
    let worlds = [
        ("same", World { agreed: &[2], ..tweak() }),
        ("pinned", World { tested: &[2], checked: &[2], ..rewrite() }),
        ("unchecked", World { tested: &[2], unchecked: &[2], ..rewrite() }),
        ("not compared", World { tested: &[2], ..tweak() }),
        ("lost guard", World { agreed: &[-2], ..lost_guard() }),
        ("lost guard beside a test", World { proving: Some(&[]), ..lost_guard() }),
        ("fix", World { proving: Some(&[2]), differing: &[2], checked: &[2], ..tweak() }),
        ("fix that no call shows", World { proving: Some(&[2]), agreed: &[2], ..tweak() }),
        ("rider", World { differing: &[2, 4], ..fix_and_rider() }),
        ("function that never ran", unrun),
        ("few lines unrun", World { new: "def f(a):\n if a:\n  raise E\n", ..unrun }),
        ("limit", World { is_cut_short: true, agreed: &[2], ..tweak() }),
        ("services", World { tested: &[2], needs_services: true, ..rewrite() }),
    ];
    let all: String =
        worlds.iter().map(|(name, it)| format!("# {name}\n{}\n", it.played()[2])).collect();
    // `scripts/mutants` builds the judge as a crate of its own, where `file!` goes astray.
    let snapshot = concat!(env!("CARGO_MANIFEST_DIR"), "/src/judge/ledger/verdicts.txt");
    snapbox::assert_data_eq!(all, snapbox::Data::read_from(snapshot.as_ref(), None).raw());
}

#[test]
fn a_file_that_takes_no_probes_is_left_to_the_tests_and_one_past_a_limit_is_not() {
    let scene = Scene::new(Mode::Refactor, "t", "src/a.c");
    for (kind, expected) in
        [(Kind::Foreign, "unsupported"), (Kind::Unreadable, "none"), (Kind::Mode, "none")]
    {
        let changes = vec![Change::of_file("src/a.c", Side::New, kind, "the whole file")];
        let evidence = Evidence { changes, ..scene.evidence() };
        let ledger = Ledger::of(&scene.policy, &evidence);
        assert_eq!(ledger.entries()[0].evidence, expected);
        assert!(!ledger.is_a_refactor());
    }
}
