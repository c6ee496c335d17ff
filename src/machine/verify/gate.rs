//! Keeps a rule to the shapes at which it has been checked.
//!
//! A rule claims far more shapes than can be checked ahead of time. Every check of a rule covers its
//! [standard](Standard) ones. Any other, such as `i72`, is checked when the rule first
//! matches there.

use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::decide::{Decider, Standing};
use super::equation::Equation;
use super::shapes::{Coverage, Standard};
use crate::machine::expr::Dimensions;
use crate::machine::rules::Rule;

/// What is known of one rule's shapes.
#[derive(Default)]
pub struct ShapeGate {
    standard: OnceLock<Standard>,
    others: Mutex<FxHashMap<Dimensions, bool>>,
}

impl ShapeGate {
    /// Whether `rule`, which is the same at each call, is proved or tested at these dimensions.
    pub fn admits(&self, rule: &Rule, dimensions: &Dimensions) -> bool {
        let standard = self.standard.get_or_init(|| Standard::of(&Equation::of_rule(rule), rule));
        if standard.contains(rule, dimensions) {
            return true;
        }
        let others = || self.others.lock().expect("nothing panics under the lock");
        if let Some(&known) = others().get(dimensions) {
            return known;
        }
        let equation = Equation::of_rule(rule);
        let decide = || Decider::new(&equation, Coverage::Hasty).decide(dimensions).standing;
        let holds = equation.instance(dimensions, &[]).is_some()
            && matches!(decide(), Standing::Tested | Standing::Proved);
        others().insert(*dimensions, holds);
        holds
    }
}
