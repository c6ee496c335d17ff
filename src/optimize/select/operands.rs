//! The ways to write a subject as an operand, each with its price.
//!
//! Most combinations of them are dominated. So they are priced as plain numbers, and become an
//! [`Instruction`] only if they are kept.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::goal::{Goal, RegisterConstraint};
use super::index::Index;
use super::matcher::{self, Matches, OperandBinding};
use super::subjects::{Subject, Subjects};
use crate::machine::table::{
    Cost, Form, Holds, Instruction, Operand, Place, Source, Table, Traits,
};

/// How many combinations of operand forms are tried for one match.
const MAX_COMBINATIONS: usize = 48;

/// An [`Operand`] whose form, if it has one, is in an [`OperandPool`].
#[derive(Clone, Copy, PartialEq)]
pub enum PooledOperand {
    Register(Goal),
    Immediate(u64),
    Form(usize),
}

pub type PooledOperands = SmallVec<[PooledOperand; 4]>;

/// All that matters to the cost of a form with its operands, and to the limits that it counts against.
#[derive(Default, PartialEq)]
pub struct OperandPrice {
    pub cost: Cost,
    traits: Traits,
    /// Each goal once.
    pub needs: SmallVec<[Goal; 4]>,
    /// Whether it reads a fixed register that the allocator could give to another value.
    pub is_fixed: bool,
}

struct PooledForm {
    /// Among the forms of its mode.
    index: usize,
    operands: PooledOperands,
    price: OperandPrice,
    built: OnceCell<Operand<Goal>>,
}

pub struct OperandPool<'a> {
    table: &'a Table,
    index: &'a Index,
    forms: Vec<PooledForm>,
    /// The forms of each subject in each mode.
    ranges: FxHashMap<(usize, Subject), Range<usize>>,
    /// A bit for each bank that has nothing to offer here, so that no value need be tried in it.
    pub idle_banks: u64,
}

/// For each operand of a match, its first way and how many there are.
pub struct Combinations(SmallVec<[(PooledOperand, usize); 4]>);

impl Combinations {
    /// The last operand varies fastest.
    pub fn iter(&self) -> impl Iterator<Item = PooledOperands> {
        let count: usize = self.0.iter().map(|it| it.1).product();
        (0..count.min(MAX_COMBINATIONS)).map(|mut number| {
            let mut operands: PooledOperands = self.0.iter().map(|it| it.0).collect();
            for (operand, &(_, count)) in operands.iter_mut().zip(&self.0).rev() {
                if let (PooledOperand::Form(first), 2..) = (operand, count) {
                    (*first, number) = (*first + number % count, number / count);
                }
            }
            operands
        })
    }
}

impl<'a> OperandPool<'a> {
    pub fn new(table: &'a Table, index: &'a Index, idle_banks: u64) -> Self {
        OperandPool { table, index, forms: Vec::new(), ranges: FxHashMap::default(), idle_banks }
    }

    /// The ways to write the operands of a match, unless one of them has none.
    pub fn combinations(
        &mut self,
        subjects: &mut Subjects,
        form: &Form,
        bindings: &[OperandBinding],
    ) -> Option<Combinations> {
        let mut all = Combinations(SmallVec::new());
        for (index, (parameter, &binding)) in form.parameters.iter().zip(bindings).enumerate() {
            let (subject, place, need) = match (binding, &parameter.source) {
                (OperandBinding::Immediate(bits), _) => {
                    all.0.push((PooledOperand::Immediate(bits), 1));
                    continue;
                }
                (OperandBinding::Subject(subject), &Source::Mode(mode)) => {
                    let forms =
                        Some(self.forms(subjects, mode, subject)).filter(|it| !it.is_empty())?;
                    all.0.push((PooledOperand::Form(forms.start), forms.len()));
                    continue;
                }
                (OperandBinding::Subject(subject), Source::Register(place)) => {
                    let fits = self.idle_banks >> place.bank.0 & 1 == 0
                        && matcher::fits(self.table, form, index, subjects.ty(subject));
                    fits.then_some(())?;
                    let is_flags = self.table.bank(place.bank).holds == Holds::Flags;
                    let condition = place.pinned.filter(|_| is_flags);
                    (
                        subject,
                        place,
                        condition.map_or(RegisterConstraint::Any, RegisterConstraint::At),
                    )
                }
                (OperandBinding::Half(subject, half), Source::Register(place)) => {
                    (subject, place, RegisterConstraint::Half(half))
                }
                _ => return None,
            };
            (!self.table.bank(place.bank).is_uniform || subjects.is_uniform(subject))
                .then_some(())?;
            all.0.push((PooledOperand::Register(Goal { subject, bank: place.bank, need }), 1));
        }
        Some(all)
    }

    pub fn price(&self, form: &Form, operands: &[PooledOperand]) -> OperandPrice {
        let mut price =
            OperandPrice { cost: form.cost, traits: form.traits, ..OperandPrice::default() };
        for (parameter, operand) in form.parameters.iter().zip(operands) {
            let needs = match (operand, &parameter.source) {
                (&PooledOperand::Form(at), _) => {
                    let more = &self.forms[at].price;
                    (price.cost, price.traits) =
                        (price.cost + more.cost, price.traits | more.traits);
                    price.is_fixed |= more.is_fixed;
                    &more.needs[..]
                }
                (PooledOperand::Register(goal), &Source::Register(place)) => {
                    price.is_fixed |= is_fixed(self.table, place);
                    std::slice::from_ref(goal)
                }
                _ => &[],
            };
            for goal in needs {
                if !price.needs.contains(goal) {
                    price.needs.push(*goal);
                }
            }
        }
        price
    }

    pub fn instruction(&self, entry: usize, operands: &[PooledOperand]) -> Instruction<Goal> {
        Instruction { entry, operands: operands.iter().map(|&it| self.operand(it)).collect() }
    }

    /// Takes in operands of `form` that were found in some other way.
    pub fn adopt(&mut self, form: &Form, operands: &[Operand<Goal>]) -> PooledOperands {
        let adopt = |(parameter, operand): (_, &Operand<Goal>)| match *operand {
            Operand::Register(goal) => PooledOperand::Register(goal),
            Operand::Immediate(bits) => PooledOperand::Immediate(bits),
            Operand::Form(index, ref inner) => {
                let form = &self.table.form(parameter, index).0;
                let operands = self.adopt(form, inner);
                let (price, built) = (self.price(form, &operands), OnceCell::new());
                self.forms.push(PooledForm { index, operands, price, built });
                PooledOperand::Form(self.forms.len() - 1)
            }
        };
        form.parameters.iter().zip(operands).map(adopt).collect()
    }

    fn operand(&self, operand: PooledOperand) -> Operand<Goal> {
        match operand {
            PooledOperand::Register(goal) => Operand::Register(goal),
            PooledOperand::Immediate(bits) => Operand::Immediate(bits),
            PooledOperand::Form(at) => {
                let PooledForm { index, operands, built, .. } = &self.forms[at];
                let inner = || operands.iter().map(|&it| self.operand(it)).collect();
                built.get_or_init(|| Operand::Form(*index, inner())).clone()
            }
        }
    }

    /// The ways to write `subject` as an operand of a mode: the first at each price, or only
    /// the first that is free.
    fn forms(&mut self, subjects: &mut Subjects, mode: usize, subject: Subject) -> Range<usize> {
        if let Some(range) = self.ranges.get(&(mode, subject)) {
            return range.clone();
        }
        let (table, outline) = (self.table, subjects.outline(subject));
        let (mut found, mut matches) = (SmallVec::<[PooledForm; 3]>::new(), Matches::new());
        'search: for &(index, meaning, ref filter) in self.index.forms(mode) {
            if !filter.admits(&outline) {
                continue;
            }
            let (form, meanings) = &table.modes[mode].forms[index];
            matches.clear();
            matcher::find(table, subjects, form, &meanings[meaning], subject, None, &mut matches);
            for bindings in &matches {
                let Some(all) = self.combinations(subjects, form, bindings) else { continue };
                for operands in all.iter() {
                    let price = self.price(form, &operands);
                    let is_free = price == OperandPrice::default();
                    if is_free {
                        found.clear();
                    }
                    if found.iter().all(|it| it.price != price) {
                        found.push(PooledForm { index, operands, price, built: OnceCell::new() });
                    }
                    if is_free {
                        break 'search;
                    }
                }
            }
        }
        let range = self.forms.len()..self.forms.len() + found.len();
        self.forms.extend(found);
        self.ranges.insert((mode, subject), range.clone());
        range
    }
}

/// Whether it is one register that the allocator could also give to another value.
pub fn is_fixed(table: &Table, place: Place) -> bool {
    place.pinned.is_some() && table.bank(place.bank).is_allocated()
}
