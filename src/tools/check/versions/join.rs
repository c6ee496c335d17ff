//! Copies the two versions into the joint DAG.
//!
//! Where a value of the second is proved to refine one of the first, its users read that of the
//! first instead. The code after a rewrite is then the same on both sides again, and costs nothing.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::align::Partners;
use super::flow::{self, ControlFlow, Stretch};
use super::joint::{JointDag, Requirement, Samples, makes_choice};
use super::pointers::{self, BaseId, Bases};
use super::query::{Horizon, LocalClaim};
use crate::ir::{Dag, Facts, Flags, Node, Op, Type, Value, poison};
use crate::machine::target::Machine;
use crate::optimize::region;
use crate::read::{BareStatement, BareWord, Skeleton, StatementId};

/// The prover's budget for one pair of inner values.
const BUDGET: u64 = 4_000;

const HORIZONS: [Horizon; 3] = [Horizon::new(0, 200), Horizon::new(3, 200), Horizon::new(12, 400)];

/// How many values that behave alike on the samples are tried for one.
const MAX_LOOKALIKES: usize = 3;

/// A value of one version in the joint DAG.
#[derive(Clone, Copy)]
pub struct Image {
    /// Over the first version's values, wherever those are known to serve. It may be more poisonous.
    pub merged: Value,
    pub exact: Value,
}

impl Image {
    fn of(value: Value) -> Image {
        Image { merged: value, exact: value }
    }
}

/// One version, and where its values are.
pub struct Version<'s, 'a> {
    pub skeleton: &'s Skeleton<'a>,
    pub stretches: SecondaryMap<StatementId, Stretch>,
    pub bases: SecondaryMap<StatementId, BaseId>,
    /// The conditions that each statement requires, and where.
    pub requirements: Vec<(StatementId, Image, Stretch)>,
    images: Vec<Option<Image>>,
    is_first: bool,
}

impl Version<'_, '_> {
    /// The image of a piece of a result or an operand.
    pub fn image(&self, value: Value) -> Image {
        self.images[value.index()].expect("all statements have been copied")
    }
}

/// What an input of the joint DAG stands for.
#[derive(Clone, Copy)]
pub enum InputSource {
    /// A value of the first version, and the parameter or boundary that defines it.
    Result(Value, StatementId),
    /// The address of a global.
    Address,
    /// Whether a promise is kept that the DAG does not express. The statement is the first to make
    /// it, and is the second version's if the promise `is_new`.
    Promise { statement: StatementId, is_new: bool },
}

pub struct Joiner<'a> {
    /// What is known of the first version's inputs.
    ranges: FxHashMap<Value, Facts>,
    pub joint: JointDag,
    pub bases: Bases<'a>,
    pub sources: FxHashMap<Value, InputSource>,
    pub addresses: FxHashMap<String, Value>,
    /// Float operations that stand for several of the first version's, which could choose apart.
    pub pooled: FxHashSet<Value>,
    promises: FxHashMap<(String, Vec<BareWord<'a>>, Vec<Value>), Value>,
    /// The first version's choosers, and those that the second has been found to have too.
    choosers: FxHashMap<Node, Vec<Value>>,
    identified: FxHashSet<Value>,
    /// The first version's results, before and after the promises that the DAG does not express.
    by_name: FxHashMap<String, [Value; 2]>,
    by_samples: FxHashMap<(Type, Samples), Vec<[Value; 2]>>,
    /// How many nodes the first version has made.
    first_nodes: usize,
}

impl<'a> Joiner<'a> {
    pub fn new(flow: ControlFlow) -> Self {
        Joiner {
            ranges: FxHashMap::default(),
            joint: JointDag::new(flow),
            bases: Bases::default(),
            sources: FxHashMap::default(),
            addresses: FxHashMap::default(),
            pooled: FxHashSet::default(),
            promises: FxHashMap::default(),
            choosers: FxHashMap::default(),
            identified: FxHashSet::default(),
            by_name: FxHashMap::default(),
            by_samples: FxHashMap::default(),
            first_nodes: 0,
        }
    }

    pub fn first<'s>(&mut self, machine: &Machine, skeleton: &'s Skeleton<'a>) -> Version<'s, 'a> {
        for (input, facts) in region::input_ranges(machine, &skeleton.function) {
            let ty = skeleton.function.dag[input].ty;
            self.ranges
                .entry(input)
                .and_modify(|known| *known = known.meet(facts, ty))
                .or_insert(facts);
        }
        let version = self.version(skeleton, None);
        for &(_, image, stretch) in &version.requirements {
            self.joint.assume(Requirement { condition: image.exact, stretch });
        }
        for (id, statement) in &skeleton.statements {
            self.assume_operands(&version, statement, version.stretches[id]);
        }
        self.first_nodes = self.joint.dag.len();
        version
    }

    pub fn second<'s>(
        &mut self,
        skeleton: &'s Skeleton<'a>,
        first: &Version,
        partners: &Partners,
    ) -> Version<'s, 'a> {
        self.version(skeleton, Some((first, partners)))
    }

    fn version<'s>(
        &mut self,
        skeleton: &'s Skeleton<'a>,
        first: Option<(&Version, &Partners)>,
    ) -> Version<'s, 'a> {
        let mut version = Version {
            skeleton,
            stretches: flow::stretches(skeleton),
            bases: SecondaryMap::new(),
            requirements: Vec::new(),
            images: vec![None; skeleton.function.dag.len()],
            is_first: first.is_none(),
        };
        for (id, statement) in &skeleton.statements {
            if statement.is_pure {
                self.pure(&mut version, id);
            } else {
                let partner =
                    first.and_then(|(first, partners)| Some((first, *partners.get(&id)?)));
                self.boundary(&mut version, id, partner);
            }
        }
        // A phi may name a later value.
        for id in skeleton.statements.keys() {
            self.require(&mut version, id);
        }
        version
    }

    /// Gives a parameter or a boundary its inputs, which are those of its partner if it has one.
    fn boundary(
        &mut self,
        version: &mut Version<'_, 'a>,
        id: StatementId,
        partner: Option<(&Version, StatementId)>,
    ) {
        let Skeleton { function, statements, .. } = version.skeleton;
        version.bases[id] = self.bases.of_result(partner.map_or(id, |(_, partner)| partner));
        for (index, &piece) in statements[id].result.pieces.iter().enumerate() {
            let value = unrestricted(&function.dag, piece);
            version.images[value.index()] = Some(match partner {
                Some((first, partner)) => {
                    let piece = first.skeleton.statements[partner].result.pieces[index];
                    first.image(unrestricted(&first.skeleton.function.dag, piece))
                }
                None => {
                    let Node { ty, flags, .. } = function.dag[value];
                    let facts = self.ranges.get(&value).copied().unwrap_or(Facts::unknown(ty));
                    let input = self.joint.input(ty, facts, flags.contains(Flags::NOUNDEF));
                    self.sources.insert(input, InputSource::Result(value, id));
                    Image::of(input)
                }
            });
            self.result(version, id, piece, &[]);
        }
    }

    fn pure(&mut self, version: &mut Version<'_, 'a>, id: StatementId) {
        let statement = &version.skeleton.statements[id];
        let pieces = statement.operands.iter().flat_map(|operand| &operand.value.pieces);
        let operands: Vec<_> =
            pieces.map(|&piece| self.copy(version, piece, statement.block).merged).collect();
        if statement.result.has_pointer {
            version.bases[id] = self.bases.derived(
                statement,
                &version.bases,
                &version.skeleton.function.dag,
                &operands,
            );
        }
        let promises = pointers::hidden_promises(version.skeleton, statement, &operands);
        for &piece in &statement.result.pieces {
            self.result(version, id, piece, &promises);
        }
    }

    /// Copies one piece of a result, and makes it poison unless the hidden `promises` are kept.
    fn result(
        &mut self,
        version: &mut Version<'_, 'a>,
        id: StatementId,
        piece: Value,
        promises: &[pointers::HiddenPromise<'a>],
    ) {
        // It may be an operand as it is, as after an offset of zero.
        if version.images[piece.index()].is_some() {
            return;
        }
        let stretch = version.stretches[id];
        let mut image = self.copy(version, piece, stretch.block);
        let name = version.skeleton.function.names.get(&piece);
        if !version.is_first && image.merged.index() >= self.first_nodes {
            image.merged =
                self.merged(image.merged, name, usize::from(promises.is_empty()), stretch);
        }
        let (bare, ty) = (image.merged, self.joint.dag[image.merged].ty);
        if self.joint.dag[bare].op.arity() == 0 {
            version.images[piece.index()] = Some(image);
            return;
        }
        for (promise, words, operands) in promises {
            let key = (promise.clone(), words.clone(), [&operands[..], &[bare]].concat());
            let is_kept = *self.promises.entry(key).or_insert_with(|| {
                let input = self.joint.input(ty.condition(), Facts::unknown(Type::BOOL), true);
                self.sources.insert(
                    input,
                    InputSource::Promise { statement: id, is_new: !version.is_first },
                );
                input
            });
            image = self.built(image, |dag, value| dag.op(Op::PoisonUnless, &[is_kept, value]));
        }
        version.images[piece.index()] = Some(image);
        if version.is_first {
            let forms = [bare, image.merged];
            self.by_name.extend(name.map(|name| (name.clone(), forms)));
            self.by_samples.entry((ty, self.joint.samples[bare.index()])).or_default().push(forms);
        } else if image.merged.index() < self.first_nodes {
            self.joint.settle(image.merged);
        }
    }

    /// A value of the first version that `value` refines at `stretch`, or else itself.
    fn merged(
        &mut self,
        value: Value,
        name: Option<&String>,
        form: usize,
        stretch: Stretch,
    ) -> Value {
        let (joint, ty) = (&self.joint, self.joint.dag[value].ty);
        let samples = joint.samples[value.index()];
        // A number is no sign of being the same value, but flags may excuse a few differences.
        let is_plausible = |other: &Value| {
            let agreements =
                samples.iter().zip(joint.samples[other.index()]).filter(|(a, b)| *a == b);
            joint.dag[*other].ty == ty && agreements.count() * 4 >= samples.len()
        };
        let namesake = name
            .and_then(|name| self.by_name.get(name))
            .map(|forms| forms[form])
            .filter(is_plausible);
        let alike =
            self.by_samples.get(&(ty, samples)).into_iter().flatten().map(|forms| forms[form]);
        let (unused, used): (Vec<_>, Vec<_>) =
            alike.filter(|&it| Some(it) != namesake).partition(|&it| !joint.is_settled(it));
        let others = unused.into_iter().chain(used.into_iter().rev()).take(MAX_LOOKALIKES);
        let serves = |&other: &Value| {
            LocalClaim { pairs: vec![(other, value)], stretch }.holds(
                &mut self.joint,
                &HORIZONS,
                BUDGET,
            )
        };
        namesake.into_iter().chain(others).find(serves).unwrap_or(value)
    }

    fn copy(&mut self, version: &mut Version, value: Value, block: usize) -> Image {
        if let Some(image) = version.images[value.index()] {
            return image;
        }
        let function = &version.skeleton.function;
        let mut node = function.dag[value];
        node.flags.remove(Flags::NOUNDEF);
        if poison::can_trap(&node) {
            node.flags.remove(Flags::PARTIAL);
        }
        let image = if node.op == Op::Input {
            Image::of(self.address(&function.names[&value], node.ty))
        } else {
            node.operands().iter().for_each(|&operand| _ = self.copy(version, operand, block));
            let merged = ordered(node.map_operands(|operand| version.image(operand).merged));
            let exact = ordered(node.map_operands(|operand| version.image(operand).exact));
            let image = Image::of(self.add(merged, version.is_first, block));
            match exact == merged {
                true => image,
                false if makes_choice(&node) => {
                    Image { exact: self.joint.build(|dag| dag.push(exact)), ..image }
                }
                false => Image { exact: self.joint.build(|dag| dag.add(exact)), ..image },
            }
        };
        version.images[value.index()] = Some(image);
        image
    }

    fn address(&mut self, global: &str, ty: Type) -> Value {
        // A name has another type only in a module that is not valid.
        if let Some(&known) = self.addresses.get(global).filter(|&&it| self.joint.dag[it].ty == ty)
        {
            return known;
        }
        let input = self.joint.input(ty, Facts::unknown(ty), true);
        self.sources.insert(input, InputSource::Address);
        self.addresses.insert(global.to_owned(), input);
        input
    }

    /// Equal float operations are one. Each `freeze` of the second version needs its own in the first.
    fn add(&mut self, node: Node, is_first: bool, block: usize) -> Value {
        let is_freeze = node.op == Op::Freeze;
        if is_freeze && self.joint.is_noundef[node.operands()[0].index()] {
            return node.operands()[0];
        } else if !makes_choice(&node) {
            return self.joint.build(|dag| dag.add(node));
        }
        let is_free = |it: &&Value| match is_first {
            true => !is_freeze,
            false => self.joint.is_open(**it, block) || !is_freeze && self.identified.contains(it),
        };
        let Some(&same) = self.choosers.get(&node).into_iter().flatten().find(is_free) else {
            let value = self.joint.build(|dag| dag.push(node));
            if is_first {
                self.choosers.entry(node).or_default().push(value);
                self.joint.choosers.insert(value, block);
            }
            return value;
        };
        if is_first {
            self.pooled.insert(same);
        } else {
            self.identified.insert(same);
            self.joint.settle(same);
        }
        same
    }

    /// Records the conditions without which a statement has undefined behaviour of its own.
    fn require(&mut self, version: &mut Version, id: StatementId) {
        let Skeleton { function, statements, .. } = version.skeleton;
        let (statement, stretch) = (&statements[id], version.stretches[id]);
        let mut conditions = Vec::new();
        for operand in &statement.operands {
            for &piece in &operand.value.pieces {
                let image = self.copy(version, piece, stretch.block);
                if flow::is_assumption(statement) {
                    conditions.push((image, stretch));
                } else if operand.value.is_noundef {
                    conditions.push((self.is_defined(image), stretch));
                }
            }
        }
        for &assumption in &statement.assumptions {
            conditions.push((self.copy(version, assumption, 0), stretch));
        }
        for &piece in &statement.result.pieces {
            if statement.result.is_noundef {
                let is_defined = self.is_defined(version.image(piece));
                conditions.push((is_defined, stretch.after(statement)));
            }
            let node = function.dag[piece];
            if poison::can_trap(&node) && statement.opcode == node.op.name() {
                let [a, b] = [0, 1].map(|at| version.image(node.operands()[at]));
                let [merged, exact] = [[a.merged, b.merged], [a.exact, b.exact]].map(|operands| {
                    self.joint.build(|dag| can_divide(dag, Node::new(node.op, node.ty, &operands)))
                });
                conditions.push((Image { merged, exact }, stretch));
            }
        }
        version.requirements.extend(conditions.into_iter().map(|(image, at)| (id, image, at)));
    }

    /// Records what the first version's use of an address or a condition shows of it. The second
    /// has the same statement, so it needs no proof of these.
    fn assume_operands(&mut self, version: &Version, statement: &BareStatement, stretch: Stretch) {
        let operand = match statement.opcode {
            "br" | "switch" => statement.operands.first().filter(|it| it.definition.is_some()),
            _ => pointers::address(statement),
        };
        let Some(&[piece]) = operand.map(|it| &it.value.pieces[..]) else { return };
        let value = version.image(piece).exact;
        let condition = self.joint.build(|dag| poison::true_unless_poison(dag, value));
        self.joint.assume(Requirement { condition, stretch });
        if let ("br", &[taken, other]) =
            (statement.opcode, &version.skeleton.successors[statement.block][..])
            && self.joint.dag[value].ty == Type::BOOL
        {
            for (block, condition) in
                [(taken, value), (other, self.joint.build(|dag| dag.not(value)))]
            {
                if self.joint.flow.entries[block] == 1 && block > 0 {
                    self.joint
                        .assume(Requirement { condition, stretch: Stretch { block, stops: 0 } });
                }
            }
        }
    }

    /// The condition that `noundef` states. Two reads of `undef` need not be equal.
    fn is_defined(&mut self, image: Image) -> Image {
        match [image.merged, image.exact].iter().any(|it| self.joint.has_undef[it.index()]) {
            true => self.built(image, |dag, value| dag.op(Op::Eq, &[value, value])),
            false => self.built(image, poison::true_unless_poison),
        }
    }

    fn built(&mut self, image: Image, build: impl Fn(&mut Dag, Value) -> Value) -> Image {
        self.joint
            .build(|dag| Image { merged: build(dag, image.merged), exact: build(dag, image.exact) })
    }
}

/// The input under the `range` and other promises of a parameter or a boundary's result.
pub fn unrestricted(dag: &Dag, value: Value) -> Value {
    match dag[value].op {
        Op::PoisonUnless => unrestricted(dag, dag[value].operands()[1]),
        _ => value,
    }
}

/// `node` with operands that commute in one order. An address does not commute with its offset.
fn ordered(node: Node) -> Node {
    let commutes =
        node.op.is_commutative() && !node.flags.intersects(Flags::NUSW | Flags::IN_BOUNDS);
    let mut operands = node.operands().to_vec();
    if commutes {
        operands[..2].sort_unstable();
    }
    let mut operands = operands.into_iter();
    node.map_operands(|_| operands.next().expect("there are as many"))
}

/// The condition that `division` is defined. Only by -1 does the dividend's poison matter.
fn can_divide(dag: &mut Dag, division: Node) -> Value {
    let (ty, dividend, divisor) = (division.ty, division.operands()[0], division.operands()[1]);
    let [zero, minus_one, least] =
        [0, u128::MAX, 1 << (ty.bits() - 1)].map(|bits| dag.splat(ty, bits));
    let is_nonzero = dag.op(Op::Ne, &[divisor, zero]);
    if !poison::can_overflow(dag, &division) {
        return is_nonzero;
    }
    let (negates, fits) =
        (dag.op(Op::Eq, &[divisor, minus_one]), dag.op(Op::Ne, &[dividend, least]));
    dag.op(Op::Select, &[negates, fits, is_nonzero])
}
