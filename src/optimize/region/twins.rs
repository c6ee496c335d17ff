//! Keeps two 16-bit lanes in one register where a window is split.
//!
//! A window in lanes has a scalar for each lane. Passed between its parts as they are, two twins
//! would be taken apart and put together again at each cut. So their readers take them from a word
//! that joins them, and it is the word that is passed.

use super::Window;
use super::window::Annotation;
use crate::ir::{Dag, Node, Op, Shape, Type, Value};

const LANE: Type = Type::int(16);
const WORD: Type = Type::int(32);

impl Window {
    /// The same window with such words, and for each of its values whether it is one.
    pub(super) fn with_joined_twins(mut self) -> (Window, Vec<bool>) {
        let twin = |value: Value, node: &Node| {
            let low = self.notes[value.index()].twin.filter(|&low| low < value)?;
            let is_pair = node.ty == LANE && node.op.shape() == Shape::Same;
            (is_pair && self.dag[low].op == node.op).then_some(low)
        };
        if self.dag.iter().all(|(value, node)| twin(value, node).is_none()) {
            let is_word = vec![false; self.dag.len()];
            return (self, is_word);
        }
        let (mut dag, mut notes, mut words) = (Dag::default(), Vec::new(), Vec::new());
        for &ty in self.dag.input_types() {
            dag.input(ty);
            notes.push(Annotation::blank(ty));
        }
        // For each old value its copy, and what its readers read.
        let (mut copies, mut views) = (Vec::<Value>::new(), Vec::<Value>::new());
        for (value, node) in self.dag.iter() {
            let (note, copy) =
                (self.notes[value.index()], dag.push(node.map_operands(|it| views[it.index()])));
            notes.push(Annotation {
                twin: note.twin.and_then(|it| copies.get(it.index()).copied()),
                ..note
            });
            copies.push(copy);
            views.push(copy);
            let Some(low) = twin(value, node) else { continue };
            let word = dag.push(Node::new(Op::Concat, WORD, &[copies[low.index()], copy]));
            notes.push(Annotation::blank(WORD));
            words.push(word);
            for (lane, half) in [(low, Op::Trunc), (value, Op::Hi)] {
                views[lane.index()] = dag.push(Node::new(half, LANE, &[word]));
                let facts = self.notes[lane.index()].facts;
                notes.push(Annotation { facts, ..Annotation::blank(LANE) });
            }
        }
        let view = |value: Value| views[value.index()];
        for (_, placement) in self.inputs.iter_mut().chain(&mut self.outputs) {
            placement.value = view(placement.value);
        }
        self.map_addresses(view);
        let aliases = self.aliases.iter().map(|&(a, b)| (view(a), view(b))).collect();
        let assumptions = self.assumptions.iter().copied().map(view).collect();
        let mut is_word = vec![false; dag.len()];
        words.iter().for_each(|word| is_word[word.index()] = true);
        (Window { dag, notes, aliases, assumptions, ..self }, is_word)
    }
}
