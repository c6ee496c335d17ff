//! The values of a window under the names that the dump gives them.
//!
//! A window is a copy of a copy of the function's DAG, and keeps no names, which would slow every
//! run. They are found again by walking both DAGs down from the outputs while they agree.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Dag, Function, Op, Value, print};
use crate::optimize::region::{Placement, Region, ValueId, Window};
use crate::optimize::{Plan, VectorForm, WindowRun};

/// The input of a window, as its reader knows it.
#[derive(Default)]
pub struct SourceValues {
    /// Each value that the outputs need, but for constants. One that the dump does not have is `n`
    /// and a number.
    pub names: BTreeMap<Value, String>,
    /// The values that the dump names.
    pub named: FxHashSet<Value>,
    /// One line for each operation, operands first.
    pub definitions: Vec<String>,
    /// The names of the window's inputs. A register that is wider than its argument ends in `.reg`.
    pub registers: Vec<String>,
}

/// For each window of a region, the function's value that each of its own stands for.
pub fn origins(
    function: &Function,
    region: &Region,
    plan: Plan,
    windows: &[WindowRun],
) -> Vec<FxHashMap<Value, Value>> {
    let (mut passed, mut all) = (FxHashMap::default(), Vec::new());
    for WindowRun { window, .. } in windows.iter().rev() {
        let output = |&(id, placement): &(ValueId, Placement)| {
            let origin = match id {
                ValueId::Output(index, _) => region.outputs[index].origin,
                _ => *passed.get(&id)?,
            };
            Some((whole(&window.dag, placement.value, &function.dag, origin)?, origin))
        };
        let mut pending: Vec<_> = window.outputs.iter().filter_map(output).collect();
        let mut origins = FxHashMap::default();
        while let Some((value, origin)) = pending.pop() {
            let (ours, theirs) = (&window.dag[value], &function.dag[origin]);
            let is_split = ours.ty.is_vector() && plan.vectors == VectorForm::Lanes;
            if ours.ty == theirs.ty && !origins.contains_key(&value) {
                origins.insert(value, origin);
                if ours.op == theirs.op && !is_split {
                    let operands = ours.operands().iter().copied();
                    pending.extend(operands.zip(theirs.operands().iter().copied()));
                }
            }
        }
        let inputs = window.inputs.iter();
        passed.extend(inputs.filter_map(|(id, at)| Some((*id, *origins.get(&at.value)?))));
        all.push(origins);
    }
    all.reverse();
    all
}

/// The value of which an output is a piece or an extension.
fn whole(dag: &Dag, mut value: Value, source: &Dag, origin: Value) -> Option<Value> {
    while dag[value].ty != source[origin].ty {
        use Op::*;
        matches!(dag[value].op, Trunc | Hi | Lo | Bitcast | ZExt | SExt | Extract).then_some(())?;
        value = dag[value].operands()[0];
    }
    Some(value)
}

impl SourceValues {
    pub fn new(
        function: &Function,
        window: &Window,
        origins: &FxHashMap<Value, Value>,
        input_names: &[String],
    ) -> SourceValues {
        let dag = &window.dag;
        let inputs = || window.inputs.iter().map(|(_, at)| at.value).zip(input_names);
        // An argument that is put together from registers is still one value to its reader.
        let is_argument = |value: &Value| {
            origins.get(value).is_some_and(|&origin| function.dag[origin].op == Op::Input)
        };
        let mut is_needed = vec![false; dag.len()];
        window.outputs.iter().for_each(|(_, at)| is_needed[at.value.index()] = true);
        let mut given: FxHashMap<Value, &String> = origins
            .iter()
            .filter_map(|(&value, it)| Some((value, function.names.get(it)?)))
            .collect();
        for (value, node) in dag.iter().rev() {
            if is_needed[value.index()] && !is_argument(&value) {
                // A condition for poison is the reader's doing, and no operation of the dump.
                let operands = &node.operands()[usize::from(node.op == Op::PoisonUnless)..];
                operands.iter().for_each(|each| is_needed[each.index()] = true);
                if let (Op::PoisonUnless, Some(&name)) = (node.op, given.get(&value)) {
                    given.entry(operands[0]).or_insert(name);
                }
            }
        }
        let seen = |value: &Value| {
            let inner =
                |&it: &Value| (dag[it].op == Op::PoisonUnless).then(|| dag[it].operands()[1]);
            std::iter::successors(Some(*value), inner).last().unwrap_or(*value)
        };
        let mut source = SourceValues::default();
        for (value, node) in dag.iter().filter(|(value, _)| is_needed[value.index()]) {
            let own = match node.op {
                Op::Const | Op::Poison | Op::PoisonUnless => continue,
                Op::Input => inputs()
                    .find(|&(each, _)| (dag[each].op, dag[each].payload) == (node.op, node.payload))
                    .map(|(_, name)| name),
                _ => given.get(&value).copied(),
            };
            source.named.extend(own.map(|_| value));
            let name = own.cloned().unwrap_or_else(|| format!("n{}", source.names.len()));
            if !node.operands().is_empty() && !is_argument(&value) {
                let operand = |each: &Value| match (source.names.get(&seen(each)), &dag[seen(each)])
                {
                    (Some(name), _) => name.clone(),
                    (None, node) if node.op == Op::Poison => "poison".to_owned(),
                    (None, node) => print::constant(node.ty, node.payload),
                };
                let operation = match node.op {
                    Op::SelfXor => print::operation(
                        Op::Xor,
                        node.ty,
                        [0, 0].map(|at| operand(&node.operands()[at])),
                    ),
                    op => print::operation(op, node.ty, node.operands().iter().map(operand)),
                };
                source.definitions.push(format!("{name} = {operation}"));
            }
            source.names.insert(value, name);
        }
        let register = |(value, name): (Value, &String)| {
            let is_other =
                |(each, other): (&Value, &String)| other == name && dag[*each].ty != dag[value].ty;
            if source.names.iter().any(is_other) { format!("{name}.reg") } else { name.clone() }
        };
        SourceValues { registers: inputs().map(register).collect(), ..source }
    }
}
