//! Claims written as s-expressions. A leaf is `name:type` or `number:type`, and the type may be
//! left out after a name's first use or beside a typed operand. `(op:type ...)` gives a result
//! type, `(op/nuw ...)` a flag, and `(let name value body)` a name.

mod cases;
mod choices;
mod diagrams;
mod properties;
mod refinement;

use rustc_hash::FxHashMap;

use super::{Claim, Pair};
use crate::ir::{Dag, Flags, Node, Op, Type, Value};

fn claim(expected: &str, actual: &str, assumptions: &[&str]) -> Claim {
    let mut reader = Reader::default();
    let [expected, actual] = [expected, actual].map(|text| reader.read(text));
    let assumptions = assumptions.iter().map(|text| reader.read(text)).collect();
    Claim { dag: reader.dag, assumptions, pairs: vec![Pair::new(expected, actual)], gap: None }
}

#[derive(Default)]
struct Reader {
    dag: Dag,
    names: FxHashMap<String, Value>,
    /// The words not yet read, last first.
    words: Vec<String>,
}

impl Reader {
    fn read(&mut self, text: &str) -> Value {
        let spaced = text.replace('(', "( ").replace(')', " )");
        self.words = spaced.split_whitespace().rev().map(String::from).collect();
        self.value(None)
    }

    fn typed_word(&mut self) -> (String, Option<Type>) {
        let word = self.words.pop().unwrap();
        word.split_once(':')
            .map_or((word.clone(), None), |(name, ty)| (name.into(), Some(ty.parse().unwrap())))
    }

    fn value(&mut self, beside: Option<Type>) -> Value {
        let (word, ty) = self.typed_word();
        let ty = || ty.or(beside).unwrap();
        let hexadecimal = word.strip_prefix("0x").map(|digits| u128::from_str_radix(digits, 16));
        match (word.as_str(), hexadecimal.unwrap_or(word.parse::<i128>().map(|n| n as u128))) {
            ("(", _) => self.list(),
            ("poison", _) => self.dag.add(Node::leaf(Op::Poison, ty(), 0)),
            ("undef", _) => self.dag.add(Node::leaf(Op::Undef, ty(), 0)),
            (_, Ok(number)) => self.dag.splat(ty(), number),
            _ => *self.names.entry(word).or_insert_with(|| self.dag.input(ty())),
        }
    }

    fn list(&mut self) -> Value {
        let (head, ty) = self.typed_word();
        let mut operands: Vec<Value> = Vec::new();
        if head == "let" {
            let (name, value) = (self.typed_word().0, self.value(None));
            self.names.insert(name, value);
        }
        while self.words.pop_if(|word| word == ")").is_none() {
            operands.push(self.value(operands.last().map(|&last| self.dag[last].ty)));
        }
        let mut parts = head.split('/');
        let Some(op) = Op::from_name(parts.next().unwrap()) else { return operands[0] };
        let flags = parts
            .map(|flag| Flags::from_name(&flag.to_uppercase().replace('-', "_")).unwrap())
            .collect();
        let types: Vec<Type> = operands.iter().map(|&each| self.dag[each].ty).collect();
        self.dag
            .add(Node::new(op, ty.or(op.result_type(&types)).unwrap(), &operands).with_flags(flags))
    }
}
