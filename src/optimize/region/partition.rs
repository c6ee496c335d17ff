//! Splits a large window into smaller ones, so that the cost of optimizing it is linear in its
//! size.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::scalar_values;
use super::cone::copy_cone;
use super::interface::Placement;
use super::pieces::{extract, is_ragged};
use super::window::Annotation;
use super::{ValueId, Window};
use crate::ir::{Dag, Node, Op, Value};
use crate::machine::target::Machine;

/// The address of each input that is in memory.
type Loads = FxHashMap<Value, Value>;

impl Window {
    /// Windows of about `size` operations each, in an order in which they can run. A window of up
    /// to twice that size stays whole. The parts keep what is known of each value, but no
    /// assumption.
    pub fn windows(self, machine: &Machine, size: usize) -> Vec<Window> {
        self.split(machine, size, None)
    }

    /// `words` marks the values that join two twins, once they have been added.
    fn split(self, machine: &Machine, size: usize, words: Option<&[bool]>) -> Vec<Window> {
        let outputs = self.outputs.iter().map(|(_, placement)| placement.value);
        let is_live = self.dag.reachable(outputs.chain(self.addresses()));
        let loads = self.loads();
        let is_scalar = scalar_values(&self.dag, |value| self.notes[value.index()].is_uniform);
        let bank = |value: Value| {
            let node = &self.dag[value];
            let is_float = node.op.makes_float();
            machine.default_bank(node.ty, is_scalar[value.index()], is_float)
        };
        // A value that costs nothing, or fits no register, is repeated in each part that reads it.
        let is_owned = |value: Value| {
            let node = &self.dag[value];
            let is_free = matches!(node.op, Op::Trunc | Op::Hi | Op::Lo | Op::Bitcast);
            is_live[value.index()]
                && (!node.operands().is_empty() || loads.contains_key(&value))
                && !is_free
                && !is_ragged(node.ty)
                && bank(value).is_some()
        };
        let Some(words) = words else {
            if self.dag.iter().filter(|(value, _)| is_owned(*value)).count() <= 2 * size {
                return vec![self];
            }
            let (window, words) = self.with_joined_twins();
            return window.split(machine, size, Some(&words));
        };
        let order = self.users_first(&loads);
        let (homes, count) = self.homes(size, &order, &loads, &is_owned, words);

        let mut due = vec![usize::MAX; self.dag.len()];
        let mut outputs = vec![Vec::new(); count];
        for &(value_id, placement) in &self.outputs {
            for value in placement.values() {
                due[value.index()] = due[value.index()].min(placement.stage);
            }
            // Parts are counted from the last, and a store needs both its data and its address.
            let home = placement.values().map(|value| homes[value.index()]).min();
            outputs[home.expect("a placement has a value")].push((value_id, placement));
        }
        for &value in &order {
            for operand in self.dag[value].operands().iter().chain(loads.get(&value)) {
                due[operand.index()] = due[operand.index()].min(due[value.index()]);
            }
        }
        // An input may have several nodes, which differ in their flags.
        let mut first_nodes = FxHashMap::default();
        for (value, node) in self.dag.iter().filter(|(_, node)| node.op == Op::Input) {
            first_nodes.entry(node.payload).or_insert(value);
        }
        let canonical = |value: Value| match self.dag[value].op {
            Op::Input => first_nodes[&self.dag[value].payload],
            _ => value,
        };
        let inputs: FxHashMap<_, _> = self
            .inputs
            .iter()
            .filter(|it| it.1.address.is_none() || loads.contains_key(&it.1.value))
            .map(|each| (canonical(each.1.value), *each))
            .collect();
        let aliases: FxHashMap<_, _> = self.aliases.iter().copied().collect();
        let mut is_passed = vec![false; self.dag.len()];
        let mut windows = Vec::new();
        for home in 0..count {
            let mut part =
                Window { outputs: std::mem::take(&mut outputs[home]), ..Window::default() };
            let mut roots: Vec<_> = part.outputs.iter().flat_map(|(_, it)| it.values()).collect();
            let is_foreign = |value: Value| is_owned(value) && homes[value.index()] != home;
            roots.extend(self.addresses_read(&roots, &loads, is_foreign));
            let mut is_read = |value: Value| {
                let is_foreign = is_foreign(value);
                let input = inputs.get(&canonical(value));
                let input = input.filter(|it| !is_foreign || it.1.address.is_none());
                part.inputs.extend(input.map(|&(id, it)| (id, Placement { value, ..it })));
                if let Some(bank) = bank(value).filter(|_| is_foreign) {
                    let placement = Placement::new(value, bank, due[value.index()]);
                    part.inputs.push((ValueId::Between(value), placement));
                    if !std::mem::replace(&mut is_passed[value.index()], true) {
                        outputs[homes[value.index()]].push((ValueId::Between(value), placement));
                    }
                }
                is_foreign || self.dag[value].op == Op::Input
            };
            let (mut dag, mut leaves) = (Dag::default(), FxHashMap::default());
            let copies = copy_cone(&self.dag, roots, &mut dag, |value, dag| {
                let leaf = || dag.input(self.dag[value].ty);
                is_read(value).then(|| *leaves.entry(canonical(value)).or_insert_with(leaf))
            });
            self.describe(&mut part, &mut dag, &copies, &aliases, &is_scalar);
            let (shares_constants, flow) = (self.shares_constants, self.flow.clone());
            let Window { invariant_inputs, lasting_inputs, max_length, .. } = self;
            windows.push(Window {
                dag,
                shares_constants,
                invariant_inputs,
                lasting_inputs,
                max_length,
                flow,
                ..part
            });
        }
        windows.reverse();
        windows
    }

    /// An input may have several nodes, which differ in their flags, and each is the load.
    fn loads(&self) -> Loads {
        let number = |node: &Node| (node.op == Op::Input).then_some(node.payload);
        let placements = self.inputs.iter().map(|it| it.1);
        let addresses: FxHashMap<_, _> =
            placements.filter_map(|it| number(&self.dag[it.value]).zip(it.address)).collect();
        let load = |(value, node)| Some((value, *addresses.get(&number(node)?)?));
        self.dag.iter().filter_map(load).collect()
    }

    /// The addresses of the loads that `roots` read, short of any `is_foreign` value.
    fn addresses_read(
        &self,
        roots: &[Value],
        loads: &Loads,
        is_foreign: impl Fn(Value) -> bool,
    ) -> Vec<Value> {
        let (mut pending, mut seen, mut found) = (roots.to_vec(), FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop().filter(|_| !loads.is_empty()) {
            if !is_foreign(value) && seen.insert(value) {
                pending.extend(self.dag[value].operands().iter().chain(loads.get(&value)));
                found.extend(loads.get(&value));
            }
        }
        found
    }

    /// The values, each before its operands, and a load before its address.
    fn users_first(&self, loads: &Loads) -> Vec<Value> {
        let mut order: Vec<Value> = self.dag.iter().map(|(value, _)| value).collect();
        order.sort_by_cached_key(|&value| {
            let chain = std::iter::successors(Some(value), |it| loads.get(it).copied());
            Reverse((chain.clone().max(), chain.count()))
        });
        order
    }

    /// Carries what is known of each value over to a part, whose `dag` holds the `copies`.
    fn describe(
        &self,
        part: &mut Window,
        dag: &mut Dag,
        copies: &FxHashMap<Value, Value>,
        aliases: &FxHashMap<Value, Value>,
        is_scalar: &[bool],
    ) {
        let mut copied: Vec<_> = copies.iter().map(|(&from, &to)| (from, to)).collect();
        copied.sort_unstable();
        for &(from, to) in &copied {
            if let Some(lane) = aliases.get(&from).map(|&lane| self.dag[lane])
                && lane.op == Op::Extract
                && let Some(&vector) = copies.get(&lane.operands()[0])
            {
                let index = self.dag[lane.operands()[1]].payload as u32;
                part.aliases.push((to, extract(dag, vector, index)));
            }
        }
        part.notes = dag.iter().map(|(_, node)| Annotation::blank(node.ty)).collect();
        for (from, to) in copied {
            let note = self.notes[from.index()];
            let twin = note.twin.and_then(|twin| copies.get(&twin).copied());
            let is_uniform = note.is_uniform || is_scalar[from.index()];
            part.notes[to.index()] = Annotation { twin, is_uniform, ..note };
        }
        for (_, placement) in part.inputs.iter_mut().chain(&mut part.outputs) {
            placement.value = copies[&placement.value];
        }
        part.map_addresses(|address| copies[&address]);
    }

    /// Each value's part, counted from the last, and how many there are. A value with one user
    /// joins that user, so that the trees which instructions fold stay whole.
    fn homes(
        &self,
        size: usize,
        order: &[Value],
        loads: &Loads,
        is_owned: &dyn Fn(Value) -> bool,
        words: &[bool],
    ) -> (Vec<usize>, usize) {
        #[derive(Clone, Copy, PartialEq)]
        enum Users {
            None,
            In(usize),
            /// The word that joins it to its twin, and nothing else.
            Word(usize),
            Several,
        }
        let mut users = vec![Users::None; self.dag.len()];
        let (mut homes, mut sizes) = (vec![0; self.dag.len()], vec![0]);
        for value in self.outputs.iter().flat_map(|(_, placement)| placement.values()) {
            users[value.index()] = Users::Several;
        }
        for &value in order {
            let wanted = users[value.index()];
            if wanted == Users::None {
                continue;
            }
            let home = match wanted {
                Users::Word(home) => home,
                Users::In(home) if sizes[home] < size + size / 2 => home,
                _ => {
                    if sizes[sizes.len() - 1] >= size {
                        sizes.push(0);
                    }
                    sizes.len() - 1
                }
            };
            homes[value.index()] = home;
            let is_word = words[value.index()];
            sizes[home] += usize::from(is_owned(value) && !is_word);
            let here = match (is_word, is_owned(value)) {
                (true, _) => Users::Word(home),
                (_, true) => Users::In(home),
                _ => wanted,
            };
            for operand in self.dag[value].operands().iter().chain(loads.get(&value)) {
                let users = &mut users[operand.index()];
                *users = if [Users::None, here].contains(users) { here } else { Users::Several };
            }
        }
        (homes, sizes.len())
    }
}
