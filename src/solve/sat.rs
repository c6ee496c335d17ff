//! A SAT solver whose effort is counted in conflicts, so that its answers never depend on time.

pub use batsat::Lit;
use batsat::{Callbacks, ClauseKind, SolverInterface, SolverOpts, lbool};

/// A conflict costs one more for every so many variables, all of which may be propagated for it.
const VARIABLES_PER_UNIT: u64 = 4096;

/// A conflict costs one more for every so many assumptions, which lengthen what is learnt.
const ASSUMPTIONS_PER_UNIT: u64 = 64;

/// Our searches last hundreds of conflicts, not millions, so they forget sooner than is usual.
const ACTIVITY_DECAY: f64 = 0.85;

/// An incremental solver.
pub struct Solver {
    inner: batsat::Solver<ConflictBudget>,
    clause: Vec<Lit>,
}

impl Solver {
    pub fn new() -> Solver {
        let options = SolverOpts { var_decay: ACTIVITY_DECAY, ..SolverOpts::default() };
        Solver {
            inner: batsat::Solver::new(options, ConflictBudget::default()),
            clause: Vec::new(),
        }
    }

    /// A new variable, which the search first tries as false.
    pub fn variable(&mut self) -> Lit {
        Lit::new(self.inner.new_var_default(), true)
    }

    /// A new variable that the search never decides, so it is true only where a clause forces it.
    /// No clause may leave a choice between two of these, unless the other clauses imply it.
    pub fn consequence(&mut self) -> Lit {
        Lit::new(self.inner.new_var(lbool::UNDEF, false), true)
    }

    pub fn variables(&self) -> usize {
        self.inner.num_vars() as usize
    }

    pub fn add(&mut self, clause: impl IntoIterator<Item = Lit>) {
        self.clause.clear();
        self.clause.extend(clause);
        self.inner.add_clause_reuse(&mut self.clause);
    }

    /// Whether the clauses and assumptions can all hold, unless `budget` runs out first. The call
    /// itself and each conflict take one from the budget, or more if the problem is large.
    pub fn solve(&mut self, assumptions: &[Lit], budget: &mut u64) -> Option<bool> {
        if *budget == 0 {
            return None;
        }
        let price = 1
            + u64::from(self.inner.num_vars()) / VARIABLES_PER_UNIT
            + assumptions.len() as u64 / ASSUMPTIONS_PER_UNIT;
        *self.inner.cb_mut() = ConflictBudget { left: *budget, price };
        let answer = self.inner.solve_limited(assumptions);
        *budget = self.inner.cb().left.saturating_sub(price);
        (answer != lbool::UNDEF).then_some(answer == lbool::TRUE)
    }

    /// The literal's value in the model just found.
    pub fn value(&self, literal: Lit) -> bool {
        self.inner.value_lit(literal) == lbool::TRUE
    }

    /// The negations of some assumptions that were just found unable to hold together.
    pub fn core(&self) -> &[Lit] {
        self.inner.unsat_core()
    }
}

#[derive(Default)]
struct ConflictBudget {
    left: u64,
    price: u64,
}

impl Callbacks for ConflictBudget {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.left = self.left.saturating_sub(self.price);
        }
    }

    fn stop(&self) -> bool {
        self.left == 0
    }
}
