//! The e-graphs of the run whose code `opt` writes, opened for questions.

use rustc_hash::FxHashMap;

use super::names::Terms;
use super::source::{self, SourceValues};
use crate::ir::Function;
use crate::machine::table::Entry;
use crate::optimize::egraph::{Graph, Hooks, Snapshot};
use crate::optimize::finish::{self, Names, Program};
use crate::optimize::region::{Placement, Region, ValueId};
use crate::optimize::select::{Selection, Tile};
use crate::optimize::{Optimizer, Passes, Plan, Recorder, RegionRun, Saturated, WindowRun};
use crate::solve::extract::{ActionId, Solution};

/// One e-graph of a function: a region, or a window of one.
pub struct StudiedWindow {
    pub(super) plan: Plan,
    pub(super) run: WindowRun,
    /// What the dump calls each of the window's inputs.
    pub(super) input_names: Vec<String>,
    /// The same for its outputs.
    pub(super) output_names: Vec<String>,
    /// Why its region got no code, if it got none. The report then counts none of its windows.
    pub(super) unsolved: Option<String>,
    /// How many cuts of its region were searched, by any plan.
    pub(super) searched_cuts: u64,
    /// Whether its region has other windows.
    pub(super) has_neighbours: bool,
    /// What `opt` writes for the region, or why it writes nothing. A region's windows are scheduled
    /// together, so only the last has this.
    pub(super) written: Option<Vec<String>>,
    pub(super) source: SourceValues,
}

/// Optimizes a function, and gives the windows of each region's winning plan, first to last.
pub fn windows(optimizer: &Optimizer, function: &Function) -> Vec<StudiedWindow> {
    recorded_windows(optimizer, function, &Recorder::Graphs)
}

pub(super) fn recorded_windows(
    optimizer: &Optimizer,
    function: &Function,
    recorder: &Recorder,
) -> Vec<StudiedWindow> {
    opened(function, optimizer.record(function, recorder).regions)
}

/// The windows of a function's regions, with the names of their values.
pub(super) fn opened(function: &Function, regions: Vec<RegionRun>) -> Vec<StudiedWindow> {
    let mut all = Vec::new();
    for RegionRun { region, plan, windows, search, sequence, .. } in regions {
        let origins = source::origins(function, &region, plan, &windows);
        let unsolved = sequence.as_ref().err().map(ToString::to_string);
        let mut written = Some(sequence.unwrap_or_else(|why| vec![format!("({why})")]));
        let (count, searched_cuts) = (windows.len(), search.map_or(0, |search| search.cuts));
        // What one window passes to another has its name from the dump, if it has one there.
        let passed = windows.iter().zip(&origins).flat_map(|(run, origins)| {
            let inputs = run.window.inputs.iter().filter(|it| matches!(it.0, ValueId::Between(_)));
            inputs.filter_map(|(id, at)| Some((*id, function.names.get(origins.get(&at.value)?)?)))
        });
        let passed: FxHashMap<ValueId, &String> = passed.collect();
        let name = |&(id, _): &(ValueId, Placement)| match passed.get(&id) {
            Some(&name) => name.clone(),
            None => value_name(function, &region, id),
        };
        for ((number, run), origins) in (1..).zip(windows).zip(&origins) {
            let input_names: Vec<_> = run.window.inputs.iter().map(name).collect();
            let output_names = run.window.outputs.iter().map(name).collect();
            let source = SourceValues::new(function, &run.window, origins, &input_names);
            let (written, has_neighbours) = (written.take_if(|_| number == count), count > 1);
            all.push(StudiedWindow {
                plan,
                run,
                input_names,
                output_names,
                unsolved: unsolved.clone(),
                searched_cuts,
                has_neighbours,
                written,
                source,
            });
        }
    }
    all
}

fn value_name(function: &Function, region: &Region, id: ValueId) -> String {
    match id {
        ValueId::Input(index) => {
            let origin = region.inputs[index].origin;
            let name = function.names.get(&origin).cloned().unwrap_or(format!("%in{index}"));
            let mut pieces =
                (0..region.inputs.len()).filter(|&i| region.inputs[i].origin == origin);
            let piece = pieces.clone().position(|each| each == index).unwrap_or(0);
            if pieces.nth(1).is_some() { format!("{name}[{piece}]") } else { name }
        }
        ValueId::Between(value) => format!("%earlier{}", value.index()),
        ValueId::Output(index, part) => {
            let output = &region.outputs[index];
            let name =
                function.names.get(&output.origin).cloned().unwrap_or(format!("%out{index}"));
            if output.parts.len() > 1 { format!("{name}[{part}]") } else { name }
        }
    }
}

/// A window's e-graph with its selection and an extraction.
pub(super) struct Study<'a> {
    pub optimizer: &'a Optimizer,
    pub passes: &'a Passes,
    pub window: &'a StudiedWindow,
    pub saturated: &'a Saturated,
    pub graph: &'a Graph,
    pub snapshot: &'a Snapshot,
    pub selection: Selection<'a>,
    pub solution: Option<Solution>,
    pub terms: Terms<'a>,
}

impl StudiedWindow {
    /// Looks at the final e-graph, with the extraction that became code. With a `round`, it looks
    /// at the e-graph as it was after that round, with an extraction of its own.
    pub(super) fn study<T>(
        &self,
        optimizer: &Optimizer,
        round: Option<u32>,
        look: impl FnOnce(&Study) -> T,
    ) -> T {
        let (passes, run) = (optimizer.passes_at(self.plan.level), &self.run);
        let earlier = round.map(|round| passes.saturate(&run.window, Hooks::until(round)));
        let saturated = earlier.as_ref().unwrap_or(&run.saturated);
        let selection = passes.select(&run.window, saturated);
        let solution =
            if round.is_some() { passes.extract(&selection) } else { run.solution.clone() };
        debug_assert!(
            solution.iter().all(|each| each.chosen.len() == selection.goals.len()),
            "selecting again gives the same goals"
        );
        let (graph, snapshot) = (&saturated.imported.graph, &saturated.snapshot);
        let (window, terms) = (self, Terms::new(saturated, &self.input_names, &self.source));
        look(&Study {
            optimizer,
            passes,
            window,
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
    pub fn sequence(&self, solution: &Solution) -> Vec<String> {
        let machine = self.optimizer.machine();
        let mut window = self.window.run.window.clone();
        // A window stands alone here, so what earlier ones pass to it counts as an input.
        (0..)
            .zip(&mut window.inputs)
            .for_each(|(index, (value_id, _))| *value_id = ValueId::Input(index));
        let mut program = Program::default();
        program.append(machine.table(), &window, &self.selection, solution);
        let mut names = Names::new("t".to_owned());
        for &(index, _, at) in &program.inputs {
            names.give(at, &self.window.input_names[index]);
        }
        let lines = finish::schedule(machine.table(), &program, finish::Strategy::IN_ORDER).insts;
        lines.iter().for_each(|line| names.number_results(machine, line));
        lines.iter().flat_map(|line| names.print(machine, line)).collect()
    }

    /// Whether an action is an instruction of some kind.
    pub fn runs(&self, action: ActionId, is_meant: &dyn Fn(&Entry) -> bool) -> bool {
        let entries = &self.optimizer.machine().table().entries;
        let choice = &self.selection.tiles[action];
        matches!(choice, Tile::Run(instruction, _) if is_meant(&entries[instruction.entry]))
    }

    /// Whether the solution has an instruction of some kind.
    pub fn has_chosen(&self, is_meant: &dyn Fn(&Entry) -> bool) -> bool {
        let mut chosen = self.solution.iter().flat_map(|each| each.chosen.values().flatten());
        chosen.any(|&action| self.runs(action, is_meant))
    }

    /// The chosen instructions, or why there are none.
    pub fn chosen(&self) -> Vec<String> {
        let obstacle =
            || vec![self.selection.obstacle(self.optimizer.machine().table()).to_string()];
        self.solution.as_ref().map_or_else(obstacle, |solution| self.sequence(solution))
    }
}
