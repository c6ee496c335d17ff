//! The passes from a window to its covering problem, with the rules and budgets of one level.

use std::sync::{Arc, OnceLock};

use super::options::{Effort, Level, Options};
use super::rule_list;
use crate::machine::table::Weights;
use crate::machine::target::Machine;
use crate::optimize::egraph::{self, Hooks, Imported, RuleId, RuleIndex, RuleSet, Snapshot};
use crate::optimize::enumerate::{Entered, Enumerator};
use crate::optimize::region::Window;
use crate::optimize::report::{Enumeration, Stop};
use crate::optimize::select::{self, Hint, Index, Selection, SelectionContext};
use crate::solve::extract::{self, Solution};

pub struct Passes {
    pub level: Level,
    pub machine: Arc<Machine>,
    pub effort: Effort,
    pub weights: Weights,
    pub(super) has_write_back: bool,
    rule_index: RuleIndex,
    /// The table's index is the same at every level.
    pub(super) index: Arc<Index>,
    /// Made when it is first needed, if the level and the switches allow it.
    enumerator: Option<OnceLock<Enumerator>>,
}

/// A window's e-graph after saturation.
pub struct Saturated {
    pub imported: Imported,
    pub snapshot: Snapshot,
    pub stop: Stop,
    /// The rule that added most, if saturation stopped at a limit.
    pub grown_by: Option<RuleId>,
    /// What search has added to it, and a hint for each of their steps.
    pub finds: Vec<Entered>,
    pub hints: Vec<Hint>,
    pub enumeration: Option<Enumeration>,
}

impl Passes {
    pub(super) fn new(machine: Arc<Machine>, options: &Options) -> Passes {
        let proposers = (0..select::SEARCHERS.len()).map(RuleId::Proposer);
        let has_searcher = |name: &str| {
            let mut listed = proposers.clone().map(|id| rule_list::get(&machine.library, id));
            listed.any(|each| each.name == name && each.is_enabled(options.level, options))
        };
        let disabled = rule_list::disabled_entries(&machine.library, options);
        let index = Arc::new(Index::new(machine.table(), &disabled, has_searcher));
        Passes::with_index(machine, index, options.level, options)
    }

    /// The same passes at another level.
    pub(super) fn at(&self, level: Level, options: &Options) -> Passes {
        Passes::with_index(Arc::clone(&self.machine), Arc::clone(&self.index), level, options)
    }

    fn with_index(
        machine: Arc<Machine>,
        index: Arc<Index>,
        level: Level,
        options: &Options,
    ) -> Self {
        let is_enabled = |id| rule_list::get(&machine.library, id).is_enabled(level, options);
        let rule_index = RuleIndex::new(&machine.library.rules, level == Level::Quick, is_enabled)
            .with_table_instruction(index.reads_truth_tables());
        let enumerator = is_enabled(RuleId::Enumerator).then(OnceLock::new);
        let objective = options.objective.name();
        let weights = machine.table().objectives.iter().find(|(name, _)| name == objective);
        let weights = weights.expect("every target has every objective").1;
        let effort = match level {
            Level::Default => level.effort().with_nodes(machine.processor().node_percent),
            _ => level.effort(),
        };
        let has_write_back = rule_list::Fold::WriteBack.is_enabled(&machine.library, options);
        Passes { level, machine, effort, weights, has_write_back, rule_index, index, enumerator }
    }

    pub(super) fn enumerator(&self, options: &Options) -> Option<&Enumerator> {
        let Options { effort, cache, .. } = options;
        let new = || {
            let disabled = rule_list::disabled_entries(&self.machine.library, options);
            Enumerator::new(
                Arc::clone(&self.machine),
                self.weights,
                &disabled,
                *effort,
                cache.clone(),
            )
        };
        Some(self.enumerator.as_ref()?.get_or_init(new))
    }

    /// Whether an instruction takes any function of three values as a table.
    pub fn has_truth_tables(&self) -> bool {
        self.index.reads_truth_tables()
    }

    pub(super) fn rules(&self) -> RuleSet<'_> {
        RuleSet { rules: &self.machine.library.rules, rule_index: &self.rule_index }
    }

    pub fn saturate(&self, window: &Window, hooks: Hooks) -> Saturated {
        let has_vectors = self.machine.processor().has_vectors;
        let is_packed = |op, ty| !has_vectors && self.index.is_packed(op, ty);
        let mut imported = egraph::import(window, &self.rules(), &is_packed);
        imported.graph.hooks = hooks;
        let budget = self.effort.saturation(imported.graph.size(), window.max_length.is_some());
        let stop = egraph::saturate(&mut imported.graph, &imported.outputs, &self.rules(), budget);
        let snapshot = Snapshot::of(&imported.graph, &imported.outputs);
        let grown_by = stop.is_limit().then(|| self.rules().grower(&imported.graph)).flatten();
        let (finds, hints, enumeration) = Default::default();
        Saturated { snapshot, imported, stop, grown_by, finds, hints, enumeration }
    }

    /// The same e-graph always gives the same selection, with the same numbers for its goals and
    /// actions. So a [`Solution`] stays valid for a selection that is made again.
    pub fn select<'a>(&'a self, window: &Window, saturated: &'a Saturated) -> Selection<'a> {
        let Saturated { imported, snapshot, .. } = saturated;
        let class = |&id: &egg::Id| imported.graph.egraph.find(id);
        let inputs: Vec<_> = imported.inputs.iter().map(class).collect();
        let outputs: Vec<_> = imported.outputs.iter().map(class).collect();
        let (table, index, hints) = (self.machine.table(), &*self.index, &saturated.hints);
        let context = SelectionContext { table, index, weights: self.weights, hints };
        select::select(context, snapshot, window, &inputs, &outputs)
    }

    /// The cheapest cover that the budget finds, unless there is none.
    pub fn extract(&self, selection: &Selection) -> Option<Solution> {
        extract::solve(&selection.problem, self.effort.extraction)
    }
}
