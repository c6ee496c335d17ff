//! The question and the answer of a search: a cut, and a sequence of instructions that computes it.

use serde::{Deserialize, Serialize};

use super::compiled::{CompiledOperation, CompiledTable, Home, Means};
use super::operand::{RegisterSource, Term, low_bits};
use super::premises::Premises;
use super::row::repeated;
use super::terms::show;
use crate::ir::{Dag, Facts, Op, Type, Value};
use crate::machine::asm;
use crate::machine::table::{self, Form, Instruction, Operand, Place, Table};

/// A value to compute more cheaply. It holds all that a find can rely on.
#[derive(Clone, Debug)]
pub struct Cut {
    /// The inputs are its first nodes.
    pub dag: Dag,
    /// What is known of each input.
    pub facts: Vec<Facts>,
    pub premises: Premises,
    pub seeds: Vec<Seed>,
    /// The value to compute. The bits of its register above it may hold anything.
    pub root: Value,
    pub place: Place,
    /// The half of a pair that the root's register must be able to be: the low (0) or the high (1).
    pub half: Option<u16>,
    /// How many of the chosen instructions would go with the root, and their weight.
    pub length: u8,
    pub weight: u32,
    /// Whether one of them may have to wait for another.
    pub waits: bool,
    /// Whether the root or an input is too large for a column.
    pub is_wide: bool,
}

/// A value that can be had without searching for it: an input, or one that the e-graph has.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Seed {
    pub value: Value,
    pub place: Place,
    /// The only half of a pair that it can be without a copy.
    pub half: Option<u16>,
    pub price: Price,
    /// In bits. Inputs are the shortest, and values that the chosen code lacks the longest.
    pub description_length: u8,
}

/// How many instructions something takes.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Price {
    pub new: u8,
    /// The cut's own instructions that it keeps alive, as a bit set, so that each is paid for once.
    pub kept: u32,
}

impl Price {
    pub fn of(new: u8) -> Price {
        Price { new, kept: 0 }
    }

    #[inline]
    pub fn total(self) -> u8 {
        self.new + self.kept.count_ones() as u8
    }
}

impl std::ops::Add for Price {
    type Output = Price;

    #[inline]
    fn add(self, other: Price) -> Price {
        Price { new: self.new + other.new, kept: self.kept | other.kept }
    }
}

/// Instructions that compute a cut's root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Find {
    pub steps: Vec<FindStep>,
    /// The last step, unless there is none.
    pub answer: RegisterSource,
    /// How many instructions it takes, with those of its seeds, constants and copies.
    pub length: u8,
    /// Whether it is right only under the cut's premises.
    pub needs_premises: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindStep {
    /// An index into the compiled table.
    pub operation: usize,
    pub operands: Vec<Term>,
}

impl FindStep {
    /// The registers that it reads, in order.
    pub fn sources(&self) -> Vec<RegisterSource> {
        fn sources(term: &Term) -> Vec<RegisterSource> {
            match term {
                Term::Read(source) => vec![*source],
                Term::Immediate(_) => Vec::new(),
                Term::Form(_, inner) => inner.iter().flat_map(sources).collect(),
            }
        }
        self.operands.iter().flat_map(sources).collect()
    }

    /// The instruction of `entry` with its operands.
    pub fn instruction(&self, entry: usize) -> Instruction<RegisterSource> {
        fn operand(term: &Term) -> Operand<RegisterSource> {
            match term {
                Term::Read(source) => Operand::Register(*source),
                Term::Immediate(bits) => Operand::Immediate(*bits),
                Term::Form(form, inner) => {
                    Operand::Form(*form, inner.iter().map(operand).collect())
                }
            }
        }
        Instruction { entry, operands: self.operands.iter().map(operand).collect() }
    }
}

impl Cut {
    pub fn home(&self, table: &Table, value: Value, place: Place) -> Home {
        Home::new(table, place, self.dag[value].ty)
    }

    /// Where the root is wanted, and how many bits of its register it spans.
    pub fn destination(&self, table: &Table) -> (Home, u32) {
        let held = held_type(table, self.place, self.dag[self.root].ty);
        (self.home(table, self.root, self.place), held.size())
    }

    /// How many bits of a home are kept track of.
    pub fn span(&self, table: &Table, home: Home) -> u32 {
        if self.is_wide { home.whole_size(table) } else { home.size(table) }
    }

    /// For each seed, its register with zeros in the bits that it does not fill.
    pub fn registers(&self, table: &Table, dag: &mut Dag) -> Vec<Value> {
        self.seeds.iter().map(|seed| self.register(table, dag, seed.value, seed.place)).collect()
    }

    /// A register that holds `value`, with zeros in the bits that it does not fill.
    pub fn register(&self, table: &Table, dag: &mut Dag, value: Value, place: Place) -> Value {
        let ty = dag[value].ty;
        let spread = dag.resize(value, held_type(table, place, ty).bits(), Op::ZExt);
        low_bits(dag, spread, Type::int(self.span(table, Home::new(table, place, ty))))
    }
}

impl std::fmt::Display for Cut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = |input: usize| {
            format!("{}:{}", char::from(b'a' + input as u8), self.dag.input_types()[input])
        };
        f.write_str(&show(&self.dag, self.root, &name))
    }
}

/// A type as a register holds it, where a vector's lanes may be wider than their values.
fn held_type(table: &Table, place: Place, ty: Type) -> Type {
    table.bank(place.bank).container(ty).filter(|_| ty.is_vector()).unwrap_or(ty)
}

impl Find {
    pub fn new(steps: Vec<FindStep>, answer: RegisterSource, length: u8) -> Find {
        Find { steps, answer, length, needs_premises: false }
    }

    /// How many copies it takes to put the halves of its pairs in registers that go together.
    pub fn copies(&self, (table, compiled): (&Table, &CompiledTable), cut: &Cut) -> u8 {
        let half = |source| match source {
            RegisterSource::Seed(seed) => cut.seeds[seed].half,
            RegisterSource::Step(step) => {
                let CompiledOperation { half, home, .. } =
                    compiled.operations[self.steps[step].operation];
                half.filter(|_| table.bank(home.bank).aligns_pairs)
            }
            RegisterSource::Constant(_) => None,
        };
        let is_misplaced = |source, wanted| half(source).is_some_and(|half| half != wanted);
        let is_pair =
            |step: &&FindStep| compiled.operations[step.operation].means == Means::View(Op::Concat);
        let in_pair = |step: &FindStep| {
            let [low, high] = [0, 1].map(|at| step.sources()[at]);
            // Halves of two pairs are not neighbours, though two inputs may be.
            let is_input =
                matches!(low, RegisterSource::Seed(at) if cut.seeds[at].price.total() == 0);
            let is_apart = !is_input && half(low).is_some() && half(high).is_some();
            let misplaced = u8::from(is_misplaced(low, 0)) + u8::from(is_misplaced(high, 1));
            misplaced.max((low == high || is_apart).into())
        };
        let at_root =
            !self.steps.is_empty() && cut.half.is_some_and(|half| is_misplaced(self.answer, half));
        self.steps.iter().filter(is_pair).map(in_pair).sum::<u8>() + u8::from(at_root)
    }

    /// Whether one of its instructions may have to wait for another.
    pub fn waits(&self, (table, compiled): (&Table, &CompiledTable), cut: &Cut) -> bool {
        let bank = |source| match source {
            RegisterSource::Seed(seed) => {
                Some(cut.seeds[seed].place.bank).filter(|_| cut.seeds[seed].price.total() > 0)
            }
            RegisterSource::Step(step) => {
                Some(compiled.operations[self.steps[step].operation].home.bank)
            }
            RegisterSource::Constant(_) => None,
        };
        let mut banks = self.steps.iter().flat_map(FindStep::sources).filter_map(bank);
        banks.any(|bank| table.bank(bank).surcharge > 0)
    }

    /// Appends the value of each step, and last that of the root, to a copy of the cut's DAG.
    pub fn lift(
        &self,
        (table, compiled): (&Table, &CompiledTable),
        cut: &Cut,
        dag: &mut Dag,
        registers: &[Value],
    ) -> Vec<Value> {
        let read = |dag: &mut Dag, values: &[Value], source: RegisterSource, ty: Type| match source
        {
            RegisterSource::Seed(seed) => low_bits(dag, registers[seed], ty),
            RegisterSource::Step(step) => low_bits(dag, values[step], ty),
            RegisterSource::Constant(bits) => dag.constant(ty, repeated(bits, ty.size())),
        };
        let mut values = Vec::new();
        for step in &self.steps {
            let CompiledOperation { means, ty, ref types, .. } =
                compiled.operations[step.operation];
            let whole = match means {
                Means::Instruction { entry, result } => {
                    let read = &mut |dag: &mut Dag, &source: &RegisterSource, ty| {
                        Some(read(dag, &values, source, ty))
                    };
                    let results = asm::meanings(table, dag, &step.instruction(entry), read);
                    results.and_then(|all| all[result]).expect("an operation has a meaning")
                }
                Means::View(op) => {
                    let sources = step.sources().into_iter();
                    let operands: Vec<Value> =
                        sources.map(|source| read(dag, &values, source, types[0])).collect();
                    dag.typed(op, ty, &operands)
                }
            };
            values.push(low_bits(dag, whole, ty));
        }
        let ty = cut.dag[cut.root].ty;
        let held = read(dag, &values, self.answer, held_type(table, cut.place, ty));
        values.push(dag.resize(held, ty.bits(), Op::ZExt));
        values
    }

    /// Whether the machine can run it: each operand exists, and is where and what it must be.
    pub fn is_legal(&self, (table, compiled): (&Table, &CompiledTable), cut: &Cut) -> bool {
        let operation = |step: &FindStep| compiled.operations.get(step.operation);
        // Whether a source that precedes step `before` can be read there.
        let can_read = |before: usize, source: RegisterSource, home: Home, size: u32| match source {
            RegisterSource::Seed(seed) => (cut.seeds.get(seed))
                .is_some_and(|seed| home.accepts(cut.home(table, seed.value, seed.place))),
            RegisterSource::Step(step) => (self.steps[..before].get(step).and_then(operation))
                .is_some_and(|each| home.accepts(each.home) && each.defined >= size),
            RegisterSource::Constant(_) => true,
        };
        // A view is a node of the e-graph, so its operands must fill their registers.
        let fills = |source, size: u32| match source {
            RegisterSource::Seed(seed) => cut.dag[cut.seeds[seed].value].ty.size() == size,
            RegisterSource::Step(step) => {
                operation(&self.steps[step]).is_some_and(|each| each.ty.size() == size)
            }
            RegisterSource::Constant(_) => true,
        };
        let is_legal = |(index, step): (usize, &FindStep)| {
            let can_read = |source, home, size| can_read(index, source, home, size);
            operation(step).filter(|each| cut.is_wide || !each.is_wide()).is_some_and(|each| match each.means {
                Means::Instruction { entry, .. } => {
                    fits(table, &table.entries[entry].shape, &step.operands, &can_read)
                        && table.permits(&step.instruction(entry))
                }
                Means::View(op) => {
                    let (read, root) = (each.types[0], cut.dag[cut.root].ty);
                    let home = Home::new(table, Place { bank: each.home.bank, pinned: None }, read);
                    let is_right = |term: &Term| {
                        matches!(*term, Term::Read(source) if can_read(source, home, read.size()) && fills(source, read.size()))
                    };
                    let is_seen = !root.is_vector() || root.size() == each.ty.size();
                    step.operands.len() == op.arity()
                        && step.operands.iter().all(is_right)
                        && (is_seen || index + 1 < self.steps.len())
                }
            })
        };
        let (home, size) = cut.destination(table);
        self.steps.iter().enumerate().all(is_legal)
            && can_read(self.steps.len(), self.answer, home, size)
    }
}

/// Whether `terms` are operands that a form takes.
fn fits(
    table: &Table,
    form: &Form,
    terms: &[Term],
    can_read: &dyn Fn(RegisterSource, Home, u32) -> bool,
) -> bool {
    let is_right = |(parameter, term): (&table::Parameter, &Term)| match (&parameter.source, term) {
        (table::Source::Register(place), Term::Read(source)) => {
            can_read(*source, Home::new(table, *place, parameter.ty), parameter.ty.size())
        }
        (table::Source::Immediate(_), Term::Immediate(bits)) => {
            bits.unbounded_shr(parameter.ty.size()) == 0
        }
        (table::Source::Mode(mode), Term::Form(index, inner)) => {
            (table.modes[*mode].forms.get(*index))
                .is_some_and(|(form, _)| form.is_selectable && fits(table, form, inner, can_read))
        }
        _ => false,
    };
    let immediate = |index: usize| match terms[index] {
        Term::Immediate(bits) => Some(bits.into()),
        _ => None,
    };
    form.parameters.len() == terms.len()
        && form.parameters.iter().zip(terms).all(is_right)
        && form.admits(immediate)
}

/// What came of searching one cut.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SearchOutcome {
    /// The shortest sequence found. It is proved.
    pub find: Option<Find>,
    /// The constants that were enumerated, if every shorter sequence with them was ruled out.
    pub exhausted: Option<Vec<u64>>,
    pub candidates: u64,
    /// Whether an earlier run left it in the cache.
    #[serde(skip)]
    pub is_cached: bool,
}
