//! The instruction table, compiled for search. Nothing here names an instruction, so a new entry
//! is searched as soon as it is in the table.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::kernel::{COLUMNS, Frame, Kernel, MAX_SIZE, ValueRow, WantedBits, is_searched, ones};
use super::operand::{RegisterSource, Term, low_bits};
use crate::ir::{Dag, Type, Value, signed};
use crate::machine::table::{self, BankId, Entry, Holds, Parameter, Place, Table, Weights};

/// The most operands that a searched instruction has.
pub const MAX_OPERANDS: usize = 4;

pub struct CompiledTable {
    pub operations: Vec<CompiledOperation>,
    /// For each kind of operand, the ways to write one.
    pub kinds: Vec<Vec<Spelling>>,
    /// No two are equal, so their indexes tell meanings apart.
    pub kernels: Vec<Kernel>,
}

/// Where a value is, as far as that decides who can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Home {
    pub bank: BankId,
    pub registers: u8,
    /// In a bank of flags, the condition, if some operand can read only that one.
    pub condition: Option<u16>,
}

impl Home {
    pub fn new(table: &Table, place: Place, ty: Type) -> Home {
        let bank = table.bank(place.bank);
        let condition = place.pinned.filter(|_| bank.holds == Holds::Flags);
        Home { bank: place.bank, registers: bank.units(ty) as u8, condition }
    }

    /// Whether a reader of this home can take a value that is at `other`.
    #[inline]
    pub fn accepts(self, other: Home) -> bool {
        (self.bank, self.registers) == (other.bank, other.registers)
            && (self.condition.is_none() || self.condition == other.condition)
    }

    /// How many bits it holds, up to what a column does.
    pub fn size(self, table: &Table) -> u32 {
        match table.bank(self.bank).holds {
            Holds::Data { unit, .. } => MAX_SIZE.min(unit * u32::from(self.registers)),
            _ => 1,
        }
    }
}

/// One result of one entry.
pub struct CompiledOperation {
    pub entry: usize,
    pub result: usize,
    /// The part of the result that is used: all of it, or its low half.
    pub ty: Type,
    pub home: Home,
    /// How many bits of the register it defines.
    pub defined: u32,
    pub kernel: usize,
    pub work: u32,
    pub weight: u32,
    /// The kind of each operand, which is the kernel's input with the same index.
    pub kinds: SmallVec<[usize; MAX_OPERANDS]>,
    /// The table's limits that apply to it, as a bit set.
    pub limits: u8,
    /// The pairs of operands that can change places.
    pub symmetries: SmallVec<[(usize, usize); 3]>,
    pub has_vectors: bool,
}

/// The inputs of a spelling's kernel.
pub const REGISTER: usize = 0;
pub const IMMEDIATE: usize = 1;

/// One way to write an operand, with its modes flattened.
pub struct Spelling {
    /// The mode and form at each level. A plain register or immediate has none.
    path: SmallVec<[(usize, usize); 3]>,
    /// Where its register is, and how many bits of it are read.
    pub register: Option<(Home, u32)>,
    /// The type of its immediate, and the values allowed.
    immediate: Option<(Type, Option<RangeInclusive<i128>>)>,
    pub kernel: usize,
    /// The table's limits against which it counts, as a bit set.
    pub limits: u8,
}

impl CompiledTable {
    pub fn new(table: &Table, weights: Weights, disabled: &[usize]) -> CompiledTable {
        let compiled = CompiledTable { operations: vec![], kinds: vec![], kernels: vec![] };
        let (kernels, kinds, seen) = Default::default();
        let mut compiler = TableCompiler { table, weights, compiled, kernels, kinds, seen };
        for (number, entry) in table.selectable(disabled).filter(|it| !it.1.is_pinned) {
            let operands = entry.shape.parameters.len();
            if !entry.is_expansion() && operands <= MAX_OPERANDS {
                compiler.add_entry(number, entry);
            }
        }
        let mut compiled = compiler.compiled;
        let read: FxHashSet<Home> =
            compiled.kinds.iter().flatten().filter_map(|each| Some(each.register?.0)).collect();
        for CompiledOperation { home, .. } in &mut compiled.operations {
            home.condition = home.condition.filter(|_| read.contains(home));
        }
        compiled
    }

    /// The spelling of a kind that is a constant with `bits` under `care`, and its immediate.
    pub fn immediate(
        &self,
        table: &Table,
        kind: usize,
        bits: u64,
        care: u64,
    ) -> Option<(usize, u64)> {
        let mut constants =
            self.kinds[kind].iter().enumerate().filter(|(_, s)| s.register.is_none());
        constants.find_map(|(index, spelling)| {
            let (kernel, mut frame) = (&self.kernels[spelling.kernel], Frame::default());
            let (mut inner, mut inner_care) = (bits, care);
            if !kernel.is_identity() {
                let mut wanted = WantedBits { bits: [bits; COLUMNS], care: [care; COLUMNS] };
                frame.start(kernel);
                frame.run_without(kernel, 1 << IMMEDIATE);
                if spelling.immediate.is_none() {
                    return wanted.is_met_by(frame.run(kernel)).then_some((index, 0));
                }
                (kernel.invertible & 1 << IMMEDIATE != 0)
                    .then(|| frame.invert(kernel, IMMEDIATE, &mut wanted))?
                    .ok()?;
                (inner, inner_care) = (wanted.bits[0], wanted.care[0]);
            }
            let size = spelling.immediate.as_ref()?.0.size();
            let mut guesses = completions(inner, inner_care, size).into_iter();
            Some((index, guesses.find(|&each| spelling.admits(table, each))?))
        })
    }

    /// The spelling of a kind that is a register as it is.
    pub fn plain_register(&self, table: &Table, kind: usize) -> Option<usize> {
        self.kinds[kind].iter().position(|spelling| {
            let is_data = |(home, _): (Home, u32)| home.size(table) > 1;
            spelling.register.is_some_and(is_data) && self.kernels[spelling.kernel].is_identity()
        })
    }

    /// A guess at how many instructions put a constant in a register: one if a move takes it.
    pub fn instructions_for(&self, table: &Table, home: Home, bits: u64, size: u32) -> u8 {
        let is_move = |each: &&CompiledOperation| {
            (each.home, each.kinds.len()) == (home, 1) && self.kernels[each.kernel].is_identity()
        };
        let takes_it = |each: &CompiledOperation| {
            let shape = &table.entries[each.entry].shape;
            bits & !ones(each.ty.size()) == 0
                && each.defined >= size
                && (self.immediate(table, each.kinds[0], bits, ones(each.ty.size())))
                    .is_some_and(|(_, immediate)| shape.admits(|_| Some(immediate.into())))
        };
        if self.operations.iter().filter(is_move).any(takes_it) { 1 } else { 2 }
    }
}

/// Likely values of `size` bits that have `bits` under `care`.
pub fn completions(bits: u64, care: u64, size: u32) -> [u64; 4] {
    let free = ones(size) & !care;
    let span = ones(64 - bits.leading_zeros()) & !ones(bits.trailing_zeros());
    let above = !ones(64 - care.leading_zeros());
    [0, free, free & span, free & above].map(|filled| bits | filled)
}

impl Spelling {
    pub fn immediate_size(&self) -> Option<u32> {
        self.immediate.as_ref().map(|(ty, _)| ty.size())
    }

    /// Whether its immediate can be `bits`.
    pub fn admits(&self, table: &Table, bits: u64) -> bool {
        let Some((ty, range)) = &self.immediate else { return true };
        let is_in = |range: &RangeInclusive<i128>| match *range.start() < 0 {
            true => range.contains(&signed(bits.into(), ty.size())),
            false => range.contains(&bits.into()),
        };
        let meets_guards = |&(mode, form): &(usize, usize)| {
            let mut guards = table.modes[mode].forms[form].0.guards.iter();
            guards.all(|guard| guard.evaluate(|_| Some(bits.into())) == Some(1))
        };
        range.as_ref().is_none_or(is_in) && self.path.last().is_none_or(meets_guards)
    }

    /// The operand, with this register and immediate where it has them.
    pub fn term(&self, table: &Table, register: Option<RegisterSource>, immediate: u64) -> Term {
        let leaf = |is_register: bool| match register {
            Some(source) if is_register => Term::Read(source),
            _ => Term::Immediate(immediate),
        };
        let Some((&(mode, form), outer)) = self.path.split_last() else { return leaf(true) };
        let parameters = table.modes[mode].forms[form].0.parameters.iter();
        let leaves = parameters.map(|each| leaf(matches!(each.source, table::Source::Register(_))));
        let innermost = Term::Form(form, leaves.collect());
        outer.iter().rev().fold(innermost, |inner, &(_, form)| Term::Form(form, vec![inner]))
    }
}

struct TableCompiler<'a> {
    table: &'a Table,
    weights: Weights,
    compiled: CompiledTable,
    kernels: FxHashMap<Kernel, usize>,
    /// By the text of a parameter's source, and its type.
    kinds: FxHashMap<(String, Type), usize>,
    /// The kernel, kinds and home of each operation that has no guard.
    seen: FxHashSet<(usize, SmallVec<[usize; MAX_OPERANDS]>, Home)>,
}

impl TableCompiler<'_> {
    fn add_entry(&mut self, number: usize, entry: &Entry) {
        let table = self.table;
        let parameters = &entry.shape.parameters;
        let kinds: SmallVec<_> = parameters.iter().map(|each| self.kind(each)).collect();
        let spellings = |&kind: &usize| &self.compiled.kinds[kind];
        if kinds.iter().map(spellings).any(Vec::is_empty) {
            return;
        }
        let mut read = kinds.iter().flat_map(spellings).filter_map(|each| each.register);
        let reads_threads = read.any(|(home, _)| !table.bank(home.bank).is_uniform);
        for (result, output) in entry.results.iter().enumerate() {
            let bank = table.bank(output.place.bank);
            // A meaning describes one thread, so a read of another thread's value looks like a
            // plain copy. No proof would catch its misuse, so such an instruction is not searched.
            let is_from_first_thread = bank.is_uniform && reads_threads;
            let Some(meaning) = output.meanings.first().filter(|_| !is_from_first_thread) else {
                continue;
            };
            let mut dag = Dag::default();
            let inputs: Vec<Value> = parameters.iter().map(|each| dag.input(each.ty)).collect();
            let whole = meaning.build(&mut dag, &inputs);
            let is_pair = bank.units(output.ty) == 2 && bank.holds != Holds::Masks;
            let half = Type::int(output.ty.size().div_ceil(2));
            let is_whole_held =
                output.ty.size() <= MAX_SIZE && self.is_dense(output.place, output.ty);
            let has_half = is_pair || output.ty.size() > MAX_SIZE;
            for ty in is_whole_held.then_some(output.ty).into_iter().chain(has_half.then_some(half))
            {
                let value = low_bits(&mut dag, whole, ty);
                let Some(kernel) = self.kernel(&dag, value) else { continue };
                let home = Home::new(table, output.place, ty);
                let reads = self.compiled.kernels[kernel].reads();
                let is_new = !entry.shape.guards.is_empty()
                    || self.seen.insert((kernel, kinds.clone(), home));
                if !is_new || reads.count_ones() as usize != parameters.len() {
                    continue;
                }
                let clears = bank.clears_upper_bits && !entry.keeps_upper_bits;
                let compiled = &self.compiled.kernels[kernel];
                let limits =
                    table.limits.iter().map(|limit| limit.traits & entry.shape.traits != 0);
                self.compiled.operations.push(CompiledOperation {
                    entry: number,
                    result,
                    ty,
                    home,
                    defined: if clears { home.size(table) } else { ty.size() },
                    kernel,
                    work: compiled.work(),
                    weight: self.weights.of(entry.shape.cost),
                    kinds: kinds.clone(),
                    limits: bit_set(limits),
                    symmetries: symmetries(compiled, parameters),
                    has_vectors: dag.iter().any(|(_, node)| node.ty.is_vector()),
                });
            }
        }
    }

    fn is_dense(&self, place: Place, ty: Type) -> bool {
        !ty.is_vector() || self.table.bank(place.bank).is_dense(ty)
    }

    /// Float arithmetic is left out, since a NaN that it makes has no certain bits.
    fn kernel(&mut self, dag: &Dag, result: Value) -> Option<usize> {
        let kernel = Kernel::of(dag, result);
        if kernel.ops(!0).any(|op| !is_searched(op)) {
            return None;
        }
        Some(*self.kernels.entry(kernel).or_insert_with_key(|kernel| {
            self.compiled.kernels.push(kernel.clone());
            self.compiled.kernels.len() - 1
        }))
    }

    fn kind(&mut self, parameter: &Parameter) -> usize {
        let key = (format!("{:?}", parameter.source), parameter.ty);
        if let Some(&kind) = self.kinds.get(&key) {
            return kind;
        }
        let mut spellings = Vec::new();
        if parameter.ty.size() <= MAX_SIZE {
            self.flatten(std::slice::from_ref(parameter), &mut SmallVec::new(), &mut spellings);
        }
        self.compiled.kinds.push(spellings);
        *self.kinds.entry(key).or_insert(self.compiled.kinds.len() - 1)
    }

    /// Adds the spellings that start with `path`, whose last form has these parameters.
    fn flatten(
        &mut self,
        parameters: &[Parameter],
        path: &mut SmallVec<[(usize, usize); 3]>,
        spellings: &mut Vec<Spelling>,
    ) {
        let table = self.table;
        let &[Parameter { source: table::Source::Mode(mode), .. }] = parameters else {
            return spellings.extend(self.spelling(parameters, path));
        };
        for (index, (form, _)) in table.modes[mode].forms.iter().enumerate() {
            if form.is_selectable {
                path.push((mode, index));
                self.flatten(&form.parameters, path, spellings);
                path.pop();
            }
        }
    }

    /// A form is searched if it has at most one register and one immediate.
    fn spelling(&mut self, parameters: &[Parameter], path: &[(usize, usize)]) -> Option<Spelling> {
        let table = self.table;
        let (mut register, mut immediate) = (None, None);
        for Parameter { source, ty, .. } in parameters {
            let is_first = match source {
                table::Source::Register(place) if self.is_dense(*place, *ty) => {
                    register.replace((Home::new(table, *place, *ty), *ty)).is_none()
                }
                table::Source::Immediate(range) => {
                    immediate.replace((*ty, range.clone())).is_none()
                }
                _ => false,
            };
            (is_first && ty.size() <= MAX_SIZE).then_some(())?;
        }
        let mut dag = Dag::default();
        let types = [register.map(|each| each.1), immediate.as_ref().map(|each| each.0)];
        let inputs = types.map(|ty| dag.input(ty.unwrap_or(Type::BOOL)));
        let is_immediate = |each: &Parameter| matches!(each.source, table::Source::Immediate(_));
        let mut values: Vec<_> =
            parameters.iter().map(|each| inputs[usize::from(is_immediate(each))]).collect();
        let mut forms = path.iter().map(|&(mode, form)| &table.modes[mode].forms[form]);
        for (_, meanings) in forms.clone().rev() {
            values = vec![meanings[0].build(&mut dag, &values)];
        }
        let traits = forms.next_back().map_or(0, |(form, _)| form.traits);
        let limits = table.limits.iter().map(|limit| match register {
            Some((home, _)) => limit.banks.contains(&home.bank),
            None => limit.forms & traits != 0,
        });
        Some(Spelling {
            path: path.into(),
            register: register.map(|(home, ty)| (home, ty.size())),
            immediate,
            kernel: self.kernel(&dag, values[0])?,
            limits: bit_set(limits),
        })
    }
}

/// The first eight booleans as a bit set. Limits past the eighth do not prune the search, but are
/// still checked on each find.
fn bit_set(truths: impl Iterator<Item = bool>) -> u8 {
    (0..8).zip(truths).fold(0, |set, (bit, is_in)| set | u8::from(is_in) << bit)
}

/// The pairs of operands whose exchange changes nothing, as tested on random values of every
/// magnitude.
fn symmetries(kernel: &Kernel, parameters: &[Parameter]) -> SmallVec<[(usize, usize); 3]> {
    let (mut rng, mut frame) = (fastrand::Rng::with_seed(0), Frame::default());
    let mut value =
        |column| if column < 8 { rng.u64(..2) } else { (rng.i64(..) >> rng.u32(..64)) as u64 };
    let rows: Vec<ValueRow> = parameters.iter().map(|_| std::array::from_fn(&mut value)).collect();
    let plain = frame.run_on(kernel, &rows);
    let pairs = (0..rows.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let is_symmetric = |&(first, second): &(usize, usize)| {
        let mut exchanged = rows.clone();
        exchanged.swap(first, second);
        parameters[first].ty == parameters[second].ty && frame.run_on(kernel, &exchanged) == plain
    };
    pairs.filter(is_symmetric).collect()
}
