//! A few operations of a function, cut out with all that is known of their operands.

use rustc_hash::FxHashMap;

use super::cone::copy_cone;
use super::interface::{Placement, Region, RegionInput, RegionOutput};
use super::pieces::{Residence, assemble, disassemble, place};
use crate::ir::{Dag, Facts, Flags, Node, Op, Type, Value};
use crate::machine::target::Machine;

/// Unlike a [`Region`], it has the source's own values as inputs and outputs, in no registers yet.
#[derive(Clone, Default)]
pub struct Fragment {
    /// Its inputs are numbered as `inputs` are.
    pub dag: Dag,
    pub inputs: Vec<LiveIn>,
    pub outputs: Vec<(Value, Residence)>,
    /// Whether its constants are put in registers less often than it runs: before a loop, or once
    /// for many fragments like it.
    pub shares_constants: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LiveIn {
    pub value: Value,
    pub residence: Residence,
    /// What holds of each lane that is not poison.
    pub facts: Facts,
    pub is_noundef: bool,
}

/// Equal for fragments that are the same in all but their names.
pub type FragmentKey = (Vec<Node>, Vec<LiveIn>, Vec<(Value, Residence)>, bool);

impl Fragment {
    /// The part of `source` between `inputs` and `outputs`, unless that reads another input.
    pub fn cut(
        source: &Dag,
        inputs: &[LiveIn],
        outputs: &[(Value, Residence)],
    ) -> Option<Fragment> {
        let (mut fragment, mut copies) = (Fragment::default(), FxHashMap::default());
        for input in inputs {
            let value = fragment.dag.input(source[input.value].ty);
            if input.is_noundef {
                fragment.dag.flag(value, Flags::NOUNDEF);
            }
            copies.entry(input.value).or_insert(value);
            fragment.inputs.push(LiveIn { value, ..*input });
        }
        let (roots, mut is_closed) = (outputs.iter().map(|output| output.0), true);
        let copies = copy_cone(source, roots, &mut fragment.dag, |value, dag| {
            match (source[value].op, copies.get(&value)) {
                (Op::Const, _) => None,
                (Op::Input, None) => {
                    is_closed = false;
                    Some(dag.input(source[value].ty))
                }
                (_, copy) => copy.copied(),
            }
        });
        fragment.outputs.extend(outputs.iter().map(|(value, place)| (copies[value], *place)));
        is_closed.then_some(fragment)
    }

    /// The fragment of another DAG that has these values in the places of this one's.
    pub fn recut(
        &self,
        source: &Dag,
        inputs: impl Iterator<Item = Option<Value>>,
        outputs: impl Iterator<Item = Option<Value>>,
    ) -> Option<Fragment> {
        let alike = |old, new: Option<Value>| new.filter(|&it| source[it].ty == self.dag[old].ty);
        let inputs = self.inputs.iter().zip(inputs);
        let inputs =
            inputs.map(|(old, new)| Some(LiveIn { value: alike(old.value, new)?, ..*old }));
        let outputs = self.outputs.iter().zip(outputs);
        let outputs = outputs.map(|(old, new)| Some((alike(old.0, new)?, old.1)));
        let inputs: Vec<_> = inputs.collect::<Option<_>>()?;
        Fragment::cut(source, &inputs, &outputs.collect::<Option<Vec<_>>>()?)
    }

    pub fn key(&self) -> FragmentKey {
        let nodes = self.dag.iter().map(|(_, node)| *node).collect();
        (nodes, self.inputs.clone(), self.outputs.clone(), self.shares_constants)
    }

    /// The fragment on registers. The origin of each input and output is a value of the fragment.
    pub fn region(&self, machine: &Machine) -> Region {
        let mut region = Region { shares_constants: self.shares_constants, ..Region::default() };
        let mut whole = FxHashMap::default();
        for &LiveIn { value: origin, residence, facts, is_noundef } in &self.inputs {
            let ty = self.dag[origin].ty;
            let (bank, piece) = place(machine, ty, None, residence);
            // A condition that is passed is the low bit of a word, and a mask must be made of that.
            let piece =
                if residence.is_passed && piece == Type::BOOL { Type::int(32) } else { piece };
            let mut parts = Vec::new();
            for _ in 0..ty.size().div_ceil(piece.size()) {
                let value = region.dag.input(piece);
                if is_noundef {
                    region.dag.flag(value, Flags::NOUNDEF);
                }
                region.uniform.extend(residence.is_uniform.then_some(value));
                let placement = Placement::new(value, bank, 0);
                region.inputs.push(RegionInput { placement, origin, name: String::new() });
                parts.push(value);
            }
            let value = assemble(&mut region.dag, &parts, ty);
            region.known.push((value, facts));
            whole.insert(origin, value);
        }
        let roots = self.outputs.iter().map(|output| output.0);
        let copies = copy_cone(&self.dag, roots, &mut region.dag, |it, _| whole.get(&it).copied());
        for &(origin, residence) in &self.outputs {
            let (bank, piece) = place(machine, self.dag[origin].ty, None, residence);
            let parts = disassemble(&mut region.dag, copies[&origin], piece).into_iter();
            let parts = parts.map(|value| Placement::new(value, bank, 0));
            let (value, parts) = (copies[&origin], parts.collect());
            region.outputs.push(RegionOutput { value, parts, origin });
        }
        region
    }
}
