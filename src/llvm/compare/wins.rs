//! Wins, grouped by the operations that go and those that come.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Serialize;

use crate::llvm::assembly;
use crate::llvm::compiler::{CompiledModule, Compiler};
use crate::llvm::report::CompiledFunction;
use crate::llvm::rewrite::MOVE;
use crate::machine::table::Cost;
use crate::machine::target::Machine;
use crate::optimize::Outcome;
use crate::optimize::report::{Status, Verdict};

/// MIR's instructions that only move values about, and so say nothing of a shape.
const COPY_LIKE: [&str; 5] =
    ["COPY", "REG_SEQUENCE", "SUBREG_TO_REG", "INSERT_SUBREG", "IMPLICIT_DEF"];

#[derive(Default)]
pub struct Wins(BTreeMap<String, WinGroup>);

#[derive(Serialize)]
pub struct WinGroup {
    pub shape: String,
    pub count: usize,
    /// Instructions, over all the wins of this shape.
    pub saved: u32,
    /// The win in the shortest function.
    pub example: Win,
}

#[derive(Serialize)]
pub struct Win {
    pub file: String,
    pub name: String,
    pub verdict: Option<Verdict>,
    pub llc: WinCode,
    pub satsel: WinCode,
    pub rules: Vec<String>,
    /// `opt`'s text, if the win is that of a whole function.
    #[serde(skip)]
    pub whole: Option<String>,
    /// Its module, and the index of its function there.
    #[serde(skip)]
    pub place: (Rc<CompiledModule>, usize),
    #[serde(skip)]
    pub compiler: Rc<Compiler>,
}

/// The assembly of a whole function, or the MIR of a region.
#[derive(Serialize)]
pub struct WinCode {
    pub instructions: Vec<String>,
    pub cost: Cost,
}

impl Wins {
    /// Counts each replaced region of the module as a win. `opt` is also tried on the functions in
    /// `whole`, or on all if the list is empty. Where its code is shorter than the module's, the
    /// whole function is one win, in place of its regions.
    pub fn add(
        &mut self,
        compiler: &Rc<Compiler>,
        compiled: CompiledModule,
        whole: Option<&[String]>,
    ) {
        let optimizer = &compiler.optimizer;
        let shorter = |function: &CompiledFunction, source: &_| {
            let outcome = optimizer.optimize(source);
            let length = assembly::instructions(&outcome.assembly).count() as u64;
            let is_compiled = outcome.report.status == Status::Compiled;
            (is_compiled && length < function.after.instructions).then_some(outcome)
        };
        let outcomes = whole.map(|wanted| compiler.map_small(wanted, &compiled, shorter));
        let mut outcomes = outcomes.into_iter().flatten();
        let (machine, compiled) = (optimizer.machine(), Rc::new(compiled));
        for (index, function) in compiled.functions.iter().enumerate() {
            let win = |[llc, satsel]: [WinCode; 2], verdict, rules: Vec<String>| {
                let (file, name) = (function.file.clone(), function.name.clone());
                let (place, compiler) = ((Rc::clone(&compiled), index), Rc::clone(compiler));
                Win { file, name, verdict, llc, satsel, rules, whole: None, place, compiler }
            };
            if let Some(Outcome { report, assembly, .. }) = outcomes.next().flatten() {
                let codes = [&function.codes[0], &assembly].map(|text| WinCode::of(machine, text));
                let win = win(codes, Some(report.verdict), report.rules.into_keys().collect());
                self.count(Win { whole: Some(assembly), ..win });
                continue;
            }
            for change in &function.changes {
                let sides = [(&change.before, change.costs[0]), (&change.after, change.costs[1])];
                let codes =
                    sides.map(|(lines, cost)| WinCode { instructions: lines.clone(), cost });
                self.count(win(codes, Some(change.verdict), change.rules.clone()));
            }
        }
    }

    fn count(&mut self, win: Win) {
        let shape = shape(&win);
        let saved = win.llc.cost.instructions.saturating_sub(win.satsel.cost.instructions);
        let size =
            |Win { place: (module, index), .. }: &Win| module.functions[*index].before.instructions;
        match self.0.get_mut(&shape) {
            Some(group) => {
                (group.count, group.saved) = (group.count + 1, group.saved + saved);
                if size(&win) < size(&group.example) {
                    group.example = win;
                }
            }
            None => {
                self.0.insert(shape.clone(), WinGroup { shape, count: 1, saved, example: win });
            }
        }
    }

    pub fn example(&self, shape: &str) -> Option<&Win> {
        self.0.get(shape).map(|group| &group.example)
    }

    pub fn ranked(self) -> Vec<WinGroup> {
        let mut groups: Vec<WinGroup> = self.0.into_values().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.saved));
        groups
    }
}

impl WinCode {
    fn of(machine: &Machine, assembly: &str) -> WinCode {
        let instructions = tidy_instructions(assembly).collect::<Vec<_>>();
        let costs = instructions.iter().map(|text| cost(machine, text));
        WinCode { cost: costs.fold(Cost::default(), |all, each| all + each), instructions }
    }
}

pub fn tidy_instructions(text: &str) -> impl Iterator<Item = String> {
    assembly::instructions(text).map(|instruction| instruction.replace('\t', " "))
}

/// An instruction that the table lacks, such as a return, counts as a plain one.
fn cost(machine: &Machine, text: &str) -> Cost {
    let line = crate::machine::asm::parse(machine, text).into_iter().next();
    line.map_or(MOVE, |line| machine.table().walk(&line.instruction, |_| {}).0)
}

/// The operations that only llc's code has, and those that only ours has.
fn shape(win: &Win) -> String {
    let mut balance = BTreeMap::<&str, i32>::new();
    for (code, sign) in [(&win.llc, 1), (&win.satsel, -1)] {
        let operations = code.instructions.iter().filter_map(|text| operation(text));
        operations.for_each(|operation| *balance.entry(operation).or_default() += sign);
    }
    let side = |sign: i32| {
        let named = balance.iter().filter_map(|(operation, &count)| match count * sign {
            ..=0 => None,
            1 => Some(operation.to_string()),
            count => Some(format!("{count} {operation}")),
        });
        let named: Vec<String> = named.collect();
        if named.is_empty() { "nothing".to_owned() } else { named.join(", ") }
    };
    format!("{} => {}", side(1), side(-1))
}

/// A mnemonic or an opcode, without its encoding.
fn operation(text: &str) -> Option<&str> {
    let mut words = text.split_once(" = ").map_or(text, |(_, rest)| rest).split([' ', ',']);
    let word = match text.contains('%') {
        true => words.find(|word| word.starts_with(char::is_uppercase))?,
        false => words.next()?,
    };
    (!COPY_LIKE.contains(&word)).then(|| word.trim_end_matches("_e32").trim_end_matches("_e64"))
}
