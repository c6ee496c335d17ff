//! Replays the log of an e-graph on terms, so that every equality in it has a derivation.
//!
//! egg's explanations slow saturation several times over. The log costs nothing, but it speaks of
//! classes, and a class does not say which of its members a rule matched. The replay finds that out
//! by matching again, round by round, against only what was known when the round began.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use egg::{Id, Language};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::congruence::{CongruenceClosure, Justification, StepId, TermId};
use super::study::Study;
use super::term_search::{self, TermMatch, TermReader};
use crate::ir::{Op, OpSet, Type, evaluate};
use crate::machine::expr::{Algebra, Dimensions, Expr, Head};
use crate::optimize::egraph::{Application, ClassData, ENode, Graph, RuleId, SEARCHERS};

/// How far below a folded operation a constant is looked for that its facts may rest on.
const FACT_DEPTH: u32 = 3;

/// How far below a class that a searcher reused the values are looked for that it shares with the match.
const SHARED_DEPTH: usize = 2;

pub struct Replay<'a> {
    study: &'a Study<'a>,
    pub closure: CongruenceClosure,
    pub steps: PrimaryMap<StepId, DerivationStep<'a>>,
    /// The uses of rules that came too late to change anything, if they were logged.
    pub redundant: Vec<DerivationStep<'a>>,
    /// The term of each value of the window.
    pub values: Vec<Option<TermId>>,
    /// How many terms are the input's.
    pub imported: usize,
    /// A term for each of egg's ids so far.
    ids: Vec<TermId>,
    makers: SecondaryMap<TermId, Option<StepId>>,
    /// How many of the logged folds have been replayed.
    folds: usize,
}

/// One equality, between two terms.
pub struct DerivationStep<'a> {
    pub cause: StepCause<'a>,
    pub round: u32,
    pub from: TermId,
    pub to: TermId,
    pub matched: TermMatch,
    /// The terms of a written rule's variables.
    pub variables: SmallVec<[TermId; 4]>,
}

#[derive(Clone, Copy)]
pub enum StepCause<'a> {
    Applied(&'a Application),
    /// Import gave an operation the target's behaviour outside LLVM's domain.
    Refined(RuleId),
    /// The analyses found it to be constant.
    Folded,
}

impl StepCause<'_> {
    pub fn rule(self) -> Option<RuleId> {
        match self {
            StepCause::Applied(application) => Some(application.rule),
            StepCause::Refined(rule) => Some(rule),
            StepCause::Folded => None,
        }
    }
}

/// The terms by which a searcher's new nodes name the classes that were there before.
type OperandTerms = FxHashMap<Id, TermId>;

impl<'a> Replay<'a> {
    pub fn new(study: &'a Study<'a>) -> Replay<'a> {
        let (closure, steps, redundant, values, ids, makers) = Default::default();
        let mut replay =
            Replay { study, closure, steps, redundant, values, imported: 0, ids, makers, folds: 0 };
        replay.import();
        let (history, mut done) = (&study.graph.history, 0);
        let mut late = study.graph.hooks.redundant.iter().flatten().peekable();
        let reads_table = |application: &Application| {
            let rule = study.optimizer.rule(application.rule).written();
            rule.is_some_and(|rule| matches!(rule.left.head, Head::Table(_)))
        };
        // Rules on truth tables see those of their own round, and each find of search sees the last.
        let is_one_round = |a: &Application, b: &Application| {
            a.round == b.round && b.rule != RuleId::Enumerator && reads_table(a) == reads_table(b)
        };
        for round in history.chunk_by(is_one_round) {
            let number = round[0].round;
            let late = std::iter::from_fn(|| late.next_if(|each| each.round <= number));
            let late: Vec<_> = late.map(|each| replay.matched(each).0).collect();
            done += round.len();
            replay.round(round, done);
            replay.add_redundant(late);
        }
        replay.add_redundant(late.map(|each| replay.matched(each).0).collect());
        replay.add_nodes(study.graph.size(), &OperandTerms::default());
        for (id, &term) in (0usize..).map(Id::from).zip(&replay.ids) {
            // Search unites some classes without an entry in the log.
            let canonical = replay.ids[usize::from(study.graph.egraph.find(id))];
            replay.closure.unite(term, canonical, Justification::Given);
        }
        replay
    }

    /// A term in a class.
    pub fn term(&self, id: Id) -> TermId {
        self.ids[usize::from(id)]
    }

    /// The steps that made what a step matched: the unions within it, and its top operation.
    pub fn premises(&self, step: &DerivationStep) -> BTreeSet<StepId> {
        let mut premises: BTreeSet<StepId> = self.makers[step.from].into_iter().collect();
        self.closure.explain(&step.matched.pairs, |each| _ = premises.insert(each));
        premises
    }

    /// The term of which a step made this one.
    pub fn rewritten(&self, term: TermId) -> Option<TermId> {
        let step = &self.steps[self.makers[term]?];
        (step.to == term && step.from < term).then_some(step.from)
    }

    /// The steps that made the operations of a match.
    pub fn makers(&self, matched: &TermMatch) -> impl Iterator<Item = StepId> {
        matched.operations.iter().filter_map(|&term| self.makers[term])
    }

    /// Some steps, with all that they rest on.
    pub fn with_premises(&self, mut steps: BTreeSet<StepId>) -> BTreeSet<StepId> {
        let mut pending: Vec<StepId> = steps.iter().copied().collect();
        while let Some(step) = pending.pop() {
            let premises = self.premises(&self.steps[step]).into_iter();
            pending.extend(premises.filter(|&each| steps.insert(each)));
        }
        steps
    }

    fn graph(&self) -> &'a Graph {
        self.study.graph
    }

    fn import(&mut self) {
        let (dag, log) = (&self.study.window.run.window.dag, &self.study.saturated.imported.log);
        for ((_, node), class) in dag.iter().zip(&log.classes) {
            let operands = node.operands().iter().filter_map(|each| self.values[each.index()]);
            let operands: SmallVec<[TermId; 3]> = operands.collect();
            let term = class.map(|_| match node.op {
                Op::Const | Op::Poison => self.closure.add(constant(node.ty, node.payload)),
                Op::Input => self.closure.add(ENode::leaf(Op::Input, node.ty, node.payload)),
                Op::PoisonUnless => operands[1],
                Op::Freeze => operands[0],
                op => self.closure.add(operation(op, node.ty, &operands)),
            });
            self.values.push(term);
        }
        self.add_nodes(log.size, &OperandTerms::default());
        self.imported = self.closure.len();
        for &(a, b) in &log.aliases {
            self.closure.unite(self.term(a), self.term(b), Justification::Given);
        }
        self.replay_folds(0);
        for (value, _) in dag.iter() {
            let (Some(from), Some(id)) = (self.values[value.index()], log.classes[value.index()])
            else {
                continue;
            };
            let refinement = log.refined.iter().find(|(each, _)| *each == value);
            match (refinement, self.term(id)) {
                (_, to) if self.closure.are_equal(from, to) => {}
                (Some(&(_, rule)), to) => self.add_step(StepCause::Refined(rule), 0, from, to),
                (None, to) => self.join(from, to, 0),
            }
        }
    }

    /// Replays the applications of one round, after which `done` have been replayed.
    fn round(&mut self, applications: &'a [Application], done: usize) {
        let matches: Vec<_> = applications.iter().map(|each| self.matched(each)).collect();
        let (size, mut results) = (self.ids.len(), Vec::new());
        for (application, (mut step, operands)) in applications.iter().zip(matches) {
            let first = self.closure.len();
            let right = self.right_side(application, &step.variables);
            self.add_nodes(application.added.end, &operands);
            if usize::from(application.matched) >= size {
                step.from = self.term(application.matched);
            }
            let named = operands.get(&application.result).copied();
            step.to = right.or(named).unwrap_or(self.term(application.result));
            results.push((step.to, self.term(application.result)));
            let (from, to) = (step.from, step.to);
            let id = self.steps.push(step);
            self.set_maker(first..self.closure.len(), id);
            self.closure.unite(from, to, Justification::Step(id));
        }
        self.replay_folds(done);
        // The e-graph folds an operation on constants without a trace, and the replay may have
        // learned of one of them later.
        results
            .into_iter()
            .for_each(|(ours, theirs)| self.join(ours, theirs, applications[0].round));
    }

    fn set_maker(&mut self, terms: Range<usize>, step: StepId) {
        terms.for_each(|term| self.makers[TermId::from_u32(term as u32)] = Some(step));
    }

    /// What an application matched, among the terms so far. Its result is not known yet.
    fn matched(&self, application: &'a Application) -> (DerivationStep<'a>, OperandTerms) {
        let known = |id: Id| self.ids.get(usize::from(id)).copied();
        // A searcher may also unite a class that it has just made. `round` then mends this.
        let from = self.closure.oldest(known(application.matched).unwrap_or(self.ids[0]));
        let (cause, round) = (StepCause::Applied(application), application.round);
        let (matched, variables, mut operands): (_, _, OperandTerms) = Default::default();
        let mut step = DerivationStep { cause, round, from, to: from, matched, variables };
        let bindings = application.bindings.iter().filter_map(|&id| known(id));
        let bindings: SmallVec<[TermId; 4]> = bindings.collect();
        if let Some(rule) = self.study.optimizer.rule(application.rule).written() {
            let (names, found) = (vec![None; bindings.len()], &mut step.matched);
            let mut left = LeftSide { closure: &self.closure, bindings: &bindings, names, found };
            let top = match rule.left.head {
                Head::Table(_) => left.truth_table(&rule.left, &application.dimensions, from),
                _ => rule.left.fold(&application.dimensions, &mut left).flatten(),
            };
            let names = left.names.into_iter().zip(&bindings);
            step.variables = names.map(|(name, &bound)| name.unwrap_or(bound)).collect();
            step.from = top.map_or(from, |(term, _)| term);
            for variable in &mut step.variables {
                if let Some(constant) = self.closure.constant(*variable) {
                    step.matched.pairs.push((std::mem::replace(variable, constant), constant));
                }
            }
        } else if known(application.matched).is_some() {
            operands = self.searched(application, &bindings, &mut step);
        }
        (step, operands)
    }

    /// Finds what a searcher read in the class of `step.from`.
    fn searched(
        &self,
        application: &Application,
        bindings: &[TermId],
        step: &mut DerivationStep,
    ) -> OperandTerms {
        let closure = &self.closure;
        let ops = match application.rule {
            RuleId::Searcher(index) => SEARCHERS[index].reads,
            _ => OpSet::MAX,
        };
        let reader = TermReader::Searcher { ops, imported: self.imported };
        let search = |term: TermId, leaves: &[TermId]| {
            let mut found = term_search::find(closure, term, leaves, reader).unwrap_or_default();
            let top = found.operations.first().map(|_| found.pairs.remove(0).1);
            (top.unwrap_or(term), found)
        };
        let named = |found: &TermMatch, leaf| {
            found.leaves.iter().copied().find(|&it| closure.are_equal(it, leaf))
        };
        let (read, class) = (self.older_classes(application.result), step.from);
        let mut leaves: Vec<TermId> =
            read.iter().map(|&id| closure.oldest(self.term(id))).collect();
        (step.from, step.matched) = search(class, &leaves);
        let (mut operands, mut beside) = (OperandTerms::default(), Vec::new());
        for (&id, &leaf) in read.iter().zip(&leaves) {
            let below = named(&step.matched, leaf);
            beside.extend(below.is_none().then_some((id, leaf)));
            operands.insert(id, below.unwrap_or(leaf));
        }
        if beside.is_empty() {
            return operands;
        }
        // A class that is not below the match was read too, down to values that the two share.
        leaves.retain(|&leaf| named(&step.matched, leaf).is_some());
        let mut shared: Vec<TermId> = leaves.iter().chain(bindings).copied().collect();
        let mut level: Vec<TermId> = beside.iter().map(|each| each.1).collect();
        for _ in (0..SHARED_DEPTH).filter(|_| bindings.is_empty()) {
            let tops = level.iter().filter_map(|&it| search(it, &[]).1.operations.first().copied());
            let below = tops.flat_map(|top| closure.operands(top));
            level = below.filter(|&it| closure.constant(it).is_none()).collect();
            shared.extend(&level);
        }
        shared.retain(|&it| !closure.are_equal(it, class));
        (step.from, step.matched) = search(class, &shared);
        for (id, leaf) in beside {
            let (top, found) = search(leaf, &step.matched.leaves);
            step.matched.pairs.extend(found.pairs);
            operands.insert(id, top);
        }
        operands
    }

    /// The classes, but for constants, that the new nodes under `result` read from earlier rounds.
    fn older_classes(&self, result: Id) -> SmallVec<[Id; 4]> {
        let (mut pending, mut seen) = (vec![result], FxHashSet::default());
        let mut older = SmallVec::new();
        while let Some(id) = pending.pop() {
            match self.ids.get(usize::from(id)) {
                _ if !seen.insert(id) => {}
                Some(&term) => older.extend(self.closure.constant(term).is_none().then_some(id)),
                None => pending.extend(self.graph().egraph.id_to_node(id).children()),
            }
        }
        older
    }

    /// The right side of a written rule on its variables' terms, unless it asks for their facts.
    fn right_side(&mut self, application: &Application, variables: &[TermId]) -> Option<TermId> {
        let rule = self.study.optimizer.rule(application.rule).written()?;
        let mut right = RightSide { closure: &mut self.closure, variables };
        rule.right.fold(&application.dimensions, &mut right)
    }

    fn add_redundant(&mut self, steps: Vec<DerivationStep<'a>>) {
        for mut step in steps {
            if let StepCause::Applied(application) = step.cause
                && let Some(to) = self.right_side(application, &step.variables)
            {
                step.to = to;
                self.redundant.push(step);
            }
        }
    }

    /// Gives a term to each of egg's nodes up to `size`.
    fn add_nodes(&mut self, size: usize, operands: &OperandTerms) {
        for id in (self.ids.len()..size).map(Id::from) {
            let term = |id| match self.closure.constant(self.term(id)) {
                Some(constant) => constant,
                None => operands.get(&id).copied().unwrap_or(self.term(id)),
            };
            let node = self.graph().egraph.id_to_node(id).map_children(|id| term(id).operand());
            let term = self.closure.lookup(node).unwrap_or_else(|| self.closure.add(node));
            self.closure.set_id(term, id);
            self.ids.push(term);
        }
    }

    /// Replays the folds that came before the application with this index.
    fn replay_folds(&mut self, applications: usize) {
        let graph = self.graph();
        let round = applications.checked_sub(1).map_or(0, |last| graph.history[last].round);
        while let Some(fold) = graph.folds.get(self.folds)
            && fold.applications <= applications
        {
            self.folds += 1;
            self.add_nodes(
                usize::from(fold.class.max(fold.constant)) + 1,
                &OperandTerms::default(),
            );
            let (class, to) = (self.term(fold.class), self.term(fold.constant));
            if !self.closure.are_equal(class, to) {
                let from = self.closure.members(class).filter(|&each| self.folds_alone(each)).min();
                self.join(from.unwrap_or(self.closure.oldest(class)), to, round);
            }
        }
    }

    /// Whether the facts of its operands make a term constant.
    fn folds_alone(&self, term: TermId) -> bool {
        let known = |operand| Some(self.graph().known(self.closure.id(operand)?));
        let operands: Option<SmallVec<[_; 3]>> = self.closure.operands(term).map(known).collect();
        let ENode { op, ty, .. } = self.closure.node(term);
        let operands = operands.filter(|all| !all.is_empty() && op != Op::Bitop3);
        operands.is_some_and(|operands| ClassData::of(op, ty, &operands).constant.is_some())
    }

    /// Unites two terms that the e-graph has in one class, though no rule put them there.
    fn join(&mut self, from: TermId, to: TermId, round: u32) {
        match self.closure.constant(to) {
            _ if self.closure.are_equal(from, to) => {}
            Some(constant) => self.add_step(StepCause::Folded, round, from, constant),
            None => self.closure.unite(from, to, Justification::Given),
        }
    }

    /// Adds a step that matched no pattern. It rests on the constants just below it.
    fn add_step(&mut self, cause: StepCause<'a>, round: u32, from: TermId, to: TermId) {
        let (mut matched, variables): (TermMatch, _) = Default::default();
        let mut pending = vec![(from, FACT_DEPTH)];
        while let Some((term, depth)) = pending.pop() {
            for operand in self.closure.operands(term) {
                match self.closure.constant(operand) {
                    Some(constant) => matched.pairs.push((operand, constant)),
                    None => pending.extend((depth > 1).then(|| (operand, depth - 1))),
                }
            }
        }
        let step = self.steps.push(DerivationStep { cause, round, from, to, matched, variables });
        self.closure.unite(from, to, Justification::Step(step));
    }
}

fn constant(ty: Type, bits: u128) -> ENode {
    ENode::leaf(Op::Const, ty, bits)
}

fn operation(op: Op, ty: Type, operands: &[TermId]) -> ENode {
    ENode::new(op, ty, &operands.iter().map(|each| each.operand()).collect::<SmallVec<[_; 3]>>())
}

/// A pattern as the terms that it matched. A variable takes the term that its user names, so that
/// a step rests on no union that only chose the representative of a class.
struct LeftSide<'a> {
    closure: &'a CongruenceClosure,
    bindings: &'a [TermId],
    names: Vec<Option<TermId>>,
    found: &'a mut TermMatch,
}

/// A term in the class that a pattern matched, and the variable if that is all the pattern is.
type MatchedPart = (TermId, Option<usize>);

impl LeftSide<'_> {
    /// Takes `term` as the match of an operation, whose operands matched `parts`.
    fn take(&mut self, term: TermId, parts: &[MatchedPart]) -> Option<MatchedPart> {
        for (named, &(part, variable)) in self.closure.operands(term).zip(parts) {
            let read = variable.map_or(part, |index| *self.names[index].get_or_insert(named));
            self.found.pairs.push((named, read));
        }
        self.found.operations.insert(0, term);
        Some((term, None))
    }

    /// A truth table matches with its operands in any order.
    fn truth_table(
        &mut self,
        pattern: &Expr,
        dimensions: &Dimensions,
        class: TermId,
    ) -> Option<MatchedPart> {
        let parts = pattern.operands.iter().map(|each| each.fold(dimensions, self).flatten());
        let (parts, closure) = (parts.collect::<Option<Vec<_>>>()?, self.closure);
        let mut tables = closure.members(class).filter(|&it| closure.node(it).op == Op::Bitop3);
        let (term, parts) = tables.find_map(|term| {
            let part = |named| parts.iter().copied().find(|part| closure.are_equal(part.0, named));
            Some((term, closure.operands(term).map(part).collect::<Option<Vec<_>>>()?))
        })?;
        self.take(term, &parts)
    }
}

impl Algebra for LeftSide<'_> {
    type Item = Option<MatchedPart>;

    fn variable(&mut self, index: usize, _: Type) -> Option<Self::Item> {
        Some(self.bindings.get(index).map(|&term| (term, Some(index))))
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Self::Item {
        Some((self.closure.lookup(constant(ty, bits))?, None))
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Self::Item], _: Type) -> Self::Item {
        let mut parts: SmallVec<[_; 3]> = operands.iter().copied().collect::<Option<_>>()?;
        let classes: SmallVec<[TermId; 3]> = parts.iter().map(|part| part.0).collect();
        let term = self.closure.lookup(operation(op, ty, &classes))?;
        if !self.closure.are_equal(self.closure.operands(term).next()?, classes[0]) {
            parts.swap(0, 1);
        }
        self.take(term, &parts)
    }
}

/// An expression as a term, with operations on constants folded as the e-graph folds them.
struct RightSide<'a> {
    closure: &'a mut CongruenceClosure,
    variables: &'a [TermId],
}

impl Algebra for RightSide<'_> {
    type Item = TermId;

    fn variable(&mut self, index: usize, _: Type) -> Option<TermId> {
        self.variables.get(index).copied()
    }

    fn constant(&mut self, ty: Type, bits: u128) -> TermId {
        self.closure.add(constant(ty, bits))
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[TermId], source: Type) -> TermId {
        let nodes = || operands.iter().map(|&each| self.closure.node(each));
        if nodes().all(|node| node.op == Op::Const) {
            let bits = std::array::from_fn(|at| nodes().nth(at).map_or(0, |node| node.payload));
            return self.constant(ty, evaluate(op, ty, source, bits));
        }
        self.closure.add(operation(op, ty, operands))
    }
}
