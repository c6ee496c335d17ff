//! Finds the instructions that compute a value in a bank, with each way of writing their operands.

use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::goal::{Goal, Hint, RegisterConstraint};
use super::index::{By, Index, Pattern};
use super::matcher::{self, Matches, OperandBinding, OperandBindings};
use super::operands::{OperandPool, OperandPrice, PooledOperand, PooledOperands, is_fixed};
use super::searchers::{SEARCHERS, SearcherState};
use super::subjects::{Subject, Subjects};
use crate::ir::{Op, Type};
use crate::machine::table::{
    Bank, BankId, Cost, Entry, Holds, Instruction, Operand, Source, Table, Weights,
};
use crate::optimize::egraph::{FrozenNode, Snapshot};

/// A little is added for a register that is tied or fixed, since it may turn out to need a copy.
const CONSTRAINED: u32 = 2;

pub struct Candidate {
    pub instruction: Instruction<Goal>,
    pub result: usize,
    pub cost: u32,
    /// Whether it only copies the value within its bank.
    pub is_move: bool,
    pub needs: SmallVec<[Goal; 4]>,
}

impl Candidate {
    /// The register that it overwrites.
    pub fn updated(&self, entry: &Entry) -> Option<Goal> {
        match self.instruction.operands[entry.results[0].tied?] {
            Operand::Register(goal) => Some(goal),
            _ => None,
        }
    }
}

/// A [`Candidate`] that may yet be dominated, or break a limit.
struct Contender {
    entry: usize,
    operands: PooledOperands,
    result: usize,
    cost: u32,
    is_move: bool,
    needs: SmallVec<[Goal; 4]>,
}

pub struct Finder<'a> {
    context: SelectionContext<'a>,
    pub subjects: Subjects<'a>,
    candidates: FxHashMap<(Subject, BankId), Rc<[Candidate]>>,
    pool: OperandPool<'a>,
    searchers: SearcherState,
    proposals: Vec<u32>,
    /// Empty between calls. It is kept for its allocation.
    found: Vec<Contender>,
    /// The address of each subject that can be loaded.
    pub addresses: FxHashMap<(Subject, BankId), Subject>,
}

impl<'a> Finder<'a> {
    /// `idle_banks` is that of [`OperandPool`].
    pub fn new(context: SelectionContext<'a>, snapshot: &'a Snapshot, idle_banks: u64) -> Self {
        let (searchers, found, addresses) = Default::default();
        let room = GOALS_PER_CLASS * snapshot.classes.len();
        let candidates = FxHashMap::with_capacity_and_hasher(room, FxBuildHasher);
        let pool = OperandPool::new(context.table, context.index, idle_banks);
        let (subjects, proposals) = (Subjects::new(snapshot), vec![0; SEARCHERS.len()]);
        Finder { context, subjects, candidates, pool, searchers, proposals, found, addresses }
    }

    pub fn finish(self) -> (Subjects<'a>, Vec<u32>) {
        (self.subjects, self.proposals)
    }

    pub fn weight(&self, cost: Cost) -> u32 {
        self.context.weights.of(cost)
    }

    /// The instructions that put `subject` in `bank`, without those that another makes pointless.
    pub fn candidates(&mut self, subject: Subject, bank: BankId) -> Rc<[Candidate]> {
        if let Some(found) = self.candidates.get(&(subject, bank)) {
            return Rc::clone(found);
        }
        let SelectionContext { table, index, .. } = self.context;
        let (ty, outline) = (self.subjects.ty(subject), self.subjects.outline(subject));
        let shapes = [table.bank(bank).container(ty), self.wider_shape(subject, bank)];
        let mut found = std::mem::take(&mut self.found);
        let patterns = |shape| index.patterns(bank, shape, outline);
        if self.subjects.constant(subject).is_none() {
            for shape in shapes.into_iter().flatten() {
                let useful = patterns(shape)
                    .into_iter()
                    .filter(|it| !it.is_by_product || outline.is_compared);
                self.try_patterns(useful, subject, bank, None, &mut found);
            }
        } else if let Some(shape) = shapes[0] {
            self.try_constant(subject, bank, &patterns(shape), &mut found);
        }
        for hint in self.context.hints {
            let place = table.entries[hint.instruction.entry].results[hint.result].place;
            if self.subjects.of_id(hint.class) == Some(subject) && place.bank == bank {
                let Instruction { entry, operands } = hint.on_goals(table, &self.subjects);
                let operands = self.pool.adopt(&table.entries[entry].shape, &operands);
                found.extend(self.contender((entry, operands), hint.result, subject, bank));
            }
        }
        let kept = self.undominated(&found);
        found.clear();
        self.found = found;
        self.candidates.insert((subject, bank), Rc::clone(&kept));
        kept
    }

    /// Instructions that read a register are tried last, since each brings in more constants, and
    /// most constants need none.
    fn try_constant(
        &mut self,
        subject: Subject,
        bank: BankId,
        patterns: &[&Pattern],
        found: &mut Vec<Contender>,
    ) {
        let SelectionContext { table, weights, .. } = self.context;
        let patterns = || patterns.iter().copied().filter(|each| !each.is_by_product);
        self.try_patterns(patterns().filter(|it| !it.reads.is_any), subject, bank, None, found);
        let is_data = matches!(table.bank(bank).holds, Holds::Data { .. });
        let alone = found.iter().filter(|each| {
            is_data && self.stands_alone(each) && !table.entries[each.entry].keeps_upper_bits
        });
        let most = if self.subjects.is_last_resort(subject) { 0 } else { u32::MAX };
        let least = alone.map(|each| each.cost).fold(most, u32::min);
        let derived = patterns().filter(|each| {
            each.reads.is_any && weights.of(table.entries[each.entry].shape.cost) < least
        });
        self.try_patterns(derived, subject, bank, None, found);
        // Where recipes say how one constant is built from another, nothing else makes up a new one
        // of the same kind. A complement of each would double their number.
        if patterns().any(|it| it.reads.is_any && matches!(it.by, By::Recipes)) {
            let is_made_up = |need: &Goal| {
                need.bank == bank
                    && need.subject != subject
                    && self.subjects.ty(need.subject) == self.subjects.ty(subject)
                    && !self.subjects.is_native(need.subject)
            };
            found.retain(|it| {
                !table.entries[it.entry].recipes.is_empty() || !it.needs.iter().any(is_made_up)
            });
        }
    }

    /// The instructions that store `subject` at `address`, or else that branch on it.
    pub fn pinned(
        &mut self,
        subject: Subject,
        bank: BankId,
        address: Option<Subject>,
    ) -> Rc<[Candidate]> {
        let (ty, outline) = (self.subjects.ty(subject), self.subjects.outline(subject));
        let (patterns, mut found) = (self.context.index.patterns(bank, ty, outline), Vec::new());
        self.try_patterns(patterns.into_iter(), subject, bank, address, &mut found);
        self.undominated(&found)
    }

    /// The candidates that keep to the limits and that no cheaper one dominates, cheapest first.
    /// Most are dominated, so the limits are looked at last, and only indexes are sorted.
    fn undominated(&self, found: &[Contender]) -> Rc<[Candidate]> {
        let mut order: SmallVec<[(u32, u32, u32); 32]> =
            found.iter().zip(0..).map(|(it, at)| (it.cost, it.needs.len() as u32, at)).collect();
        order.sort_unstable();
        let mut kept = SmallVec::<[(&Contender, _); 8]>::new();
        for next in order.into_iter().map(|(.., at)| &found[at as usize]) {
            if !kept.iter().any(|(kept, _)| self.dominates(kept, next)) {
                let instruction = self.pool.instruction(next.entry, &next.operands);
                if self.context.table.permits(&instruction) {
                    kept.push((next, instruction));
                }
            }
        }
        let candidate = |(&Contender { result, cost, is_move, ref needs, .. }, instruction)| {
            Candidate { instruction, result, cost, is_move, needs: SmallVec::from_slice(needs) }
        };
        kept.into_iter().map(candidate).collect()
    }

    /// Whether it can be written, and reads no register.
    fn stands_alone(&self, it: &Contender) -> bool {
        it.needs.is_empty()
            && self.context.table.permits(&self.pool.instruction(it.entry, &it.operands))
    }

    fn try_patterns<'p>(
        &mut self,
        patterns: impl Iterator<Item = &'p Pattern>,
        subject: Subject,
        bank: BankId,
        stored_at: Option<Subject>,
        found: &mut Vec<Contender>,
    ) {
        let table = self.context.table;
        let (mut matches, mut matched) = (Matches::new(), None);
        for pattern in patterns {
            let is_pointless = matches!(pattern.by, By::Recipes)
                && found.iter().any(|each| self.stands_alone(each));
            if is_pointless || pattern.reads.has_any(self.pool.idle_banks) {
                continue;
            }
            let entry = &table.entries[pattern.entry];
            if matched.replace(pattern.likeness) != Some(pattern.likeness) {
                matches.clear();
                self.bind(pattern, entry, subject, &mut matches);
                if let Some(index) = entry.address_operand() {
                    matches.retain(|bindings| {
                        let address = stored_at.or_else(|| self.loaded_from(entry, bindings));
                        address.map(|it| bindings[index] = OperandBinding::Subject(it)).is_some()
                    });
                }
            }
            for bindings in &matches {
                let all = self.pool.combinations(&mut self.subjects, &entry.shape, bindings);
                let Some(all) = all else { continue };
                found.extend(all.iter().filter_map(|operands| {
                    self.contender((pattern.entry, operands), pattern.result, subject, bank)
                }));
            }
        }
    }

    /// The address of what a load's operand in memory is bound to.
    fn loaded_from(&self, entry: &Entry, bindings: &[OperandBinding]) -> Option<Subject> {
        entry.shape.parameters.iter().zip(bindings).find_map(|each| {
            match (&each.0.source, each.1) {
                (Source::Register(place), &OperandBinding::Subject(subject)) => {
                    self.addresses.get(&(subject, place.bank)).copied()
                }
                _ => None,
            }
        })
    }

    /// The shape of a whole register, where an operand is the low part of a computed value that
    /// fills one. An instruction of that width may fold the computation.
    fn wider_shape(&self, subject: Subject, bank: BankId) -> Option<Type> {
        let (bank, snapshot) = (self.context.table.bank(bank), self.subjects.snapshot);
        let held = bank.container(self.subjects.ty(subject)).filter(|ty| !ty.is_vector())?;
        let operands =
            snapshot.members(self.subjects.class(subject)?).iter().flat_map(FrozenNode::operands);
        let sources = operands
            .flat_map(|each| snapshot.with_op(each, Op::Trunc))
            .map(|each| &snapshot[each.operand(0)]);
        let shifts = Op::LShr.bit() | Op::AShr.bit();
        let mut types =
            sources.filter(|source| source.ops & shifts != 0).map(|source| source.known.ty);
        types.find(|&ty| {
            ty.bits() > held.bits() && bank.container(ty) == Some(ty) && bank.units(ty) == 1
        })
    }

    /// Whether `other` can be dropped for `cheaper`. One with a second result may pay for itself.
    fn dominates(&self, cheaper: &Contender, other: &Contender) -> bool {
        if cheaper.is_move || !cheaper.needs.iter().all(|need| other.needs.contains(need)) {
            return false;
        }
        let table = self.context.table;
        let [a, b] = [cheaper, other].map(|each| &table.entries[each.entry]);
        let (first, second) = (&a.results[cheaper.result], &b.results[other.result]);
        let is_flags = table.bank(second.place.bank).holds == Holds::Flags;
        let has_one_use = b.results.iter().filter(|each| !each.meanings.is_empty()).count() == 1;
        let tied =
            |of: &Contender, at: Option<usize>| -> Option<PooledOperand> { Some(of.operands[at?]) };
        let clears = |entry: &Entry| !entry.keeps_upper_bits;
        let serves_same_needs = (first.ty, clears(a)) == (second.ty, clears(b))
            || !table.bank(first.place.bank).clears_upper_bits;
        has_one_use
            && serves_same_needs
            && (first.tied.is_none() || tied(cheaper, first.tied) == tied(other, second.tied))
            && (!is_flags || first.place == second.place)
    }

    fn bind(&mut self, pattern: &Pattern, entry: &Entry, subject: Subject, matches: &mut Matches) {
        let (table, result) = (self.context.table, &entry.results[pattern.result]);
        match pattern.by {
            _ if self.subjects.ty(subject).bits() > result.ty.bits() => {}
            By::Meaning(index) => {
                let (meaning, given) = (&result.meanings[index], entry.address_operand());
                matcher::find(
                    table,
                    &mut self.subjects,
                    &entry.shape,
                    meaning,
                    subject,
                    given,
                    matches,
                );
            }
            By::TruthTable => {
                matches.extend(self.subjects.with_op(subject, Op::Bitop3).map(|member| {
                    let operands = member.operands().map(|each| self.subjects.of(each));
                    let table = OperandBinding::Immediate(member.table.0.into());
                    operands.map(OperandBinding::Subject).chain([table]).collect()
                }));
            }
            By::Searcher(index) => {
                let proposed =
                    (SEARCHERS[index].propose)(&mut self.searchers, &mut self.subjects, subject);
                self.proposals[index] += proposed.len() as u32;
                matches.extend(proposed);
            }
            By::Recipes if self.subjects.ty(subject) == result.ty => {
                matches.extend(self.follow_recipes(entry, subject));
            }
            By::Recipes => {}
        }
    }

    /// The operands that the entry's recipes give for a constant. A recipe is not trusted: its
    /// operands count only if the meaning evaluates to the constant.
    fn follow_recipes(&mut self, entry: &Entry, subject: Subject) -> Vec<OperandBindings> {
        let wanted = self.subjects.constant(subject);
        let follow = |recipe: &crate::machine::table::Recipe| {
            recipe.guards.iter().all(|guard| guard.evaluate(|_| wanted) == Some(1)).then_some(())?;
            let values = recipe.operands.iter().map(|each| each.evaluate(|_| wanted));
            let values = values.collect::<Option<SmallVec<[u128; 4]>>>()?;
            let value = |index: usize| Some(values[index]);
            let is_right = entry.shape.admits(value)
                && entry.results[0].meanings.first()?.evaluate(value) == wanted;
            let bindings =
                entry.shape.parameters.iter().zip(&values).map(|(each, &bits)| match each.source {
                    Source::Immediate(_) => OperandBinding::Immediate(bits as u64),
                    _ => OperandBinding::Subject(self.subjects.intern(each.ty, bits)),
                });
            is_right.then(|| bindings.collect())
        };
        entry.recipes.iter().filter_map(follow).collect()
    }

    fn contender(
        &self,
        (number, operands): (usize, PooledOperands),
        result: usize,
        subject: Subject,
        bank: BankId,
    ) -> Option<Contender> {
        let table = self.context.table;
        let entry = &table.entries[number];
        let OperandPrice { mut cost, needs, is_fixed: reads_fixed, .. } =
            self.pool.price(&entry.shape, &operands);
        let is_pinned = reads_fixed || entry.results.iter().any(|it| is_fixed(table, it.place));
        let may_wait = |bank: &&Bank| {
            let mut hazards = table.hazards.iter().filter(|each| each.file == bank.file);
            bank.surcharge > 0 && hazards.any(|each| each.user & entry.shape.traits != 0)
        };
        let banks = needs.iter().map(|goal| table.bank(goal.bank));
        let mut extra: u32 = banks.filter(may_wait).map(|bank| bank.surcharge).sum();
        // A fixed register makes an encoding short. The free form is shortened after allocation
        // whenever it can be, so the fixed one must not win by its size alone.
        cost.bytes += if is_pinned { 4 } else { 0 };
        extra += if is_pinned || entry.results[0].tied.is_some() { CONSTRAINED } else { 0 };
        let is_move = needs.contains(&Goal { subject, bank, need: RegisterConstraint::Any });
        let is_whole = entry.results[result].ty.size() == self.subjects.ty(subject).size();
        let is_useful =
            !is_move || table.bank(bank).clears_upper_bits && needs.len() == 1 && is_whole;
        let cost = self.weight(cost) + extra;
        is_useful.then_some(Contender { entry: number, operands, result, cost, is_move, needs })
    }
}

/// What selection needs beside an e-graph.
#[derive(Clone, Copy)]
pub struct SelectionContext<'a> {
    pub table: &'a Table,
    pub index: &'a Index,
    pub weights: Weights,
    pub hints: &'a [Hint],
}

/// About how many goals a class brings, each with two actions. It only saves tables from growing.
pub const GOALS_PER_CLASS: usize = 2;
