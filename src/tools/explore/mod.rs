//! Answers questions about a run: which rules led to the result, why another did not, what the
//! rules do over many functions, and what the e-graph looks like. Nothing here changes a result.

mod ablation;
mod derivation;
mod diagram;
mod explain;
mod export;
mod names;
mod page;
mod picture;
mod usage;
mod why_not;

pub use ablation::{Loss, Rerun, Trial, ablate};
pub use explain::explain;
pub use export::serialized;
pub use page::{egraph_page, report_page};
pub use picture::picture;
pub use usage::{Usage, feed_diagram, usage};
pub use why_not::why_not;

use crate::ir::Function;
use crate::machine::table::Entry;
use crate::optimize::egraph::{Graph, Hooks, Snapshot};
use crate::optimize::enumerate::Equality;
use crate::optimize::finish::{self, Names, Program};
use crate::optimize::region::{self, Cutter, Region, ValueId, Window};
use crate::optimize::select::{Selection, Tile};
use crate::optimize::{Optimizer, Saturated};
use crate::solve::extract::{self, ActionId, Solution};
use names::Terms;

/// One e-graph of a function: a region, or a window of one.
pub struct Part {
    window: Window,
    /// What the dump calls each of the window's inputs.
    input_names: Vec<String>,
}

/// The parts of a function, first to last.
pub fn parts(optimizer: &Optimizer, function: &Function) -> Vec<Part> {
    let (machine, assume_noundef) = (optimizer.machine(), optimizer.options().assume_noundef);
    let mut regions: Vec<Region> = Vec::new();
    if let Ok((region, _)) = region::frame(machine, function, assume_noundef) {
        regions.push(region);
    } else {
        let mut cutter = Cutter::new(machine, function, assume_noundef);
        while let Some((_, region)) = cutter.next_region() {
            region.inputs.iter().for_each(|input| cutter.export(input.origin));
            regions.extend((!region.outputs.is_empty()).then_some(region));
        }
        regions.reverse();
    }
    let parts_of = |region: &Region| {
        let name = |&(value_id, _): &(ValueId, _)| match value_id {
            ValueId::Input(index) => {
                let origin = region.inputs[index].origin;
                let name = function.names.get(&origin).cloned().unwrap_or(format!("%in{index}"));
                let mut pieces =
                    (0..region.inputs.len()).filter(|&i| region.inputs[i].origin == origin);
                let piece = pieces.clone().position(|each| each == index).unwrap_or(0);
                if pieces.nth(1).is_some() { format!("{name}[{piece}]") } else { name }
            }
            ValueId::Between(value) => format!("%earlier{}", value.index()),
            ValueId::Output(..) => unreachable!("an output is no input"),
        };
        let part =
            |window: Window| Part { input_names: window.inputs.iter().map(name).collect(), window };
        optimizer.windows(region, false).into_iter().map(part).collect::<Vec<_>>()
    };
    regions.iter().flat_map(parts_of).collect()
}

/// What search proves on the way to a function's instructions.
pub fn finds(optimizer: &Optimizer, function: &Function) -> Vec<Equality> {
    let of_part = |part: &Part| {
        let finds = optimizer.saturate_with(&part.window, Hooks::default()).finds;
        finds.into_iter().map(|find| find.equality)
    };
    parts(optimizer, function).iter().flat_map(of_part).collect()
}

/// A part after saturation, selection and the first extraction.
struct Study<'a> {
    optimizer: &'a Optimizer,
    part: &'a Part,
    saturated: &'a Saturated,
    graph: &'a Graph,
    snapshot: &'a Snapshot,
    selection: Selection<'a>,
    solution: Option<Solution>,
    terms: Terms<'a>,
}

impl Part {
    fn study<T>(&self, optimizer: &Optimizer, hooks: Hooks, look: impl FnOnce(&Study) -> T) -> T {
        let saturated = &optimizer.saturate_with(&self.window, hooks);
        let selection = optimizer.select(&self.window, saturated);
        let solution = extract::solve(&selection.problem, optimizer.effort().extraction);
        let (graph, snapshot) = (&saturated.imported.graph, &saturated.snapshot);
        let terms = Terms::new(saturated, &self.input_names);
        look(&Study {
            optimizer,
            part: self,
            saturated,
            graph,
            snapshot,
            selection,
            solution,
            terms,
        })
    }
}

impl Study<'_> {
    /// A solution's instructions, on the names of the inputs and numbered temporaries.
    fn sequence(&self, solution: &Solution) -> Vec<String> {
        let machine = self.optimizer.machine();
        let mut window = self.part.window.clone();
        // A window stands alone here, so what earlier ones pass to it counts as an input.
        (0..)
            .zip(&mut window.inputs)
            .for_each(|(index, (value_id, _))| *value_id = ValueId::Input(index));
        let mut program = Program::default();
        program.append(machine.table(), &window, &self.selection, solution);
        let mut names = Names::new("t".to_owned());
        for &(index, _, at) in &program.inputs {
            names.give(at, &self.part.input_names[index]);
        }
        let lines = finish::schedule(machine.table(), &program, finish::Strategy::IN_ORDER).insts;
        lines.iter().for_each(|line| names.number_results(machine, line));
        lines.iter().flat_map(|line| names.print(machine, line)).collect()
    }

    /// Whether an action is an instruction of some kind.
    fn runs(&self, action: ActionId, is_meant: &dyn Fn(&Entry) -> bool) -> bool {
        let entries = &self.optimizer.machine().table().entries;
        let choice = &self.selection.tiles[action];
        matches!(choice, Tile::Run(instruction, _) if is_meant(&entries[instruction.entry]))
    }

    /// Whether the solution has an instruction of some kind.
    fn has_chosen(&self, is_meant: &dyn Fn(&Entry) -> bool) -> bool {
        let mut chosen = self.solution.iter().flat_map(|each| each.chosen.values().flatten());
        chosen.any(|&action| self.runs(action, is_meant))
    }

    /// The chosen instructions, or why there are none.
    fn result(&self) -> Vec<String> {
        let obstacle =
            || vec![self.selection.obstacle(self.optimizer.machine().table()).to_string()];
        self.solution.as_ref().map_or_else(obstacle, |solution| self.sequence(solution))
    }
}
