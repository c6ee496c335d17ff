//! A rule in the making: a proved equality, and how much of it is still particular.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Dag, DagFacts, Facts, Op, Shape, Type, Value, print, signed};
use crate::machine::rules::{Library, RuleFile};
use crate::machine::verify::{self, Coverage, Standing};
use crate::optimize::enumerate::Equality;

/// The most operators that a side may have when it is written out. A longer rule is no use to read.
const MAX_OPERATORS: u32 = 24;
const VARIABLES: [&str; 6] = ["?x", "?y", "?z", "?w", "?u", "?v"];
const TYPES: [&str; 4] = ["T", "U", "V", "W"];
/// The column before which a rule's lines end, where they can.
const LINE: usize = 100;

#[derive(Clone)]
pub struct Draft {
    pub dag: Dag,
    pub left: Value,
    pub right: Value,
    /// What is known of each value.
    pub facts: Vec<Facts>,
    /// The values that are written as variables, apart from the inputs.
    pub opened: BTreeSet<Value>,
    /// How constants are written, where that is not as a number: as symbols or formulas of them.
    pub spellings: BTreeMap<Value, String>,
    pub guards: Vec<String>,
    /// The widths that its types range over, unless they are fixed.
    pub widths: Option<&'static [u32]>,
}

impl Draft {
    /// The find as it is, with what it knew of its inputs as guards, if it can be written as a
    /// rule.
    pub fn of(equality: &Equality) -> Option<Draft> {
        let Equality { dag, left, right, .. } = equality.clone();
        let inputs = dag.iter().map(|(value, _)| value).zip(equality.facts.iter().copied());
        let mut facts = DagFacts::new(&dag, inputs);
        facts.forward(|_, _| true);
        let facts = facts.into_vec();
        let (opened, spellings, guards) = Default::default();
        let draft = Draft { dag, left, right, facts, opened, spellings, guards, widths: None };
        let is_plain = |value: Value| {
            draft.dag[value].op != Op::Const
                || draft.dag[value].ty.splatted(draft.dag[value].payload).is_some()
        };
        let is_writable =
            [left, right].into_iter().flat_map(|side| draft.parts(side)).all(is_plain);
        (is_writable && left != right && draft.dag[left].op.arity() > 0).then(|| draft.with_facts())
    }

    /// The same, guarded by all that is known of its variables and by nothing else.
    pub fn with_facts(mut self) -> Draft {
        self.guards.clear();
        for (value, name) in self.variables() {
            let (ty, facts) = (self.dag[value].ty, self.facts[value.index()]);
            let guards = |facts: Facts| {
                let ((least, most), (lowest, highest)) =
                    (facts.unsigned_bounds(ty), facts.signed_bounds(ty));
                [
                    format!("(sle {lowest} {name})"),
                    format!("(sle {name} {highest})"),
                    format!("(within {} {name})", number(ty, facts.known_ones(ty))),
                    format!("(ule {} {name})", number(ty, least)),
                    format!("(within {name} {})", number(ty, facts.maybe_ones(ty))),
                    format!("(ule {name} {})", number(ty, most)),
                ]
            };
            let trivial = guards(Facts::unknown(ty));
            self.guards.extend(guards(facts).into_iter().filter(|guard| !trivial.contains(guard)));
        }
        self
    }

    fn is_variable(&self, value: Value) -> bool {
        self.dag[value].op == Op::Input || self.opened.contains(&value)
    }

    /// The values that are written in a side, each once, from the top down and from left to right.
    pub fn parts(&self, side: Value) -> Vec<Value> {
        let (mut parts, mut pending) = (Vec::new(), vec![side]);
        while let Some(value) = pending.pop() {
            if !parts.contains(&value) {
                parts.push(value);
                pending.extend(
                    self.dag[value].operands().iter().rev().filter(|_| !self.is_variable(value)),
                );
            }
        }
        parts
    }

    pub fn variables(&self) -> Vec<(Value, &'static str)> {
        self.parts(self.left)
            .into_iter()
            .filter(|&value| self.is_variable(value))
            .zip(VARIABLES)
            .collect()
    }

    /// The constants of a side that could be anything else.
    pub fn constants(&self, side: Value) -> Vec<Value> {
        let is_number =
            |&value: &Value| self.dag[value].op == Op::Const && self.dag[value].ty.bits() > 1;
        self.parts(side).into_iter().filter(is_number).collect()
    }

    /// One lane of a constant.
    pub fn lane(&self, constant: Value) -> u128 {
        self.dag[constant].ty.lane(self.dag[constant].payload, 0)
    }

    /// The types on the left, apart from conditions.
    pub fn types(&self) -> Vec<Type> {
        let mut types = Vec::new();
        for ty in self.parts(self.left).into_iter().map(|value| self.dag[value].ty) {
            types.extend((ty.bits() > 1 && !types.contains(&ty)).then_some(ty));
        }
        types
    }

    /// More for a rule that applies more widely.
    pub fn generality(&self) -> impl Ord + use<> {
        let numbers =
            self.constants(self.left).into_iter().filter(|each| !self.spellings.contains_key(each));
        let particulars = self.parts(self.left).len() + numbers.count() + self.guards.len();
        (std::cmp::Reverse(particulars), self.widths.map(<[u32]>::len))
    }

    /// The operators at the top of each side.
    pub fn name(&self) -> String {
        let ops = |side: Value, count: usize| {
            let inner = self.parts(side).into_iter().filter(|&value| !self.is_variable(value));
            let ops = inner.map(|value| self.dag[value].op).filter(|op| op.arity() > 0);
            let names: Vec<_> = ops.take(count).map(Op::name).collect();
            if names.is_empty() { "less".to_owned() } else { names.join("-") }
        };
        format!("learned-{}-as-{}", ops(self.left, 3), ops(self.right, 1))
    }

    /// Whether it is short enough to be read, and is quickly proved.
    pub fn is_proved(&self) -> bool {
        self.passes(Coverage::Hasty)
    }

    /// Whether its guards let a constant be anything but what it was in the find.
    pub fn lets_vary(&self, constant: Value) -> bool {
        let mut other = Draft { right: self.left, ..self.clone() };
        let (symbol, ty) = (&self.spellings[&constant], self.dag[constant].ty);
        other.guards.push(format!("(ne {symbol} {})", number(ty, self.lane(constant))));
        other.is_proved()
    }

    pub fn passes(&self, coverage: Coverage) -> bool {
        if self.size(self.left).max(self.size(self.right)) > MAX_OPERATORS {
            return false;
        }
        let Ok(mut files) = RuleFile::built_in("common") else { return false };
        files.retain(|file| file.name().ends_with(".defs"));
        files.push(RuleFile::new("draft.rules", self.text("draft")));
        Library::load(files, &[]).is_ok_and(|library| {
            let is_proved =
                |equation| verify::check(equation, coverage).standing == Standing::Proved;
            verify::equations(&library).iter().all(is_proved)
        })
    }

    /// How many operators a side has when it is written out.
    fn size(&self, side: Value) -> u32 {
        let mut sizes: Vec<u32> = Vec::new();
        for (value, node) in self.dag.iter() {
            let size =
                node.operands().iter().map(|at| sizes[at.index()]).fold(1, u32::saturating_add);
            sizes.push(if self.is_variable(value) || node.op == Op::Const { 0 } else { size });
        }
        sizes[side.index()]
    }

    /// The rule without its name. Rules that differ only in their inputs' order have the same.
    pub fn body(&self) -> String {
        self.text("")
    }

    pub fn text(&self, name: &str) -> String {
        let mut writer =
            RuleWriter { draft: self, variables: self.variables(), typed: Vec::new(), room: 0 };
        let [left, right] = [self.left, self.right].map(|side| writer.side(side));
        let list = |widths: &[u32]| widths.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
        let guards = self.guards.iter().map(|guard| format!(":if {guard}"));
        let widths = self.widths.map(|widths| format!(":widths ({})", list(widths)));
        let pieces = [left, format!("=> {right}")].into_iter().chain(guards).chain(widths);
        let mut lines = vec![format!("(rule {name}")];
        for piece in pieces.chain([":level 2)".to_owned()]) {
            match lines.last_mut().filter(|line| line.len() + piece.len() < LINE) {
                Some(line) => *line = format!("{line} {piece}"),
                None => lines.push(format!("  {piece}")),
            }
        }
        lines.join("\n") + "\n"
    }
}

/// A lane as a rule writes it. A small negative number keeps its meaning at other widths.
fn number(ty: Type, lane: u128) -> String {
    match signed(lane, ty.bits()) {
        _ if lane <= 64 => lane.to_string(),
        small @ -64..0 => small.to_string(),
        _ => format!("{lane:#x}"),
    }
}

struct RuleWriter<'a> {
    draft: &'a Draft,
    variables: Vec<(Value, &'static str)>,
    /// The variables whose types have been written.
    typed: Vec<Value>,
    /// How many more operators are written. It bounds the text of a side that shares much.
    room: u32,
}

impl RuleWriter<'_> {
    fn side(&mut self, side: Value) -> String {
        self.room = 4 * MAX_OPERATORS;
        self.term(side)
    }

    fn ty(&self, ty: Type) -> String {
        let position = self.draft.types().iter().position(|&each| each == ty);
        let name = position.filter(|_| self.draft.widths.is_some()).and_then(|at| TYPES.get(at));
        name.map_or_else(|| ty.to_string(), |&name| name.to_owned())
    }

    fn term(&mut self, value: Value) -> String {
        let (draft, node) = (self.draft, self.draft.dag[value]);
        if let Some(&(_, name)) = self.variables.iter().find(|(each, _)| *each == value) {
            let is_implied = self.typed.contains(&value)
                || draft.widths.is_some() && draft.types().len() == 1 && node.ty.bits() > 1;
            self.typed.push(value);
            return if is_implied {
                name.to_owned()
            } else {
                format!("{name}:{}", self.ty(node.ty))
            };
        }
        if node.op == Op::Const {
            return draft
                .spellings
                .get(&value)
                .cloned()
                .unwrap_or_else(|| number(node.ty, draft.lane(value)));
        }
        // An input that only the right side reads, or one too many, is left for the check to
        // refuse.
        if node.op == Op::Input || self.room == 0 {
            return "?unbound".to_owned();
        }
        self.room -= 1;
        let is_constant = |at: &Value| draft.dag[*at].op == Op::Const;
        let is_open = node.op.shape() == Shape::Convert
            || matches!(node.op, Op::Bitcast | Op::Splat)
            || node.op == Op::Select && node.operands()[1..].iter().all(is_constant);
        let ty = is_open.then(|| self.ty(node.ty));
        print::annotated(node.op, ty, node.operands().iter().map(|&at| self.term(at)))
    }
}
