//! Wins, grouped by their titles.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::Serialize;

use super::title::{shape, title};
use crate::llvm::assembly;
use crate::llvm::compiler::{CompiledModule, Compiler};
use crate::llvm::report::CompiledFunction;
use crate::llvm::rewrite::MOVE;
use crate::machine::table::Cost;
use crate::machine::target::Machine;
use crate::optimize::Outcome;
use crate::optimize::region::Region;
use crate::optimize::report::{Status, Verdict};
use crate::read;
use crate::tools::explore;

#[derive(Default)]
pub struct Wins {
    groups: BTreeMap<String, WinGroup>,
    /// Whether a group's example is its first win, and not its smallest.
    keeps_first: bool,
}

#[derive(Serialize)]
pub struct WinGroup {
    pub title: String,
    /// All the operations that go and come in the example.
    pub shape: String,
    pub count: usize,
    /// Instructions, over all the wins of this title.
    pub saved: u32,
    /// The win of fewest instructions, in the shortest function that has such a one.
    pub example: Win,
}

#[derive(Serialize)]
pub struct Win {
    pub file: String,
    pub name: String,
    pub verdict: Option<Verdict>,
    pub llc: WinCode,
    pub satsel: WinCode,
    /// Those that our code rests on. They are found only for an example.
    pub rules: BTreeSet<String>,
    #[serde(skip)]
    regions: Vec<Region>,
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

/// One function's instructions, by llc and by satsel.
#[derive(Serialize)]
pub struct FunctionRow {
    pub file: String,
    pub name: String,
    pub llc: u64,
    pub satsel: u64,
    pub wins: usize,
    /// That of its weakest win.
    pub verdict: Option<Verdict>,
}

impl Wins {
    /// For functions that come shortest first.
    pub fn of_shortest_functions() -> Wins {
        Wins { keeps_first: true, ..Wins::default() }
    }

    /// Counts each replaced region of the module as a win. `opt` is also tried on the functions in
    /// `whole`, or on all if the list is empty. Where its code is shorter than the module's, the
    /// whole function is one win, in place of its regions. The result is a row for each function.
    pub fn add(
        &mut self,
        compiler: &Rc<Compiler>,
        compiled: CompiledModule,
        whole: Option<&[String]>,
    ) -> Vec<FunctionRow> {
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
        let mut rows = Vec::new();
        for (index, function) in compiled.functions.iter().enumerate() {
            let win = |[llc, satsel]: [WinCode; 2], verdict, regions| {
                let rules = BTreeSet::new();
                let (file, name) = (function.file.clone(), function.name.clone());
                let (place, compiler) = ((Rc::clone(&compiled), index), Rc::clone(compiler));
                Win {
                    file,
                    name,
                    verdict,
                    llc,
                    satsel,
                    rules,
                    regions,
                    whole: None,
                    place,
                    compiler,
                }
            };
            let mut wins = Vec::new();
            let mut ours = function.after.instructions;
            if let Some(Outcome { report, assembly, .. }) = outcomes.next().flatten() {
                let codes = [&function.codes[0], &assembly].map(|text| WinCode::of(machine, text));
                ours = codes[1].instructions.len() as u64;
                let win = win(codes, Some(report.verdict), Vec::new());
                wins.push(Win { whole: Some(assembly), ..win });
            }
            // A slice is to show its win however it is found.
            for change in function
                .changes
                .iter()
                .filter(|_| self.keeps_first || ours == function.after.instructions)
            {
                let sides = [(&change.before, change.costs[0]), (&change.after, change.costs[1])];
                let codes = sides.map(|(lines, cost)| WinCode::of_mir(lines, cost));
                wins.push(win(codes, Some(change.verdict), change.regions.clone()));
            }
            rows.push(FunctionRow {
                file: function.file.clone(),
                name: function.name.clone(),
                llc: function.before.instructions,
                satsel: ours,
                wins: wins.len(),
                verdict: wins.iter().filter_map(|win| win.verdict).min(),
            });
            wins.into_iter().for_each(|win| self.count(win));
        }
        rows
    }

    fn count(&mut self, win: Win) {
        let (llc, ours) = (&win.llc.instructions, &win.satsel.instructions);
        let (title, shape) = (title(llc, ours), shape(llc, ours));
        let saved = win.llc.cost.instructions.saturating_sub(win.satsel.cost.instructions);
        let size = |Win { llc, place: (module, index), .. }: &Win| {
            (llc.instructions.len(), module.functions[*index].before.instructions)
        };
        match self.groups.get_mut(&title) {
            Some(group) => {
                (group.count, group.saved) = (group.count + 1, group.saved + saved);
                if !self.keeps_first && size(&win) < size(&group.example) {
                    (group.shape, group.example) = (shape, win);
                }
            }
            None => {
                let group = WinGroup { title: title.clone(), shape, count: 1, saved, example: win };
                self.groups.insert(title, group);
            }
        }
    }

    /// Takes out the example of a group.
    pub fn take(&mut self, title: &str) -> Option<Win> {
        self.groups.remove(title).map(|mut group| {
            group.example.find_rules();
            group.example
        })
    }

    pub fn ranked(self) -> Vec<WinGroup> {
        let mut groups: Vec<WinGroup> = self.groups.into_values().collect();
        groups.iter_mut().for_each(|group| group.example.find_rules());
        groups.sort_by_key(|group| std::cmp::Reverse(group.saved));
        groups
    }
}

impl Win {
    fn find_rules(&mut self) {
        let Compiler { optimizer, rewriter, .. } = &*self.compiler;
        for region in &self.regions {
            self.rules.extend(explore::rules_behind_region(&rewriter.optimizer, region));
        }
        if self.whole.is_some() {
            let dump = read::functions("", &self.place.0.text);
            let index = dump.entries.iter().position(|entry| entry.name == self.name);
            if let Some(Ok(function)) = index.map(|it| dump.parse(it, optimizer.machine())) {
                self.rules = explore::rules_behind_function(optimizer, &function);
            }
        }
    }
}

impl WinCode {
    fn of_mir(lines: &[String], cost: Cost) -> WinCode {
        let bare = |line: &String| line.split(", debug-location").next().map(str::to_owned);
        WinCode { instructions: lines.iter().filter_map(bare).collect(), cost }
    }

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
