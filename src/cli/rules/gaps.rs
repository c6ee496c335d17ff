//! `satsel rules gaps`: the small terms for which a rule is missing.

use std::fmt::Write;

use crate::cli::arguments::{Tuning, target_parser};
use crate::cli::batch;
use crate::cli::console::{Console, counted};
use crate::cli::ending::{Ending, Result};
use crate::cli::output;
use crate::diagnostic::suggestion;
use crate::ir::{Op, Type};
use crate::machine::target::Target;
use crate::tools::gaps::{self, CostGap, GapBounds, Grammar};

const USUAL_OPERATORS: &str =
    "add,sub,and,or,xor,shl,lshr,ashr,umin,umax,smin,smax,abs,eq,ne,ult,slt,select,zext,sext";

/// Enumerate small terms, and list those whose code is longer than need be
///
/// A term is listed if an equal term gets shorter code, or if -O3 finds a shorter sequence. The
/// smallest come first, and a term that contains a listed one is left out.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel rules gaps --target aarch64
  satsel rules gaps --target gfx950 --width 64 --size 3 --operators add,sub,and,or,xor
  satsel rules gaps --target aarch64 --width 16 --lanes 8 --rules mine.rules")]
pub struct GapsArguments {
    /// The processor
    #[arg(short, long, value_parser = target_parser())]
    target: Target,
    /// The bits in a lane
    #[arg(long, default_value = "32", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=64))]
    width: u32,
    /// The lanes in a value
    #[arg(long, default_value = "1", value_name = "N")]
    lanes: u32,
    /// The most operations in a term
    #[arg(long, default_value = "2", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=4))]
    size: u8,
    /// The operators of the terms
    #[arg(long, default_value = USUAL_OPERATORS, value_name = "OP", value_delimiter = ',')]
    #[arg(value_parser = operator)]
    operators: Vec<Op>,
    /// The constants of the terms [default: 0, 1, -1, 5 and the width less one]
    #[arg(long, value_name = "N", value_delimiter = ',', allow_hyphen_values = true)]
    constants: Vec<i128>,
    /// How many variables a term may have
    #[arg(long, default_value = "2", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=3))]
    variables: u8,
    /// How many terms of each size to hold against an equal term
    #[arg(long, default_value = "10000", value_name = "N")]
    terms: usize,
    /// How many terms of each size to hold against what -O3 finds
    #[arg(long, default_value = "100", value_name = "N")]
    searches: usize,
    #[command(flatten)]
    tuning: Tuning,
}

impl GapsArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let GapsArguments { width, lanes, operators, mut constants, terms, searches, .. } = self;
        let ty = Type::new(width, lanes)
            .ok_or_else(|| format!("no type has {lanes} lanes of {width} bits"))?;
        if operators.contains(&Op::Bswap) && !width.is_multiple_of(8) {
            return Err(format!("`bswap` needs whole bytes, and the width is {width}").into());
        }
        if constants.is_empty() {
            constants = vec![0, 1, -1, 5, i128::from(width) - 1];
        }
        let optimizer = batch::load(self.target, &self.tuning.options()?, console)?;
        let grammar = Grammar { ty, operators, constants, variables: self.variables.into() };
        console.working_on("comparing terms");
        let bounds = GapBounds { size: self.size.into(), terms, searches };
        let gaps = gaps::find(&optimizer, &grammar, bounds);
        console
            .aside(|| output::write(None, gaps.found.iter().map(described).collect::<String>()))?;
        console.summary(format_args!(
            "{}: {} compared, {} searched, {}",
            counted(gaps.enumerated, "term"),
            gaps.compared,
            gaps.searched,
            counted(gaps.found.len(), "gap"),
        ));
        Ok(Ending::Success)
    }
}

fn operator(name: &str) -> Result<Op, String> {
    match Op::from_name(name) {
        Some(op) if gaps::is_enumerable(op) => Ok(op),
        Some(_) => Err("only operators on integers, lane by lane, are enumerated".to_owned()),
        None => {
            Err(format!("unknown operator{}", suggestion(name, Op::ALL.iter().map(|op| op.name()))))
        }
    }
}

fn described(CostGap { term, code, equal, better, alike }: &CostGap) -> String {
    let mut text = format!("{term} => {}", equal.as_deref().unwrap_or("a sequence"));
    if *alike > 0 {
        let _ = write!(text, ", and {alike} more with other constants");
    }
    for (label, lines) in [("now", code), ("best", better)] {
        let lines = if lines.is_empty() { "nothing".to_owned() } else { lines.join("; ") };
        let _ = write!(text, "\n  {label}: {lines}");
    }
    text + "\n"
}
