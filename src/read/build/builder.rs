//! The function under construction: its blocks, boundaries, inputs, names and nodes.

use smallvec::SmallVec;

use super::value::{Wide, WideType};
use crate::ir::{
    Block, Boundary, Dag, Dialect, Flags, Function, InputFacts, Node, Op, Type, Use, Value,
};

/// The scalars and vectors that a value consists of: one, unless it is an aggregate.
pub type Members = SmallVec<[Wide; 2]>;

/// A set of float formats. The larger sorts last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Floats {
    #[default]
    None,
    /// `float` alone, which GPUs can flush apart from the others.
    Single,
    All,
}

impl Floats {
    /// Whether an operation from `source` to `ty` may compute on one of these.
    fn are_in(self, op: Op, ty: Type, source: Type) -> bool {
        let is_single = ty.bits() == 32 || source.bits() == 32 || op == Op::ToBf16;
        op.is_float() && self >= if is_single { Floats::Single } else { Floats::All }
    }
}

pub struct Builder<'d> {
    pub function: Function,
    pub dialect: &'d dyn Dialect,
    /// The floats that do not round and keep denormals as the operators do, and so are refused.
    pub refused_floats: Floats,
    /// The fast-math flags that the function's attributes put on every operation on floats.
    pub float_flags: Flags,
    /// The pieces of every [`Wide`], each value's together.
    pub(super) pieces: Vec<Value>,
}

impl<'d> Builder<'d> {
    pub fn new(dialect: &'d dyn Dialect) -> Self {
        let function = Function::default();
        Builder {
            function,
            dialect,
            refused_floats: Floats::None,
            float_flags: Flags::empty(),
            pieces: Vec::new(),
        }
    }

    /// Starts a block, which owns the nodes made since the last one ended.
    pub fn start_block(&mut self, name: String) {
        let last = self.function.blocks.last();
        let (start, assumed) = last.map_or((0, 0), |it| (it.values.end, it.assumptions.end));
        let (values, assumptions) = (start..start, assumed..assumed);
        self.function.blocks.push(Block { name, values, assumptions, ..Block::default() });
    }

    pub fn end_block(&mut self) {
        self.block().values.end = self.position();
        self.block().assumptions.end = self.function.assumptions.len();
    }

    pub fn boundary_mut(&mut self, (block, boundary): (usize, usize)) -> &mut Boundary {
        &mut self.function.blocks[block].boundaries[boundary]
    }

    /// Adds a boundary to the current block, and returns the indexes of both.
    pub fn boundary(&mut self, text: String, is_barrier: bool) -> (usize, usize) {
        let boundary =
            Boundary { text, position: self.position(), is_barrier, ..Boundary::default() };
        self.block().boundaries.push(boundary);
        (self.function.blocks.len() - 1, self.block().boundaries.len() - 1)
    }

    /// Records that a boundary reads `value`.
    pub fn add_use(
        &mut self,
        (block, boundary): (usize, usize),
        value: Wide,
        register_class: Option<&str>,
        is_float: bool,
    ) {
        let uses = self.pieces[value.span()].iter().map(|&value| Use {
            value,
            register_class: register_class.map(str::to_owned),
            is_float,
        });
        self.function.blocks[block].boundaries[boundary].uses.extend(uses);
    }

    /// A new input. It is a result of the latest boundary, or before any block a parameter.
    pub fn input(&mut self, ty: WideType, facts: &InputFacts) -> Wide {
        let first = self.pieces.len();
        for piece in ty.pieces() {
            let value = self.function.dag.input(piece);
            self.pieces.push(value);
            self.function.inputs.push(facts.clone());
            let block = self.function.blocks.last_mut();
            if let Some(boundary) = block.and_then(|block| block.boundaries.last_mut()) {
                boundary.results.push(value);
            }
        }
        Wide { ty, first }
    }

    /// Gives the dump's name and register class to those pieces that have none. The pieces of a
    /// value that has several are numbered, and constants, being shared, get neither.
    pub fn name(&mut self, members: &[Wide], name: &str, register_class: Option<&str>) {
        let is_split = members.iter().map(|member| member.span().len()).sum::<usize>() > 1;
        let Function { dag, names, register_classes, .. } = &mut self.function;
        let pieces = members.iter().flat_map(|member| &self.pieces[member.span()]).enumerate();
        for (index, &piece) in pieces.filter(|&(_, &piece)| dag[piece].op != Op::Const) {
            let numbered = || if is_split { format!("{name}[{index}]") } else { name.to_owned() };
            names.entry(piece).or_insert_with(numbered);
            if let Some(class) = register_class {
                register_classes.entry(piece).or_insert_with(|| class.to_owned());
            }
        }
    }

    /// Flags as noundef the pieces of `value` that were made at or after `position`. The promise
    /// says nothing of an older node on the paths that do not come here.
    pub fn promise_noundef(&mut self, value: Wide, position: usize) {
        for &piece in &self.pieces[value.span()] {
            if piece.index() >= position && self.function.dag[piece].op != Op::Const {
                self.function.dag.flag(piece, Flags::NOUNDEF);
            }
        }
    }

    /// Records that the behaviour is undefined unless every lane of `condition` is true.
    pub fn assume(&mut self, condition: Wide) {
        let Function { dag, assumptions, .. } = &mut self.function;
        let pieces = self.pieces[condition.span()].iter();
        assumptions.extend(pieces.filter(|&&it| dag[it].ty.bits() == 1 && dag[it].op != Op::Const));
    }

    /// Lets the float arithmetic made at or after `position` be off by `units` in the last place.
    pub fn allow_error(&mut self, units: Option<u16>, position: usize) {
        let Some(units) = units else { return };
        let dag = &mut self.function.dag;
        let made = dag.iter().skip(position).filter(|(_, node)| node.op.makes_float());
        let made: Vec<Value> = made.map(|(value, _)| value).collect();
        made.into_iter().for_each(|value| dag.allow_error(value, units));
    }

    /// The index that the next node will have.
    pub fn position(&self) -> usize {
        self.function.dag.len()
    }

    /// Asks the dialect for a meaning. It works on a DAG of its own, in which each operand is a
    /// constant or an input, so that it may share nodes freely and leaves nothing if it declines.
    pub fn ask_dialect(
        &mut self,
        operands: &[Wide],
        ask: impl FnOnce(&dyn Dialect, &mut Dag, &[Value]) -> Option<Vec<Value>>,
    ) -> Option<Members> {
        let mut scratch = Dag::default();
        let mut inputs: SmallVec<[(Value, Value); 4]> = SmallVec::new();
        let mut stand_ins: SmallVec<[Value; 4]> = SmallVec::new();
        for &operand in operands {
            let value = self.single(operand)?;
            let Node { op, ty, payload, .. } = self.function.dag[value];
            stand_ins.push(match inputs.iter().find(|(earlier, _)| *earlier == value) {
                Some(&(_, input)) => input,
                None if op == Op::Const => scratch.constant(ty, payload),
                None => {
                    inputs.push((value, scratch.input(ty)));
                    inputs[inputs.len() - 1].1
                }
            });
        }
        let results = ask(self.dialect, &mut scratch, &stand_ins)?;
        let is_refused = |(_, node): (Value, &Node)| {
            let source = node.operands().first().map_or(node.ty, |&first| scratch[first].ty);
            self.refused_floats.are_in(node.op, node.ty, source)
        };
        if scratch.iter().any(is_refused) {
            return None;
        }
        let mut copies: Vec<Value> = Vec::with_capacity(scratch.len());
        for (_, node) in scratch.iter() {
            copies.push(match node.op {
                Op::Input => inputs.get(node.payload as usize)?.0,
                Op::Const => self.function.dag.constant(node.ty, node.payload),
                _ => self.function.dag.push(node.map_operands(|operand| copies[operand.index()])),
            });
        }
        Some(results.iter().map(|result| self.wrap(copies[result.index()])).collect())
    }

    /// One node, folded if its operands are constants and no poison can come of it.
    pub(super) fn node(
        &mut self,
        op: Op,
        ty: Type,
        flags: Flags,
        operands: &[Value],
    ) -> Option<Value> {
        let types: SmallVec<[Type; 3]> = operands.iter().map(|&each| self.type_of(each)).collect();
        if !op.accepts(ty, &types) || self.refused_floats.are_in(op, ty, *types.first()?) {
            return None;
        }
        let dag = &mut self.function.dag;
        let are_constant = operands.iter().all(|&operand| dag[operand].op == Op::Const);
        Some(if are_constant && flags.is_empty() && op != Op::PoisonUnless {
            dag.typed(op, ty, operands)
        } else {
            dag.push(Node::new(op, ty, operands).with_flags(flags))
        })
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.function.dag[value].ty
    }

    fn block(&mut self) -> &mut Block {
        self.function.blocks.last_mut().expect("a block has been started")
    }
}
