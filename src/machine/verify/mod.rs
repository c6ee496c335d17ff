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

pub use equation::{Equation, equations, show_bits};
pub use gate::Gate;

use decide::{Decider, Decision};

/// What is known of an equation. The weakest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// There is a counterexample.
    Refuted,
    /// At some shape there is no proof, and testing gave no confidence.
    Unknown,
    /// At some shape there is no proof, and all tests passed.
    Tested,
    Proved,
    /// It is well-typed at no shape, or its guards never hold.
    Useless,
}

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
