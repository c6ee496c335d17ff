//! The widths and lane counts at which an equation is checked.

use super::equation::Equation;
use crate::ir::{Op, Type};
use crate::machine::expr::{Dimension, Dimensions, Expr, Head, Numbers};
use crate::machine::rules::Rule;

/// The most shapes of one rule before its widths are sampled. A list of widths that the rule gives
/// itself, and a thorough check, get the larger limit.
const MAX_SHAPES: usize = 400;
const MAX_LISTED_SHAPES: usize = 20_000;
/// How many choices of a width may be looked at for each shape allowed.
const STEPS_PER_SHAPE: usize = 200;

/// Ever smaller samples, which keep the widths that machines have and some awkward ones.
const SAMPLES: [&[u8]; 5] = [
    &[1, 2, 3, 4, 5, 7, 8, 12, 16, 24, 31, 32, 33, 48, 64, 96, 128],
    &[1, 2, 3, 7, 8, 16, 32, 64, 96, 128],
    &[1, 3, 8, 16, 32, 64],
    &[1, 8, 16, 32],
    &[8, 32],
];
/// The lane counts that a register can hold, and 3, which cannot be halved.
const LANE_COUNTS: [u8; 6] = [1, 2, 3, 4, 8, 16];

/// The widths that machines have.
const MACHINE_WIDTHS: [u8; 6] = [1, 8, 16, 32, 64, 128];

/// How many shapes to try.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The usual widths, for whoever wants only a quick proof: it ends at the first shape that has
    /// none, and splits on one constant at most.
    Hasty,
    /// Widths 1 to 64, 96 and 128, or a sample of them where several are independent.
    Usual,
    /// Widths 1 to 128, a far larger sample, and any number of cases.
    Thorough,
}

/// The shapes of a rule that every check covers, however it samples the rest.
pub struct Standard {
    /// The rule's own widths, or else [`MACHINE_WIDTHS`]. Empty if both give too many shapes.
    widths: Vec<u8>,
    lane_dimensions: Vec<Dimension>,
    /// Whether no lane depends on another or on their number, so that checking a scalar is enough.
    is_lanewise: bool,
}

impl Standard {
    pub fn of(equation: &Equation, rule: &Rule) -> Standard {
        let mut lane_dimensions = Vec::new();
        rule.left.for_each(&mut |each| {
            let is_new = !lane_dimensions.contains(&each.ty.lanes);
            lane_dimensions.extend(is_new.then_some(each.ty.lanes));
        });
        let mut is_lanewise = true;
        for expr in equation.expressions() {
            expr.for_each(&mut |each| match each.head {
                Head::Op(op) => is_lanewise &= op.is_lanewise(),
                Head::Dimension(named) => is_lanewise &= !lane_dimensions.contains(&named),
                _ => {}
            });
        }
        lane_dimensions.retain(|each| matches!(each, Dimension::Unknown(_)));
        let is_claimed = |width: &u8| rule.widths.as_ref().is_none_or(|all| all.contains(width));
        let machine = MACHINE_WIDTHS.into_iter().filter(is_claimed).collect();
        let is_small = |widths: &Vec<u8>| {
            widths.len().saturating_pow(rule.width_dimensions.len() as u32) <= MAX_LISTED_SHAPES
        };
        let widths = rule.widths.clone().into_iter().chain([machine]).find(is_small);
        Standard { widths: widths.unwrap_or_default(), lane_dimensions, is_lanewise }
    }

    pub fn contains(&self, rule: &Rule, dimensions: &Dimensions) -> bool {
        let are_among = |these: &[Dimension], values: &[u8]| {
            these.iter().all(|&each| values.contains(&(dimensions.value(each) as u8)))
        };
        are_among(&rule.width_dimensions, &self.widths)
            && (self.is_lanewise || are_among(&self.lane_dimensions, &LANE_COUNTS))
    }
}

#[derive(Default)]
pub struct Shapes {
    /// Narrowest first, and without those that a guard on widths rules out.
    pub all: Vec<Dimensions>,
    pub is_sampled: bool,
    /// Whether both sides exist at some shape, whatever the guards say.
    pub is_well_typed: bool,
}

pub fn of(equation: &Equation, coverage: Coverage) -> Shapes {
    let Some(rule) = equation.rule else {
        return Shapes { all: vec![Dimensions::default()], is_sampled: false, is_well_typed: true };
    };
    let (claimed, limit): (Vec<u8>, _) = match (&rule.widths, coverage) {
        (Some(widths), _) => (widths.clone(), MAX_LISTED_SHAPES),
        (None, Coverage::Hasty | Coverage::Usual) => {
            ((1..=64).chain([96, 128]).collect(), MAX_SHAPES)
        }
        (None, Coverage::Thorough) => ((1..=128).collect(), MAX_LISTED_SHAPES),
    };
    let standard = Standard::of(equation, rule);
    let mut search = Search::new(equation, rule, &standard);
    let mut palettes = [&claimed[..]].into_iter().chain(SAMPLES).enumerate().peekable();
    let mut first = None;
    while let Some((index, widths)) = palettes.next() {
        let is_whole = search.run(widths, limit).is_some();
        let mut found = Shapes { is_sampled: index > 0, ..std::mem::take(&mut search.found) };
        if !is_whole && palettes.peek().is_some() {
            first.get_or_insert(found);
            continue;
        }
        // The rule may hold only at widths that the sample lacks.
        if let Some(first) = first.filter(|_| found.all.is_empty()) {
            found = Shapes { is_sampled: true, ..first };
        }
        if found.is_sampled {
            search.run(&standard.widths, usize::MAX);
            found.all.append(&mut search.found.all);
        }
        found.all.sort_by_key(|each| (each.0.iter().max().copied(), each.0));
        found.all.dedup();
        return found;
    }
    unreachable!("the last sample is taken as it is")
}

/// Chooses the pattern's lane counts and then its widths. The type of a `lo`, a `hi` or a
/// `concat` follows from its operand's.
struct Search<'a> {
    equation: &'a Equation<'a>,
    rule: &'a Rule,
    /// The rule without its list of widths, which a shape cannot meet until it is whole.
    unrestricted: Rule,
    lane_dimensions: &'a [Dimension],
    lane_counts: &'static [u8],
    found: Shapes,
    shapes_left: usize,
    steps_left: usize,
}

impl<'a> Search<'a> {
    fn new(equation: &'a Equation, rule: &'a Rule, standard: &'a Standard) -> Search<'a> {
        let mut unrestricted = rule.clone();
        unrestricted.widths = None;
        Search {
            equation,
            rule,
            unrestricted,
            lane_dimensions: &standard.lane_dimensions,
            lane_counts: if standard.is_lanewise { &[1] } else { &LANE_COUNTS },
            found: Shapes::default(),
            shapes_left: 0,
            steps_left: 0,
        }
    }

    /// Collects the shapes over `widths`. None if there are too many to finish.
    fn run(&mut self, widths: &[u8], limit: usize) -> Option<()> {
        (self.shapes_left, self.steps_left) = (limit, limit.saturating_mul(STEPS_PER_SHAPE));
        self.extend(Dimensions::default(), widths)
    }

    fn extend(&mut self, mut dimensions: Dimensions, widths: &[u8]) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        if !self.unrestricted.complete(&mut dimensions) || !may_occur(&self.rule.left, &dimensions)
        {
            return Some(());
        }
        let open = |among: &[Dimension]| {
            among.iter().find_map(|&each| match each {
                Dimension::Unknown(index) if dimensions.value(each) == 0 => {
                    Some(usize::from(index))
                }
                _ => None,
            })
        };
        let (index, choices) = match (open(self.lane_dimensions), open(&self.rule.width_dimensions))
        {
            (Some(index), _) => (index, self.lane_counts),
            (_, Some(index)) => (index, widths),
            _ => return self.accept(dimensions),
        };
        choices.iter().try_for_each(|&choice| {
            dimensions.0[index] = choice;
            self.extend(dimensions, widths)
        })
    }

    fn accept(&mut self, mut dimensions: Dimensions) -> Option<()> {
        if !self.rule.complete(&mut dimensions)
            || self.equation.instance(&dimensions, &[]).is_none()
        {
            return Some(());
        }
        self.found.is_well_typed = true;
        let is_false = |guard: &&Expr| guard.fold(&dimensions, &mut Numbers(|_| None)) == Some(0);
        if !self.equation.hypotheses.iter().any(is_false) {
            self.shapes_left = self.shapes_left.checked_sub(1)?;
            self.found.all.push(dimensions);
        }
        Some(())
    }
}

/// Whether a pattern could match, as far as its types are chosen. It matches only nodes that exist,
/// so a `zext` in it really widens.
fn may_occur(pattern: &Expr, dimensions: &Dimensions) -> bool {
    let is_open =
        |expr: &Expr| [expr.ty.bits, expr.ty.lanes].iter().any(|&d| dimensions.value(d) == 0);
    let is_well_formed = || {
        let ty = dimensions.resolve(pattern.ty)?;
        let Head::Op(op) = pattern.head else { return Some(true) };
        let operands = pattern.operands.iter().map(|each| dimensions.resolve(each.ty));
        let operands = operands.collect::<Option<Vec<Type>>>()?;
        let op = if op == Op::Lo && !operands[0].is_vector() { Op::Trunc } else { op };
        Some(op.accepts(ty, &operands))
    };
    let is_settled = !is_open(pattern) && !pattern.operands.iter().any(is_open);
    (!is_settled || is_well_formed() == Some(true))
        && pattern.operands.iter().all(|operand| may_occur(operand, dimensions))
}
