//! Compiles the instruction table for search: its meanings to kernels, and its modes to spellings.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::compiled::{
    CompiledOperation, CompiledTable, Home, IMMEDIATE, MAX_OPERANDS, Means, Spelling,
};
use super::kernel::{Frame, Inputs, Kernel, Stride, is_searched};
use super::operand::low_bits;
use super::row::{MAX_SIZE, ValueRow};
use crate::ir::{Dag, Op, Type, Value};
use crate::machine::table::{self, BankId, Entry, Holds, Parameter, Place, Table, Weights};

impl CompiledTable {
    pub fn new(table: &Table, weights: Weights, disabled: &[usize]) -> CompiledTable {
        let compiled = CompiledTable::default();
        let (kernels, kinds, seen) = Default::default();
        let mut compiler = TableCompiler { table, weights, compiled, kernels, kinds, seen };
        for (number, entry) in table.selectable(disabled).filter(|it| !it.1.is_pinned) {
            let operands = entry.shape.parameters.len();
            if !entry.is_expansion() && operands <= MAX_OPERANDS {
                compiler.add_entry(number, entry);
            }
        }
        let first = compiler.compiled.kinds.len();
        (0..table.banks.len()).for_each(|bank| compiler.add_views(BankId(bank as _)));
        let mut compiled = compiler.compiled;
        compiled.view_kinds = first..compiled.kinds.len();
        compiled.moves =
            (0..compiled.operations.len()).filter(|&at| compiled.is_move(at)).collect();
        let read: FxHashSet<Home> =
            compiled.kinds.iter().flatten().filter_map(|each| Some(each.register?.0)).collect();
        for CompiledOperation { home, .. } in &mut compiled.operations {
            home.condition = home.condition.filter(|_| read.contains(home));
        }
        compiled
    }

    /// Whether an operation copies its one operand, or has only a constant and can be inverted.
    fn is_move(&self, operation: usize) -> bool {
        let CompiledOperation { kinds, kernel, .. } = &self.operations[operation];
        let (&[kind], kernel) = (&kinds[..], &self.kernels[*kernel]) else { return false };
        kernel.is_identity() || kernel.invertible != 0 && !self.has_register(kind)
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
        let is_immediate = |&(_, &kind): &(usize, &usize)| !self.compiled.has_register(kind);
        let immediates = kinds.iter().enumerate().filter(is_immediate).map(|(at, _)| 1 << at).sum();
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
            let is_whole_held = self.is_dense(output.place, output.ty);
            // The low half of a wide result serves cuts that have no wide value.
            let reads_wide = parameters.iter().any(|each| each.ty.size() > MAX_SIZE);
            let has_half = is_pair || output.ty.size() > MAX_SIZE && !reads_wide;
            for ty in is_whole_held.then_some(output.ty).into_iter().chain(has_half.then_some(half))
            {
                let value = low_bits(&mut dag, whole, ty);
                let Some(kernel) = self.kernel(&dag, value, immediates) else { continue };
                let home = Home::new(table, output.place, ty);
                let reads = self.compiled.kernels[kernel].reads();
                let is_new = !entry.shape.guards.is_empty()
                    || self.seen.insert((kernel, kinds.clone(), home));
                if !is_new || reads.count_ones() as usize != parameters.len() {
                    continue;
                }
                let clears = bank.clears_upper_bits && !entry.keeps_upper_bits;
                let compiled = &self.compiled.kernels[kernel];
                // A limit of several values does not prune the search, and is checked on each find.
                let limits = (table.limits.iter())
                    .map(|limit| limit.at_most == 1 && limit.traits & entry.shape.traits != 0);
                self.compiled.operations.push(CompiledOperation {
                    means: Means::Instruction { entry: number, result },
                    ty,
                    home,
                    half: (is_pair && ty == half).then_some(0),
                    defined: match compiled.stride {
                        _ if !clears => ty.size(),
                        Stride::Pair => home.whole_size(table),
                        _ => home.size(table).max(ty.size()),
                    },
                    kernel,
                    work: compiled.work(),
                    weight: self.weights.of(entry.shape.cost),
                    kinds: kinds.clone(),
                    types: dag.input_types().into(),
                    limits: bit_set(limits),
                    symmetries: symmetries(compiled, parameters),
                    has_vectors: dag.iter().any(|(_, node)| node.ty.is_vector()),
                });
            }
        }
    }

    /// Adds the views of a bank in which two registers hold a value that fits a column.
    fn add_views(&mut self, bank: BankId) {
        let Holds::Data { unit, widest, .. } = self.table.bank(bank).holds else { return };
        if widest != 2 * unit || widest > MAX_SIZE {
            return;
        }
        let place = Place { bank, pinned: None };
        let (single, pair) = (Type::int(unit), Type::int(widest));
        let views = [
            (Op::Trunc, pair, single, Some(0)),
            (Op::Hi, pair, single, Some(1)),
            (Op::Concat, single, pair, None),
        ];
        for (op, read, ty, half) in views {
            let source = table::Source::Register(place);
            let kind = self.new_kind(&Parameter { name: String::new(), ty: read, source });
            let mut dag = Dag::default();
            let inputs: Vec<Value> = (0..op.arity()).map(|_| dag.input(read)).collect();
            let value = dag.typed(op, ty, &inputs);
            let kernel = self.kernel(&dag, value, 0).expect("it only moves bits");
            self.compiled.operations.push(CompiledOperation {
                means: Means::View(op),
                ty,
                home: Home::new(self.table, place, ty),
                half,
                defined: ty.size(),
                kernel,
                work: self.compiled.kernels[kernel].work(),
                weight: 0,
                kinds: inputs.iter().map(|_| kind).collect(),
                types: dag.input_types().into(),
                limits: 0,
                symmetries: SmallVec::new(),
                has_vectors: false,
            });
        }
    }

    fn is_dense(&self, place: Place, ty: Type) -> bool {
        !ty.is_vector() || self.table.bank(place.bank).is_dense(ty)
    }

    /// Float arithmetic is left out, since a NaN that it makes has no certain bits.
    fn kernel(&mut self, dag: &Dag, result: Value, immediates: Inputs) -> Option<usize> {
        let halved = Kernel::of_halves(dag, result, immediates);
        let kernel = halved.unwrap_or_else(|| Kernel::of(dag, result));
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
        let kind = self.new_kind(parameter);
        *self.kinds.entry(key).or_insert(kind)
    }

    fn new_kind(&mut self, parameter: &Parameter) -> usize {
        let mut spellings = Vec::new();
        self.flatten(std::slice::from_ref(parameter), &mut SmallVec::new(), &mut spellings);
        self.compiled.kinds.push(spellings);
        self.compiled.kinds.len() - 1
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
                table::Source::Immediate(range) if ty.size() <= MAX_SIZE => {
                    immediate.replace((*ty, range.clone())).is_none()
                }
                _ => false,
            };
            is_first.then_some(())?;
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
        // Without a register, its input is only a placeholder.
        let immediates = if register.is_some() { 1 << IMMEDIATE } else { !0 };
        Some(Spelling {
            path: path.into(),
            register: register.map(|(home, ty)| (home, ty.size())),
            immediate,
            kernel: self.kernel(&dag, values[0], immediates)?,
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
