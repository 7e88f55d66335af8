//! Which evidence each change has. They are tried in this order: what reading settled, `same`,
//! `proven`, and last `pinned`.
//!
//! Old behaviour is guarded strictly, and new code by proportion.

use std::collections::{BTreeMap, BTreeSet};

use super::{Grounds, Lack, Ledger, Run};
use crate::change::diff::{Basis, Change, Edit, Kind, Side};
use crate::judge::behaviour::{Agreement, Compared, Gap, Shown};
use crate::judge::mutants::{Campaign, Fate, Rewrite, Standing};
use crate::judge::{Evidence, migrations, new_tests};
use crate::policy::{Check, Policy};

/// So many statements of a proven hunk may go unrun, even if they are most of it.
const FEW: usize = 3;
/// The arguments of a call inside the tests are hardly varied, so it takes this many that write rows.
const FEWEST_CALLS: usize = 10;

struct Rules<'a> {
    policy: &'a Policy,
    evidence: &'a Evidence<'a>,
    changes: &'a [Change],
    compared: &'a Compared,
    /// Some test fails on the base and passes on the patch.
    has_proof: bool,
    /// The changes of each hunk.
    hunks: BTreeMap<usize, Vec<usize>>,
    /// How many hunks have a change that needs a run.
    open_hunks: usize,
}

pub(super) fn apply<'a>(policy: &Policy, evidence: &'a Evidence<'_>) -> Ledger<'a> {
    let (changes, nothing) = (&evidence.changes[..], Compared::default());
    let mut hunks = BTreeMap::<_, Vec<_>>::new();
    for (number, change) in changes.iter().enumerate() {
        hunks.entry(change.hunk).or_default().push(number);
    }
    let rules = Rules {
        policy,
        evidence,
        changes,
        compared: evidence.behaviour.as_ref().unwrap_or(&nothing),
        has_proof: !new_tests::proving(evidence).is_empty(),
        open_hunks: hunks
            .values()
            .filter(|hunk| hunk.iter().any(|&at| changes[at].is_open()))
            .count(),
        hunks,
    };
    let mut grounds = Vec::from_iter((0..changes.len()).map(|at| rules.without_running(at)));
    let mut unrun = BTreeSet::new();
    for hunk in rules.hunks.values() {
        rules.compare_and_prove(hunk, &mut grounds, &mut unrun);
    }
    let differences = &rules.compared.differences;
    let is_meant = Vec::from_iter(differences.iter().map(|shown| rules.is_meant(shown, &grounds)));
    let unmeant = differences.iter().zip(&is_meant).filter(|(_, is_meant)| !**is_meant);
    for at in unmeant.flat_map(|(shown, _)| rules.suspects(shown)) {
        if matches!(grounds[at], None | Some(Grounds::Moved | Grounds::Unused | Grounds::Same)) {
            grounds[at] = Some(Grounds::None(Lack::Differs));
        }
    }
    let mut own = Vec::from_iter(grounds.into_iter().enumerate().map(|(at, found)| {
        match found.unwrap_or_else(|| rules.pin(at)) {
            Grounds::None(lack) if lack.check().is_some_and(|it| policy.skip.contains(&it)) => {
                Grounds::Waived
            }
            grounds => grounds,
        }
    }));
    unrun.extend(migrations::settle(policy, evidence, &mut own));
    let grounds = (0..changes.len()).map(|at| own[rules.leader(at)].clone()).collect();
    Ledger { changes, grounds, is_meant, unrun }
}

impl Rules<'_> {
    fn leader(&self, at: usize) -> usize {
        match self.changes[at].basis {
            Basis::Follows(leader) => leader,
            _ => at,
        }
    }

    /// What holds whatever the tests do. `None` is a change that is still open.
    fn without_running(&self, at: usize) -> Option<Grounds> {
        let change = &self.changes[at];
        Some(match (change.basis, change.kind, self.compared.gaps.get(&at)) {
            (Basis::Cosmetic | Basis::Follows(_), ..) => Grounds::Cosmetic,
            (Basis::Moved, ..) => Grounds::Moved,
            (Basis::Unused, ..) => Grounds::Unused,
            (Basis::Open, Kind::Foreign, _) => Grounds::Unsupported,
            (Basis::Open, Kind::Unreadable, _) => {
                Grounds::None(Lack::Limit(change.remark.clone().unwrap_or_default()))
            }
            // With more time the comparison might have found a difference, so nothing may stand in for it.
            (Basis::Open, _, Some(Gap::Limit(why))) => Grounds::None(Lack::Limit(why.clone())),
            (Basis::Open, ..) => return None,
        })
    }

    fn is_same(&self, at: usize) -> bool {
        let is_met = self.changes[at].is_a_spot() && self.compared.inside.has(at);
        (self.compared.agreed.contains(&at) || is_met || self.is_same_inside(at))
            && !self.compared.disputed.contains(&at)
            && self.changes[at].lost_safeguard.is_none()
    }

    /// Trials inside the tests are few beside the calls from outside, so more is asked of them: every
    /// old statement of the hunk ran too, and a small edit is one that they can be trusted to show.
    fn is_same_inside(&self, at: usize) -> bool {
        let (change, Agreement { requests, calls, .. }) =
            (&self.changes[at], &self.compared.inside);
        let mut hunk = self.hunks[&change.hunk].iter();
        let has_enough_calls = calls.contains_key(&at)
            && matches!(change.edit, Edit::Rewrite | Edit::NewDefinition)
            && hunk.any(|at| calls.get(at) >= Some(&FEWEST_CALLS));
        (requests.contains_key(&at) || has_enough_calls)
            && !change.is_subtle
            && self.uncompared_old_statements(change).next().is_none()
    }

    /// Those that the change's hunk replaces, and that no compared call or request ran.
    fn uncompared_old_statements(&self, change: &Change) -> impl Iterator<Item = usize> {
        let old = self.statements(&self.hunks[&change.hunk], Side::Old);
        old.filter(|&at| self.changes[at].takes_a_probe() && !self.compared.has_run(at))
    }

    /// Gives `same` or `proven` to the open changes of one hunk that have it.
    fn compare_and_prove(
        &self,
        hunk: &[usize],
        grounds: &mut [Option<Grounds>],
        unrun: &mut BTreeSet<usize>,
    ) {
        let open = Vec::from_iter(hunk.iter().copied().filter(|&at| grounds[at].is_none()));
        let is_lost_refusal = |&at: &usize| {
            let change = &self.changes[at];
            change.is_refusal && change.side == Side::Old && !self.is_same(at)
        };
        // A test shows that something changed, and a lone hunk is that thing, whatever calls agreed.
        let is_all_same = open.iter().all(|&at| self.is_same(at)) && self.open_hunks > 1;
        let proof = match open.iter().any(is_lost_refusal) {
            _ if !self.has_proof || open.is_empty() || is_all_same => None,
            true => Some(Grounds::None(Lack::LostRefusal)),
            false => self.proof(hunk, &open),
        };
        let missed = BTreeSet::from_iter(open.iter().copied().filter(|&at| self.is_missed(at)));
        let may_be_missed = self.may_go_unrun(hunk, &missed);
        for at in open {
            grounds[at] = match &proof {
                Some(Grounds::Proven | Grounds::Waived) if missed.contains(&at) => {
                    let is_let_through = may_be_missed || self.changes[at].kind == Kind::Condition;
                    match self.evidence.coverage {
                        _ if self.is_same(at) => Some(Grounds::Same),
                        None if !is_let_through => Some(Grounds::Needs(Run::Coverage)),
                        _ => {
                            unrun.extend(is_let_through.then_some(at));
                            proof.clone().filter(|_| is_let_through)
                        }
                    }
                }
                Some(Grounds::None(_)) | None if self.is_same(at) => Some(Grounds::Same),
                proof => proof.clone(),
            };
        }
    }

    /// The proving tests' campaign, unless those tests fail even with no mutant on.
    fn sound_proving(&self) -> Option<&Campaign> {
        self.evidence.mutants.proving.as_ref().filter(|campaign| campaign.trouble.is_none())
    }

    /// Whether a proving test ran it. Where those cannot be watched alone, any passing test counts.
    fn is_run_by_proof(&self, at: usize) -> bool {
        match self.sound_proving() {
            Some(campaign) => campaign.reached.has(at),
            None => self.is_run_by_a_test(at),
        }
    }

    fn is_run_by_a_test(&self, at: usize) -> bool {
        self.evidence.coverage.as_ref().is_some_and(|coverage| coverage.reached.has(at))
    }

    /// Whether it is new code that has a probe, and that no proving test ran. An old test is enough
    /// for a line of a new function.
    fn is_missed(&self, at: usize) -> bool {
        let change = &self.changes[at];
        change.side == Side::New
            && matches!(change.kind, Kind::Statement | Kind::Condition)
            && !self.is_run_by_proof(at)
            && !(change.edit == Edit::NewDefinition && self.is_run_by_a_test(at))
            && !self.is_enough_by_itself(change)
    }

    /// Whether it is its hunk's one statement, and so ran when that hunk alone turned the tests green.
    fn is_enough_by_itself(&self, change: &Change) -> bool {
        let fate = self.evidence.mutants.rewritten.get(&Rewrite::Alone(change.hunk));
        matches!(fate, Some(Fate::Survived))
            && self.statements(&self.hunks[&change.hunk], Side::New).count() == 1
    }

    fn statements<'s>(&'s self, hunk: &'s [usize], side: Side) -> impl Iterator<Item = usize> + 's {
        let is_one = move |&at: &usize| {
            self.changes[at].side == side && self.changes[at].kind == Kind::Statement
        };
        hunk.iter().copied().filter(is_one)
    }

    /// Whether the `missed` statements are few, and are all more than the hunk replaces.
    fn may_go_unrun(&self, hunk: &[usize], missed: &BTreeSet<usize>) -> bool {
        let [old, new] = [Side::Old, Side::New].map(|side| self.statements(hunk, side).count());
        let is_lacking = |at: &usize| missed.contains(at) && !self.is_same(*at);
        let lacking = self.statements(hunk, Side::New).filter(is_lacking).count();
        lacking + old <= new && (lacking <= FEW || lacking * 2 <= new)
    }

    /// What the proving tests show of a hunk as a whole. `None` if they show nothing.
    fn proof(&self, hunk: &[usize], open: &[usize]) -> Option<Grounds> {
        let statements = Vec::from_iter(self.statements(hunk, Side::New));
        let (first, is_alone) = (&self.changes[open[0]], self.open_hunks == 1);
        if statements.is_empty() && is_alone {
            return Some(Grounds::Proven);
        }
        let Some(campaign) = &self.evidence.mutants.proving else {
            return Some(Grounds::Needs(Run::Proving));
        };
        if campaign.trouble.is_some() && self.evidence.coverage.is_none() {
            return Some(Grounds::Needs(Run::Coverage));
        }
        let is_logging = |&at: &usize| self.changes[at].is_logging;
        if first.edit == Edit::Addition && open.iter().all(is_logging) {
            return Some(Grounds::Proven);
        }
        if !statements.is_empty() && !statements.iter().any(|&at| self.is_run_by_proof(at)) {
            return (statements.len() == 1).then(|| self.when_alone(first))?;
        }
        if self.policy.skip.contains(&Check::Mutants) {
            return Some(Grounds::Waived);
        }
        let is_new_function = first.edit == Edit::NewDefinition && !statements.is_empty();
        let standing = statements.first().map(|&at| campaign.standing(at));
        match (standing, &campaign.trouble) {
            (_, Some(trouble)) if is_new_function || !is_alone => {
                Some(Grounds::None(Lack::Trouble(trouble.clone())))
            }
            (Some(Standing::Checked), _) if is_new_function => Some(Grounds::Proven),
            (Some(Standing::Unchecked), _) if is_new_function => {
                self.is_a_minor_helper(first, campaign).then_some(Grounds::Proven)
            }
            (Some(Standing::Unchecked), _) => Some(Grounds::None(Lack::Survives)),
            (Some(Standing::Unfinished), _) => Some(Grounds::None(Lack::Limit(campaign.limit()))),
            _ if is_new_function && first.definition.is_empty() => Some(Grounds::Proven),
            _ if is_new_function => {
                let rewrite = Rewrite::Emptied(first.path.clone(), first.definition.clone());
                let is_minor =
                    || self.is_a_minor_helper(first, campaign).then_some(Grounds::Proven);
                self.when_rewritten(rewrite).or_else(is_minor)
            }
            // The run on the old source has already undone a lone hunk.
            _ if is_alone => Some(Grounds::Proven),
            _ => {
                self.when_rewritten(Rewrite::Undone(first.hunk)).or_else(|| self.when_alone(first))
            }
        }
    }

    /// Where a fault is mended twice, neither hunk is needed, but each turns the tests green by itself.
    fn when_alone(&self, first: &Change) -> Option<Grounds> {
        let (rewritten, rewrite) = (&self.evidence.mutants.rewritten, Rewrite::Alone(first.hunk));
        let needs_another = rewritten.values().any(|fate| matches!(fate, Fate::NoticedBy(_)));
        let is_one_of_several = self.open_hunks > 1 && first.edit != Edit::NewDefinition;
        match rewritten.get(&rewrite) {
            Some(fate) => matches!(fate, Fate::Survived).then_some(Grounds::Proven),
            None if needs_another || !is_one_of_several => None,
            None if self.policy.skip.contains(&Check::Mutants) => None,
            None => self.sound_proving().map(|_| Grounds::Needs(Run::Rewritten(rewrite))),
        }
    }

    fn when_rewritten(&self, rewrite: Rewrite) -> Option<Grounds> {
        let Some(fate) = self.evidence.mutants.rewritten.get(&rewrite) else {
            return Some(Grounds::Needs(Run::Rewritten(rewrite)));
        };
        match fate {
            Fate::NoticedBy(_) => Some(Grounds::Proven),
            // The proven code does not compile without the hunk.
            Fate::Unviable if matches!(rewrite, Rewrite::Undone(_)) => Some(Grounds::Proven),
            Fate::NotTried(why) => Some(Grounds::None(Lack::Limit(why.clone()))),
            Fate::Survived | Fate::Unviable | Fate::Unknown => None,
        }
    }

    /// A new function whose mutants may change nothing, as a sort key's do: the tests do not name
    /// it, and they check at least as many functions as they fail to.
    fn is_a_minor_helper(&self, change: &Change, campaign: &Campaign) -> bool {
        let name = change.definition.rsplit(['.', ':']).next().unwrap_or_default();
        let [checked, unchecked] =
            [Standing::Checked, Standing::Unchecked].map(|it| campaign.count(it));
        !self.evidence.mutants.named_by_tests.contains(name) && checked >= unchecked.max(1)
    }

    /// The changes that may have caused a difference.
    fn suspects(&self, shown: &Shown) -> BTreeSet<usize> {
        shown.changes.iter().map(|&at| self.leader(at)).collect()
    }

    /// Whether a proven change may have caused the difference, and its call took no way through
    /// changed old code that the proving tests did not take too. One that is a concern must also be
    /// just what a proving test asks for.
    fn is_meant(&self, shown: &Shown, grounds: &[Option<Grounds>]) -> bool {
        let suspects = self.suspects(shown);
        let is_proven =
            |&at: &usize| matches!(grounds[at], Some(Grounds::Proven | Grounds::Waived));
        let is_astray = |at: &usize| {
            !is_proven(at) && self.changes[*at].edit != Edit::NewDefinition && self.is_missed(*at)
        };
        let is_asked_for = shown.concern.as_ref().is_none_or(|concern| {
            let proving = new_tests::proving(self.evidence);
            let mut ids = proving.0.iter().flatten().map(|case| case.id.raw());
            ids.any(|id| concern.tests.iter().any(|own| id.ends_with(own)))
        });
        suspects.iter().any(is_proven) && !suspects.iter().any(is_astray) && is_asked_for
    }

    /// The last resort, for a change that is neither the same nor proven.
    fn pin(&self, at: usize) -> Grounds {
        let change = &self.changes[at];
        if change.is_asset() {
            return Grounds::None(Lack::Asset);
        }
        if let Some(why) = &change.lost_safeguard {
            return Grounds::None(Lack::Doubtful(why.clone()));
        }
        if change.side == Side::Old || !matches!(change.kind, Kind::Statement | Kind::Condition) {
            return Grounds::None(Lack::NotCompared);
        }
        let Some(coverage) = &self.evidence.coverage else {
            return match self.policy.skip.contains(&Check::Coverage) {
                true => Grounds::Waived,
                false => Grounds::Needs(Run::Coverage),
            };
        };
        if !coverage.reached.has(at) {
            return Grounds::None(match &coverage.trouble {
                _ if self.compared.disputed.contains(&at) => Lack::NotCompared,
                Some(trouble) => Lack::Trouble(trouble.clone()),
                None => Lack::NeverRan,
            });
        }
        if let Some(Gap::Doubtful(why)) = self.compared.gaps.get(&at) {
            return Grounds::None(Lack::Doubtful(why.clone()));
        }
        // The tests cannot pin a branch that they never took, and that the rewrite may have lost.
        let Agreement { requests, taken, .. } = &self.compared.inside;
        if let Some(old) = self.uncompared_old_statements(change).find(|old| !taken.contains(old))
            && requests.contains_key(&at)
        {
            return Grounds::None(Lack::Untaken(old));
        }
        match change.edit {
            _ if change.is_transplanted && change.edit != Edit::Tweak => Grounds::Moved,
            Edit::NewDefinition | Edit::Rewrite => self.by_its_mutants(at),
            Edit::Addition | Edit::Removal | Edit::Tweak => Grounds::None(Lack::NotCompared),
        }
    }

    fn by_its_mutants(&self, at: usize) -> Grounds {
        let campaign = match &self.evidence.mutants.pinning {
            _ if self.policy.skip.contains(&Check::Mutants) => return Grounds::Waived,
            None => return Grounds::Needs(Run::Pinning),
            Some(campaign) => campaign,
        };
        let hunk = &self.hunks[&self.changes[at].hunk];
        let has_checked_neighbour =
            || hunk.iter().any(|&other| campaign.standing(other) == Standing::Checked);
        match (campaign.standing(at), &campaign.trouble) {
            (Standing::Checked, _) => Grounds::Pinned,
            (Standing::Unchecked, _) => Grounds::None(Lack::Survives),
            (_, Some(trouble)) => Grounds::None(Lack::Trouble(trouble.clone())),
            (Standing::Unfinished, _) => Grounds::None(Lack::Limit(campaign.limit())),
            // The head of a loop has no mutant, but the statements in it do.
            (Standing::Untried, _) if has_checked_neighbour() => Grounds::Pinned,
            (Standing::Untried, _) => Grounds::None(Lack::NoMutant),
        }
    }
}
