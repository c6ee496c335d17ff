//! From a region to its cheapest program: saturate, select, extract, and score the finished code.

use super::Optimizer;
use super::options::{Effort, Level};
use crate::ir::Op;
use crate::optimize::egraph::{self, Hooks, Imported, Snapshot, Stop};
use crate::optimize::enumerate::Entered;
use crate::optimize::finish::{self, Finished, FinishedStep, Program};
use crate::optimize::region::{Region, Window};
use crate::optimize::report::{Enumeration, FunctionReport};
use crate::optimize::select::{self, Hint, Selection, SelectionContext};
use crate::solve::extract::{self, Solution};
use crate::solve::prove;

/// What is added to an instruction's cost, for the next extraction, when it needed a copy or a
/// wait.
const PENALTY: u32 = 70;

/// A window's e-graph after saturation.
pub(crate) struct Saturated {
    pub imported: Imported,
    pub snapshot: Snapshot,
    pub stop: Stop,
    /// What search has added to it, and a hint for each of their steps.
    pub finds: Vec<Entered>,
    pub hints: Vec<Hint>,
    pub enumeration: Option<Enumeration>,
}

impl Optimizer {
    pub(crate) fn effort(&self) -> Effort {
        let effort = self.options.level.effort();
        match self.options.level {
            Level::Default => effort.with_nodes(self.machine.family().node_percent()),
            _ => effort,
        }
    }

    /// The windows of a region. Vectors stay whole if the target has them, unless `in_lanes`.
    pub(crate) fn windows(&self, region: &Region, in_lanes: bool) -> Vec<Window> {
        let in_lanes = in_lanes || !self.machine.family().has_vectors();
        Window::new(region, in_lanes).windows(&self.machine, self.effort().window)
    }

    pub(super) fn saturate(&self, window: &Window) -> Saturated {
        self.saturate_with(window, Hooks::default())
    }

    pub(crate) fn saturate_with(&self, window: &Window, hooks: Hooks) -> Saturated {
        let has_vectors = self.machine.family().has_vectors();
        let is_packed = |op, ty| !has_vectors && self.index.is_packed(op, ty);
        let mut imported = egraph::import(window, &self.rules(), &is_packed);
        imported.graph.hooks = hooks;
        let budget = self.effort().saturation(imported.graph.size());
        let stop = egraph::saturate(&mut imported.graph, &imported.outputs, &self.rules(), budget);
        let snapshot = Snapshot::of(&imported.graph, &imported.outputs);
        let is_to_the_end = imported.graph.hooks.last_round.is_none();
        let (finds, hints, enumeration) = Default::default();
        let mut saturated = Saturated { snapshot, imported, stop, finds, hints, enumeration };
        if let Some(enumerator) = self.enumerator().filter(|_| is_to_the_end) {
            self.improve(enumerator, window, &mut saturated);
        }
        saturated
    }

    pub(crate) fn select<'a>(&'a self, window: &Window, saturated: &'a Saturated) -> Selection<'a> {
        let Saturated { imported, snapshot, .. } = saturated;
        let class = |&id: &egg::Id| snapshot.number(imported.graph.egraph.find(id));
        let inputs: Vec<_> = imported.inputs.iter().map(class).collect();
        let outputs: Vec<_> = imported.outputs.iter().filter_map(class).collect();
        let (table, index, hints) = (self.machine.table(), &self.index, &saturated.hints);
        let catalogue = SelectionContext { table, index, weights: self.weights, hints };
        select::select(catalogue, snapshot, window, &inputs, &outputs)
    }

    /// The program for a region, on virtual registers.
    pub(super) fn solve(
        &self,
        region: &Region,
        report: &mut FunctionReport,
    ) -> Result<Program, String> {
        let weigh = |program: &Program| {
            let lines =
                finish::schedule(self.machine.table(), program, finish::Strategy::IN_ORDER).insts;
            let steps: Vec<_> = lines.into_iter().map(FinishedStep::Run).collect();
            finish::cost(self.machine.table(), self.weights, &steps).weight
        };
        self.with_baseline(report, weigh, |this, report| {
            this.with_fallback(region, report, |windows, report| {
                this.solve_windows(&windows, report)
            })
        })
    }

    /// Our own solution, unless there is a baseline whose solution weighs no more.
    fn with_baseline<T>(
        &self,
        report: &mut FunctionReport,
        weigh: impl Fn(&T) -> u64,
        solve: impl Fn(&Optimizer, &mut FunctionReport) -> Result<T, String>,
    ) -> Result<T, String> {
        let Some(baseline) = &self.baseline else { return solve(self, report) };
        let mut plain = report.clone();
        match (solve(self, report), solve(baseline, &mut plain)) {
            (Ok(ours), Ok(theirs)) if weigh(&ours) < weigh(&theirs) => Ok(ours),
            (ours, Err(_)) => ours,
            (_, theirs) => {
                *report = FunctionReport { search: report.search.take(), ..plain };
                theirs
            }
        }
    }

    /// The finished code for a region whose placements are physical registers.
    pub(super) fn solve_whole(
        &self,
        region: &Region,
        report: &mut FunctionReport,
    ) -> Result<Finished, String> {
        let weigh = |finished: &Finished| finished.cost.weight;
        let start = report.clone();
        let safe = self
            .with_baseline(report, weigh, |this, report| this.solve_either_way(region, report))?;
        match self.solve_hopefully(region, start) {
            Some((hopeful, other))
                if hopeful.cost.weight < safe.cost.weight && self.is_proved(region, &hopeful) =>
            {
                *report = other;
                Ok(hopeful)
            }
            _ => Ok(safe),
        }
    }

    /// Code that takes each lane's flags as true of all lanes. It may be wrong.
    fn solve_hopefully(
        &self,
        region: &Region,
        mut report: FunctionReport,
    ) -> Option<(Finished, FunctionReport)> {
        (self.options.level != Level::Quick && self.machine.family().has_vectors()).then_some(())?;
        let [window] = &Window::hopeful(region)?.windows(&self.machine, self.effort().window)[..]
        else {
            return None;
        };
        Some((self.solve_and_rescore(window, &mut report).ok()?, report))
    }

    fn is_proved(&self, region: &Region, finished: &Finished) -> bool {
        let claim = super::claim(&self.machine, region, &finished.insts());
        claim.is_ok_and(|claim| {
            prove::prove(&claim, self.effort().proof) == prove::ProofResult::Proved
        })
    }

    /// Tries a region with its vectors whole, and where that may pay, a lane at a time.
    fn solve_either_way(
        &self,
        region: &Region,
        report: &mut FunctionReport,
    ) -> Result<Finished, String> {
        let solve = |windows: Vec<Window>, report: &mut FunctionReport| match &windows[..] {
            [window] => self.solve_and_rescore(window, report),
            _ => finish::finish(
                &self.machine,
                &self.solve_windows(&windows, report)?,
                self.weights,
                1,
            )
            .map_err(|error| error.to_string()),
        };
        let whole = self.with_fallback(region, report, solve)?;
        // Code that reads few lanes of its vectors may be cheaper without them.
        let reads_lanes = region.dag.iter().any(|(_, node)| node.op == Op::Extract);
        if !(reads_lanes && self.machine.family().has_vectors() && self.effort().rescorings > 0) {
            return Ok(whole);
        }
        let mut other = FunctionReport {
            rules: Default::default(),
            egraph: Default::default(),
            ..report.clone()
        };
        match solve(self.windows(region, true), &mut other) {
            Ok(in_lanes) if in_lanes.cost.weight < whole.cost.weight => {
                *report = other;
                Ok(in_lanes)
            }
            _ => Ok(whole),
        }
    }

    /// A vector operation that the table lacks can still be done a lane at a time.
    fn with_fallback<T>(
        &self,
        region: &Region,
        report: &mut FunctionReport,
        solve: impl Fn(Vec<Window>, &mut FunctionReport) -> Result<T, String>,
    ) -> Result<T, String> {
        let has_vectors = region.dag.iter().any(|(_, node)| node.ty.is_vector());
        solve(self.windows(region, false), report).or_else(|error| {
            let may_help = has_vectors && self.machine.family().has_vectors();
            if may_help { solve(self.windows(region, true), report) } else { Err(error) }
        })
    }

    fn solve_windows(
        &self,
        windows: &[Window],
        report: &mut FunctionReport,
    ) -> Result<Program, String> {
        let mut program = Program::default();
        for window in windows {
            let saturated = self.saturate(window);
            let selection = self.select(window, &saturated);
            let solution = self.extract(&saturated, &selection, report)?;
            program.append(self.machine.table(), window, &selection, &solution);
        }
        Ok(program)
    }

    /// Extracts again and again, each time against the instructions that brought copies or waits.
    fn solve_and_rescore(
        &self,
        window: &Window,
        report: &mut FunctionReport,
    ) -> Result<Finished, String> {
        let effort = self.effort();
        let saturated = self.saturate(window);
        let mut selection = self.select(window, &saturated);
        let finish = |selection: &Selection, solution: &Solution| {
            let mut program = Program::default();
            program.append(self.machine.table(), window, selection, solution);
            finish::finish(&self.machine, &program, self.weights, effort.schedules)
                .map_err(|error| error.to_string())
        };
        let mut solution = self.extract(&saturated, &selection, report)?;
        let mut best = finish(&selection, &solution)?;
        let (floor, mut blamed) = (solution.cost, best.blamed.clone());
        for _ in 0..effort.rescorings {
            if blamed.is_empty() || best.cost.weight <= floor {
                break;
            }
            blamed.iter().for_each(|&action| selection.problem.actions[action].cost += PENALTY);
            let Some(next) = extract::solve(&selection.problem, effort.reextraction) else { break };
            if next.chosen != solution.chosen {
                let Ok(finished) = finish(&selection, &next) else { break };
                (solution, blamed) = (next, finished.blamed.clone());
                if finished.cost.weight < best.cost.weight {
                    best = finished;
                }
            }
        }
        Ok(best)
    }

    pub(super) fn extract(
        &self,
        saturated: &Saturated,
        selection: &Selection,
        report: &mut FunctionReport,
    ) -> Result<Solution, String> {
        let solution = extract::solve(&selection.problem, self.effort().extraction);
        let solution =
            solution.ok_or_else(|| selection.obstacle(self.machine.table()).to_string())?;
        self.record(saturated, selection, &solution, report);
        Ok(solution)
    }

    fn record(
        &self,
        saturated: &Saturated,
        selection: &Selection,
        solution: &Solution,
        report: &mut FunctionReport,
    ) {
        let graph = &saturated.imported.graph;
        let mut uses = std::collections::BTreeMap::<usize, (u32, usize)>::new();
        for application in &graph.history {
            let (count, nodes) = uses.entry(application.rule).or_default();
            (*count, *nodes) = (*count + 1, *nodes + application.added.len());
        }
        let proposals =
            select::SEARCHERS.iter().zip(&selection.proposals).map(|(s, &n)| (s.name, n));
        let counts = uses.iter().map(|(&rule, &(count, _))| (self.rule_name(rule), count));
        for (name, count) in counts.chain(proposals).filter(|(_, count)| *count > 0) {
            *report.rules.entry(name.to_owned()).or_default() += count;
        }
        if let Some(more) = &saturated.enumeration {
            report.search.get_or_insert_default().absorb(more);
        }
        let search = &mut report.egraph;
        search.classes += graph.egraph.number_of_classes() as u64;
        search.nodes += graph.egraph.total_number_of_nodes() as u64;
        search.rounds = search.rounds.max(graph.round);
        search.extracted += solution.cost;
        search.lower_bound += solution.lower_bound;
        search.optimal = search.extracted == search.lower_bound;
        if search.stop.is_empty() || saturated.stop != Stop::Saturated {
            saturated.stop.name().clone_into(&mut search.stop);
        }
        if saturated.stop != Stop::Saturated {
            let grower = uses.iter().max_by_key(|(_, (_, nodes))| *nodes);
            search.grown_by = grower.map(|(&rule, _)| self.rule_name(rule).to_owned());
        }
    }
}
