//! Finds the instructions that compute a value in a bank, with each way of writing their operands.

use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::goal::{Goal, Hint, RegisterConstraint};
use super::index::{By, Index, Pattern};
use super::matcher::{self, Matches, OperandBinding, OperandBindings};
use super::searchers::{SEARCHERS, SearcherState};
use super::subjects::{Subject, Subjects};
use crate::ir::{Op, Type};
use crate::machine::table::{
    BankId, Cost, Entry, Form, Holds, Instruction, Operand, Place, Source, Table, Traits, Weights,
};
use crate::optimize::egraph::{FrozenNode, Snapshot};

/// How many combinations of operand forms are tried for one match.
const MAX_COMBINATIONS: usize = 48;
/// A little is added for a register that is tied or fixed, since it may turn out to need a copy.
const CONSTRAINED: u32 = 2;

#[derive(Clone)]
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

    /// Whether it can be written, and reads no register.
    fn stands_alone(&self, table: &Table) -> bool {
        self.needs.is_empty() && table.permits(&self.instruction)
    }
}

/// All that matters to the cost of an operand, and to the limits that it counts against.
#[derive(Default, PartialEq)]
struct OperandPrice {
    cost: Cost,
    traits: Traits,
    needs: SmallVec<[Goal; 2]>,
}

type Operands = SmallVec<[Operand<Goal>; 3]>;

pub struct Finder<'a> {
    context: SelectionContext<'a>,
    pub subjects: Subjects<'a>,
    candidates: FxHashMap<(Subject, BankId), Rc<[Candidate]>>,
    forms: FxHashMap<(usize, Subject), Rc<[Operand<Goal>]>>,
    searchers: SearcherState,
    proposals: Vec<u32>,
    /// Empty between calls. It is kept for its allocation.
    found: Vec<Candidate>,
    /// A bit for each bank that has nothing to offer here, so that no value need be tried in it.
    pub idle_banks: u64,
    /// The address of each subject that can be loaded.
    pub addresses: FxHashMap<(Subject, BankId), Subject>,
}

impl<'a> Finder<'a> {
    pub fn new(context: SelectionContext<'a>, snapshot: &'a Snapshot) -> Self {
        let (searchers, found, idle_banks, addresses) = Default::default();
        let room = GOALS_PER_CLASS * snapshot.classes.len();
        let candidates = FxHashMap::with_capacity_and_hasher(room, FxBuildHasher);
        let forms = FxHashMap::with_capacity_and_hasher(room, FxBuildHasher);
        let (subjects, proposals) = (Subjects::new(snapshot), vec![0; SEARCHERS.len()]);
        Finder {
            context,
            subjects,
            candidates,
            forms,
            searchers,
            proposals,
            found,
            idle_banks,
            addresses,
        }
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
            // Instructions that read a register are tried last, since each brings in more
            // constants, and most constants need none.
            let patterns = patterns(shape);
            let patterns = || patterns.iter().copied().filter(|each| !each.is_by_product);
            self.try_patterns(
                patterns().filter(|it| !it.reads.is_any),
                subject,
                bank,
                None,
                &mut found,
            );
            let is_data = matches!(table.bank(bank).holds, Holds::Data { .. });
            let alone = found.iter().filter(|each| {
                is_data
                    && each.stands_alone(table)
                    && !table.entries[each.instruction.entry].keeps_upper_bits
            });
            let most = if self.subjects.is_last_resort(subject) { 0 } else { u32::MAX };
            let least = alone.map(|each| each.cost).fold(most, u32::min);
            let weights = self.context.weights;
            let derived = patterns().filter(|each| {
                each.reads.is_any && weights.of(table.entries[each.entry].shape.cost) < least
            });
            self.try_patterns(derived, subject, bank, None, &mut found);
        }
        for hint in self.context.hints {
            let place = table.entries[hint.instruction.entry].results[hint.result].place;
            if self.subjects.of_id(hint.class) == Some(subject) && place.bank == bank {
                let instruction = hint.on_goals(table, &self.subjects);
                found.extend(self.candidate(instruction, hint.result, subject, bank));
            }
        }
        let kept = self.undominated(&found);
        found.clear();
        self.found = found;
        self.candidates.insert((subject, bank), Rc::clone(&kept));
        kept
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
    fn undominated(&self, found: &[Candidate]) -> Rc<[Candidate]> {
        let mut order: SmallVec<[(u32, usize, usize); 32]> =
            found.iter().enumerate().map(|(at, it)| (it.cost, it.needs.len(), at)).collect();
        order.sort_unstable();
        let mut kept = SmallVec::<[&Candidate; 16]>::new();
        for next in order.into_iter().map(|(.., at)| &found[at]) {
            if !kept.iter().any(|kept| self.dominates(kept, next))
                && self.context.table.permits(&next.instruction)
            {
                kept.push(next);
            }
        }
        kept.into_iter().cloned().collect()
    }

    fn try_patterns<'p>(
        &mut self,
        patterns: impl Iterator<Item = &'p Pattern>,
        subject: Subject,
        bank: BankId,
        stored_at: Option<Subject>,
        found: &mut Vec<Candidate>,
    ) {
        let table = self.context.table;
        let (mut matches, mut matched) = (Matches::new(), None);
        for pattern in patterns {
            let is_pointless = matches!(pattern.by, By::Recipes)
                && found.iter().any(|each| each.stands_alone(table));
            if is_pointless || pattern.reads.has_any(self.idle_banks) {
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
                for operands in self.operands(&entry.shape, bindings) {
                    let instruction = Instruction { entry: pattern.entry, operands };
                    found.extend(self.candidate(instruction, pattern.result, subject, bank));
                }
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
    fn dominates(&self, cheaper: &Candidate, other: &Candidate) -> bool {
        let table = self.context.table;
        let [a, b] = [cheaper, other].map(|each| &table.entries[each.instruction.entry]);
        let (first, second) = (&a.results[cheaper.result], &b.results[other.result]);
        let is_flags = table.bank(second.place.bank).holds == Holds::Flags;
        let has_one_use = b.results.iter().filter(|each| !each.meanings.is_empty()).count() == 1;
        let tied = |of: &Candidate, at: Option<usize>| Some(of.instruction.operands[at?].clone());
        let clears = |entry: &Entry| !entry.keeps_upper_bits;
        let serves_same_needs = (first.ty, clears(a)) == (second.ty, clears(b))
            || !table.bank(first.place.bank).clears_upper_bits;
        has_one_use
            && serves_same_needs
            && !cheaper.is_move
            && (first.tied.is_none() || tied(cheaper, first.tied) == tied(other, second.tied))
            && (!is_flags || first.place == second.place)
            && cheaper.needs.iter().all(|need| other.needs.contains(need))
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

    /// Every combination of the ways to write each operand.
    fn operands(&mut self, form: &Form, bindings: &[OperandBinding]) -> SmallVec<[Operands; 2]> {
        let mut combinations: SmallVec<[Operands; 2]> = smallvec::smallvec![Operands::new()];
        for (index, (parameter, &binding)) in form.parameters.iter().zip(bindings).enumerate() {
            let only = match (binding, &parameter.source) {
                (OperandBinding::Immediate(bits), _) => Operand::Immediate(bits),
                (OperandBinding::Subject(subject), Source::Register(place)) => {
                    let bank = self.context.table.bank(place.bank);
                    let fits =
                        matcher::fits(self.context.table, form, index, self.subjects.ty(subject));
                    if !fits
                        || self.idle_banks >> place.bank.0 & 1 == 1
                        || bank.is_uniform && !self.subjects.is_uniform(subject)
                    {
                        return SmallVec::new();
                    }
                    let condition = place.pinned.filter(|_| bank.holds == Holds::Flags);
                    let need = condition.map_or(RegisterConstraint::Any, RegisterConstraint::At);
                    Operand::Register(Goal { subject, bank: place.bank, need })
                }
                (OperandBinding::Subject(subject), Source::Mode(mode)) => {
                    let forms = self.forms(*mode, subject);
                    if let [only] = &forms[..] {
                        combinations.iter_mut().for_each(|operands| operands.push(only.clone()));
                        continue;
                    }
                    let extended = combinations.iter().flat_map(|earlier| {
                        forms.iter().map(|form| earlier.iter().chain([form]).cloned().collect())
                    });
                    combinations = extended.take(MAX_COMBINATIONS).collect();
                    continue;
                }
                (OperandBinding::Half(subject, half), Source::Register(Place { bank, .. })) => {
                    let is_uniform = self.context.table.bank(*bank).is_uniform;
                    if is_uniform && !self.subjects.is_uniform(subject) {
                        return SmallVec::new();
                    }
                    Operand::Register(Goal {
                        subject,
                        bank: *bank,
                        need: RegisterConstraint::Half(half),
                    })
                }
                (OperandBinding::Subject(_) | OperandBinding::Half(..), _) => {
                    return SmallVec::new();
                }
            };
            combinations.iter_mut().for_each(|operands| operands.push(only.clone()));
        }
        combinations
    }

    /// The ways to write `subject` as an operand of a mode: the first at each price, or only
    /// the first that is free.
    fn forms(&mut self, mode: usize, subject: Subject) -> Rc<[Operand<Goal>]> {
        if let Some(found) = self.forms.get(&(mode, subject)) {
            return Rc::clone(found);
        }
        let found = self.find_forms(mode, subject);
        self.forms.insert((mode, subject), Rc::clone(&found));
        found
    }

    fn find_forms(&mut self, mode: usize, subject: Subject) -> Rc<[Operand<Goal>]> {
        let table = self.context.table;
        let (mut found, mut prices) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        let mut matches = Matches::new();
        let outline = self.subjects.outline(subject);
        for &(index, meaning, filter) in self.context.index.forms(mode) {
            if filter.admits(&outline) {
                let (form, meanings) = &table.modes[mode].forms[index];
                let meaning = &meanings[meaning];
                matches.clear();
                matcher::find(
                    table,
                    &mut self.subjects,
                    form,
                    meaning,
                    subject,
                    None,
                    &mut matches,
                );
                for bindings in &matches {
                    for operands in self.operands(form, bindings) {
                        let operand = Operand::Form(index, operands.into_iter().collect());
                        let price = self.price(mode, &operand);
                        if price == OperandPrice::default() {
                            return Rc::new([operand]);
                        }
                        if !prices.contains(&price) {
                            prices.push(price);
                            found.push(operand);
                        }
                    }
                }
            }
        }
        found.into_iter().collect()
    }

    fn price(&self, mode: usize, operand: &Operand<Goal>) -> OperandPrice {
        let Operand::Form(index, operands) = operand else { return OperandPrice::default() };
        let form = &self.context.table.modes[mode].forms[*index].0;
        let mut price =
            OperandPrice { cost: form.cost, traits: form.traits, needs: SmallVec::new() };
        for (parameter, operand) in form.parameters.iter().zip(operands.iter()) {
            if let Source::Mode(inner) = parameter.source {
                let OperandPrice { cost, traits, needs } = self.price(inner, operand);
                (price.cost, price.traits) = (price.cost + cost, price.traits | traits);
                price.needs.extend(needs);
            } else if let Operand::Register(goal) = operand {
                price.needs.push(*goal);
            }
        }
        price
    }

    fn candidate(
        &self,
        instruction: Instruction<Goal>,
        result: usize,
        subject: Subject,
        bank: BankId,
    ) -> Option<Candidate> {
        let table = self.context.table;
        let entry = &table.entries[instruction.entry];
        let is_fixed =
            |place: Place| place.pinned.is_some() && table.bank(place.bank).is_allocated();
        let mut is_pinned = entry.results.iter().any(|each| is_fixed(each.place));
        let (mut needs, mut extra) = (SmallVec::<[Goal; 4]>::new(), 0);
        let (mut cost, _) = table.walk(&instruction, |leaf| {
            if let (Operand::Register(goal), Source::Register(place)) =
                (leaf.operand, &leaf.parameter.source)
            {
                is_pinned |= is_fixed(*place);
                if !needs.contains(goal) {
                    needs.push(*goal);
                    let bank = table.bank(goal.bank);
                    let mut hazards = table.hazards.iter().filter(|each| each.file == bank.file);
                    let may_wait = hazards.any(|each| each.user & entry.shape.traits != 0);
                    extra += if may_wait { bank.surcharge } else { 0 };
                }
            }
        });
        // A fixed register makes an encoding short. The free form is shortened after allocation
        // whenever it can be, so the fixed one must not win by its size alone.
        cost.bytes += if is_pinned { 4 } else { 0 };
        extra += if is_pinned || entry.results[0].tied.is_some() { CONSTRAINED } else { 0 };
        let is_move = needs.contains(&Goal { subject, bank, need: RegisterConstraint::Any });
        let is_whole = entry.results[result].ty.size() == self.subjects.ty(subject).size();
        let is_useful =
            !is_move || table.bank(bank).clears_upper_bits && needs.len() == 1 && is_whole;
        let cost = self.weight(cost) + extra;
        is_useful.then_some(Candidate { instruction, result, cost, is_move, needs })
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
