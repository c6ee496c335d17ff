//! What is known of a function's values, and which of its statements may be rewritten.

use cranelift_entity::SecondaryMap;

use crate::ir::{Dag, DagFacts, ElementKind, Facts, Flags, Function, Loops, Op, Value, poison};
use crate::llvm::uniformity::uniform_locals;
use crate::machine::target::Machine;
use crate::optimize::region::{self, Fragment, LiveIn, Residence};
use crate::read::{Local, LocalId, Outline, StatementId, TextStatement};

/// The instructions that llc may fold into an address, or that its loop passes reason about.
const AFFINE: [&str; 7] = ["add", "sub", "mul", "shl", "sext", "zext", "or"];
/// The instructions on floats that may be rewritten. The others have flags that llc makes use of.
const ON_FLOATS: [&str; 7] =
    ["bitcast", "extractelement", "insertelement", "shufflevector", "select", "sitofp", "uitofp"];
/// A comparison may read a vector of so many registers. Nothing else may: llc folds the shuffles of
/// such a vector into its load, and knows its truncations and sums better than the model does.
const MAX_PIECES: usize = 4;

pub struct FunctionAnalysis<'a> {
    pub function: &'a Function,
    pub outline: &'a Outline<'a>,
    pub loops: Loops,
    pub is_movable: SecondaryMap<StatementId, bool>,
    is_uniform: SecondaryMap<LocalId, bool>,
    facts: Vec<Facts>,
    is_noundef: Vec<bool>,
}

impl<'a> FunctionAnalysis<'a> {
    pub fn new(
        machine: &Machine,
        function: &'a Function,
        outline: &'a Outline<'a>,
        assume_noundef: bool,
    ) -> Self {
        let mut dag = function.dag.clone();
        for (value, node) in function.dag.iter().filter(|(_, node)| node.op == Op::Input) {
            // A thread's own number, and the like, is always defined.
            let is_given =
                region::producer(machine, function, node).is_some_and(|it| it.at_most.is_some());
            if assume_noundef || is_given {
                dag.flag(value, Flags::NOUNDEF);
            }
        }
        let is_noundef = poison::noundef(&dag);
        let mut analysis = FunctionAnalysis {
            function,
            outline,
            loops: Loops::new(outline.blocks.iter().map(|block| &block.successors[..])),
            is_movable: SecondaryMap::new(),
            is_uniform: uniform_locals(machine.table(), function, outline),
            facts: facts(machine, function, &is_noundef),
            is_noundef,
        };
        for id in outline.statements.keys() {
            // A call of the target's own intrinsic has chosen its instruction already.
            let callee = outline.statements[id].global.and_then(|name| name.split('.').nth(1));
            let is_chosen =
                callee.is_some_and(|it| machine.family().backend().architectures.contains(&it));
            analysis.is_movable[id] = !is_chosen && analysis.is_plain(machine, id);
        }
        let sums = outline.statements.keys().filter_map(|id| dot_product(outline, id));
        let sums: Vec<_> = sums.flatten().collect();
        if !sums.is_empty() && machine.table().entries.iter().any(|it| it.shape.starts_sums) {
            sums.into_iter().for_each(|id| analysis.is_movable[id] = true);
        }
        analysis.pin_addresses_and_conditions();
        analysis
    }

    /// Whether a statement is pure, and works on integers or on the bits of floats.
    fn is_plain(&self, machine: &Machine, id: StatementId) -> bool {
        let (outline, dag) = (self.outline, &self.function.dag);
        let TextStatement { opcode, result, is_pure, block, .. } = outline.statements[id];
        let is_plain = |local: LocalId| match outline.locals[local].ty {
            Some(ty) => {
                let has_meaning = ty.kind == ElementKind::Integer || ON_FLOATS.contains(&opcode);
                has_meaning && !ty.is_pointer() && outline.locals[local].pieces.len() == 1
            }
            // The pair that an intrinsic with overflow gives.
            None => opcode != "insertvalue" && outline.locals[local].pieces.len() == 2,
        };
        let reads_pieces =
            opcode == "icmp" && machine.processor().has_vectors && outline.generic.is_none();
        let is_in_even_pieces = |local: LocalId| {
            let Local { ty, ref pieces, .. } = outline.locals[local];
            (2..=MAX_PIECES).contains(&pieces.len())
                && ty.is_some_and(|ty| {
                    let is_even = ty.lanes.is_power_of_two() && [8, 16, 32, 64].contains(&ty.bits);
                    is_even && ty.kind == ElementKind::Integer && !ty.is_pointer()
                })
        };
        // llc makes minima and maxima of these.
        let is_float_choice = opcode == "select"
            && outline
                .operands(id)
                .filter_map(|it| outline.locals[it].definition)
                .any(|it| outline.statements[it].opcode == "fcmp")
            && result
                .and_then(|it| outline.locals[it].ty)
                .is_some_and(|it| it.kind != ElementKind::Integer);
        let is_frozen = |local: LocalId| {
            outline.locals[local].pieces.iter().any(|&it| dag[it].op == Op::Freeze)
        };
        is_pure
            && outline.blocks[block].is_reachable
            && !is_float_choice
            && !result.is_some_and(is_frozen)
            && result.is_none_or(is_plain)
            && outline.operands(id).all(|it| is_plain(it) || reads_pieces && is_in_even_pieces(it))
    }

    /// llc folds sums into addresses and conditions into branches. The model of its costs sees
    /// neither, and a new form would lose the flags that they depend on.
    fn pin_addresses_and_conditions(&mut self) {
        let outline = self.outline;
        let definitions = |id| outline.operands(id).filter_map(|it| outline.locals[it].definition);
        let has_constant = |id| outline.operands(id).count() == 1;
        let is_condition = |id: StatementId| {
            let ty = outline.statements[id].result.and_then(|it| outline.locals[it].ty);
            ty.is_some_and(|ty| ty.bits == 1)
        };
        let mut seen = SecondaryMap::<StatementId, bool>::new();
        for (user, statement) in outline.statements.iter() {
            let folds = |id: StatementId| match (statement.opcode, outline.statements[id].opcode) {
                ("getelementptr" | "inttoptr", "or") | ("call", "add" | "or") => has_constant(id),
                ("getelementptr" | "inttoptr", opcode) => AFFINE.contains(&opcode),
                ("br", _) => is_condition(id),
                _ => false,
            };
            let is_call_to_memory =
                !statement.is_pure && statement.global.is_some_and(|it| it.starts_with("@llvm."));
            if statement.opcode == "call" && !is_call_to_memory {
                continue;
            }
            let mut pending: Vec<_> = definitions(user).collect();
            while let Some(id) = pending.pop() {
                if folds(id) && !std::mem::replace(&mut seen[id], true) {
                    self.is_movable[id] = false;
                    pending.extend(definitions(id));
                }
            }
        }
    }

    /// The fragment that computes `outputs` from the pieces of `inputs`, if each is a scalar or a
    /// vector, and each output is in one piece.
    pub fn fragment(&self, inputs: &[LocalId], outputs: &[LocalId]) -> Option<Fragment> {
        let pieces = |local: LocalId| {
            let Local { ty, pieces, .. } = &self.outline.locals[local];
            ty.and(Some(&pieces[..])).filter(|it| !it.is_empty())
        };
        let mut live_ins = Vec::new();
        for &local in inputs {
            live_ins.extend(pieces(local)?.iter().map(|&value| LiveIn {
                value,
                residence: self.residence(local),
                facts: self.facts[value.index()],
                is_noundef: self.is_noundef[value.index()],
            }));
        }
        let outputs = outputs.iter().map(|&local| match *pieces(local)? {
            [value] => Some((value, self.residence(local))),
            _ => None,
        });
        Fragment::cut(&self.function.dag, &live_ins, &outputs.collect::<Option<Vec<_>>>()?)
    }

    fn residence(&self, id: LocalId) -> Residence {
        let local = &self.outline.locals[id];
        let is_any = |ids: &[StatementId], opcodes: &[&str]| {
            ids.iter().any(|&id| opcodes.contains(&self.outline.statements[id].opcode))
        };
        Residence {
            is_uniform: self.is_uniform[id],
            is_float: local.ty.is_some_and(|ty| ty.kind != ElementKind::Integer),
            is_packed: is_any(local.definition.as_slice(), &["load", "bitcast"])
                || is_any(&local.users, &["store"]),
            is_passed: local.definition.is_none() || is_any(&local.users, &["ret"]),
        }
    }
}

/// The statements of a sum of the products of two registers' extended lanes. They may be rewritten
/// though their values fill several registers, since one instruction does the work of them all.
fn dot_product(outline: &Outline, sum: StatementId) -> Option<Vec<StatementId>> {
    let TextStatement { global, block, .. } = outline.statements[sum];
    (global?.starts_with("@llvm.vector.reduce.add.") && outline.blocks[block].is_reachable)
        .then_some(())?;
    let sources = |id| outline.operands(id).map(|it| outline.locals[it].definition);
    let is_extension = |id: &StatementId| matches!(outline.statements[*id].opcode, "zext" | "sext");
    let terms = sources(sum).next()??;
    let product = if is_extension(&terms) { sources(terms).next()?? } else { terms };
    let factors: Vec<_> =
        sources(product).map(|it| it.filter(is_extension)).collect::<Option<_>>()?;
    let mut lanes = factors.iter().flat_map(|&it| outline.operands(it));
    (outline.statements[product].opcode == "mul"
        && lanes.all(|it| outline.locals[it].pieces.len() == 1))
    .then(|| [&[sum, terms, product], &factors[..]].concat())
}

/// What holds of each lane of each value, unless it is poison.
fn facts(machine: &Machine, function: &Function, is_noundef: &[bool]) -> Vec<Facts> {
    let dag = &function.dag;
    let promised = dag.iter().filter_map(|(value, _)| Some((value, promised_range(dag, value)?)));
    let mut facts = DagFacts::new(dag, region::input_ranges(machine, function).chain(promised));
    // Frozen poison may be any value, whatever was known of its operand.
    facts.forward(|value, _| {
        dag[value].op != Op::Freeze || is_noundef[dag[value].operands()[0].index()]
    });
    facts.into_vec()
}

/// The range outside which a value with a `range` attribute is poison.
fn promised_range(dag: &Dag, value: Value) -> Option<Facts> {
    let (Op::PoisonUnless, &[condition, raw]) = (dag[value].op, dag[value].operands()) else {
        return None;
    };
    let (Op::Ult, &[offset, count]) = (dag[condition].op, dag[condition].operands()) else {
        return None;
    };
    let lane = |constant| dag[value].ty.splatted(dag.as_constant(constant)?);
    let least = match (dag[offset].op, dag[offset].operands()) {
        _ if offset == raw => 0,
        (Op::Sub, &[whole, least]) if whole == raw => lane(least)?,
        _ => return None,
    };
    let most =
        least.wrapping_add(lane(count)?.checked_sub(1)?) & crate::ir::mask(dag[value].ty.bits());
    Some(Facts::range(dag[value].ty, least, most))
}
