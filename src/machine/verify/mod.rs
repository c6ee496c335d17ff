//! Checks rules, and the further meanings that tables give their instructions.
//!
//! Both are [`Equation`]s. An equation is proved shape by shape: at each choice of its widths and
//! lane counts, for all values of its variables and constants, with its guards as hypotheses. It
//! takes the standing of its weakest shape, and nothing undecided counts as a pass.

mod decide;
mod equation;
mod gate;
mod shapes;
#[cfg(test)]
mod tests;

pub use decide::Standing;
pub use equation::{Equation, equations, show_bits};
pub use gate::ShapeGate;
pub use shapes::Coverage;

use decide::{Decider, Decision};

#[derive(Clone, Debug)]
pub struct Finding {
    pub standing: Standing,
    /// The counterexample, or why there is no proof.
    pub detail: String,
    /// How many shapes were decided at which the guards can hold.
    pub shapes: usize,
    /// Whether so many widths are independent that only some were tried.
    pub is_sampled: bool,
}

/// Decides an equation at its shapes, narrowest first, until one refutes it.
pub fn check(equation: &Equation, coverage: Coverage) -> Finding {
    let shapes = shapes::of(equation, coverage);
    let detail = match shapes.is_well_typed {
        true => "its guards can never hold",
        false => "it is well-typed at no width",
    };
    let (detail, is_sampled) = (detail.to_owned(), shapes.is_sampled);
    let mut finding = Finding { standing: Standing::Useless, detail, shapes: 0, is_sampled };
    let mut decider = Decider::new(equation, coverage);
    for dimensions in &shapes.all {
        let Decision { standing, detail } = decider.decide(dimensions);
        finding.shapes += usize::from(standing != Standing::Useless);
        if standing < finding.standing {
            finding.standing = standing;
            finding.detail = match standing {
                Standing::Proved => String::new(),
                _ => format!("at {}: {detail}", equation.describe_shape(dimensions)),
            };
        }
        if standing == Standing::Refuted
            || coverage == Coverage::Hasty && standing < Standing::Proved
        {
            break;
        }
    }
    finding
}
