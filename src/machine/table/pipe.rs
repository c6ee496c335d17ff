//! A processor's pipes, which bound how fast a sequence can be repeated.

use serde::{Deserialize, Serialize};

use super::known::Patterns;

/// Some equal units, and the instructions that keep one of them busy.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pipe {
    pub name: String,
    pub units: u32,
    /// Patterns of assembly, each with its cycles. The last that fits an instruction applies.
    pub users: Vec<(Patterns, u32)>,
}

impl Pipe {
    /// The cycles that it takes to pass these instructions, which have a space after the mnemonic.
    pub fn cycles(&self, instructions: &[String]) -> f64 {
        let busy = |text: &String| Some(self.users.iter().rfind(|it| it.0.contains(text))?.1);
        instructions.iter().filter_map(busy).map(f64::from).sum::<f64>() / f64::from(self.units)
    }
}
