//! The groups of arguments that several commands take.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::console::Console;
use super::ending::Result;
use super::input;
use super::input::DumpFile;
use crate::diagnostic::suggestion;
use crate::digest::Digest;
use crate::machine::rules::RuleFile;
use crate::machine::target::{Target, Untargeted, Unusable, signed_features};
use crate::optimize::enumerate::Cache;
use crate::optimize::{Level, Objective, Options, Verify};
use crate::read::{self, Dump, Subtarget};

/// The largest `--effort`. It keeps every budget far from overflowing.
const MAX_EFFORT: i64 = 1_000_000;

/// Which functions to work on, and for which processor.
#[derive(Args, Default, Hash)]
pub struct DumpFilter {
    /// The processor [default: the one that each function names]
    #[arg(short, long, value_parser = TargetIdParser)]
    target: Option<TargetId>,
    /// The core, for its costs and extensions [default: each function's "target-cpu"]
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Extensions to switch on or off, as in +sha3,-dotprod
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    features: Option<String>,
    /// Take only the functions of this name (repeatable)
    #[arg(short, long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
}

impl DumpFilter {
    /// The functions of a file, and the chosen processor or else the first that it names.
    pub fn read_mixed<'a>(
        &self,
        file: &'a str,
        text: &'a str,
    ) -> Result<(Dump<'a>, Target), Unusable> {
        let mut dump = read::functions(file, text);
        let mut target = Target::choose(self.asked_for(), &mut dump)?;
        if let Some(cpu) = &self.cpu {
            target = target.with_cpu(cpu)?;
        }
        if let Some(features) = &self.features {
            target = target.with_features(features)?;
        }
        Ok((dump, target))
    }

    /// The same for a command that rewrites a file as a whole, and so for one processor. If all its
    /// functions have one core and the same extensions, the target has those.
    pub fn read<'a>(&self, file: &'a str, text: &'a str) -> Result<(Dump<'a>, Target), Unusable> {
        let (dump, target) = self.read_mixed(file, text)?;
        let is_other = |own: &Result<Target, Untargeted>| match own {
            Ok(own) => own.name() != target.name(),
            Err(why) => matches!(why, Untargeted::OtherProcessor(_)),
        };
        let targets = self.targets(&dump, target);
        if let Some(index) = targets.iter().position(is_other) {
            let (file, function) = (file.to_owned(), dump.entries[index].name.clone());
            return Err(Unusable::MixedFunctions { file, target, function });
        }
        let mut own = targets.into_iter().map(|it| it.unwrap_or(target));
        let shared = own.next().filter(|&first| own.all(|it| it == first));
        Ok((dump, shared.unwrap_or(target)))
    }

    /// For each function of a dump for `target`, the chosen processor or else its own, with the
    /// function's core and extensions.
    pub fn targets(&self, dump: &Dump, target: Target) -> Vec<Result<Target, Untargeted>> {
        target.of_functions(dump, self.asked_for().is_some())
    }

    /// The processor that `--target` names, or else the one that has the core.
    fn asked_for(&self) -> Option<Target> {
        let has_core = |it: &Target| it.core_names().any(|name| Some(name) == self.cpu.as_deref());
        self.target.as_ref().map(|id| id.target).or_else(|| Target::all().find(has_core))
    }

    /// Refuses a name that no source defines, before anything is written.
    pub fn require_functions(&self, sources: &[DumpFile]) -> Result<()> {
        let (mut missing, mut names) = (self.functions.clone(), BTreeSet::new());
        let mut is_any_read = false;
        for source in sources {
            if missing.is_empty() {
                break;
            }
            // What is wrong with a file is told when its turn comes.
            let Ok(text) = source.text() else { continue };
            let Ok((dump, _)) = self.read_mixed(&source.name, &text) else { continue };
            is_any_read = true;
            names.extend(dump.entries.into_iter().map(|entry| entry.name));
            missing.retain(|name| !names.contains(name));
        }
        missing.first().filter(|_| is_any_read).map_or(Ok(()), |name| {
            let hint = suggestion(name, names.iter().map(String::as_str));
            Err(format!("no function is named `{name}`{hint}").into())
        })
    }

    /// What llc is to be told of the core and the features that were asked for.
    pub fn for_llc(&self) -> Subtarget {
        let of_id = self.target.iter().flat_map(|id| id.features.iter().cloned());
        let all = of_id.chain(self.features.iter().flat_map(|list| signed_features(list)));
        Subtarget { cpu: self.cpu.clone(), features: Vec::from_iter(all).join(",") }
    }
}

/// A processor with the modes that it is to run in, as in `gfx950:sramecc+:xnack-`.
#[derive(Clone, Hash)]
struct TargetId {
    target: Target,
    features: Vec<String>,
}

#[derive(Clone)]
struct TargetIdParser;

impl TypedValueParser for TargetIdParser {
    type Value = TargetId;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<TargetId, clap::Error> {
        let text = value.to_string_lossy();
        let mut parts = text.split(':');
        let name = parts.next().unwrap_or_default();
        let target = target_parser().parse_ref(command, argument, name.as_ref())?;
        let known = target.family.backend().id_features;
        let feature = |part: &str| match part.strip_suffix(['+', '-']) {
            Some(feature) if known.contains(&feature) => {
                Ok(format!("{}{feature}", &part[feature.len()..]))
            }
            _ => {
                let modes: String = known.iter().map(|it| format!("[:{it}+|:{it}-]")).collect();
                let message = format!("invalid target id '{text}'; write {target}{modes}");
                Err(command.clone().error(clap::error::ErrorKind::InvalidValue, message))
            }
        };
        Ok(TargetId { target, features: parts.map(feature).collect::<Result<_, _>>()? })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Target::all().map(|target| PossibleValue::new(target.name()))))
    }
}

/// Parses a target, and lets help and completions list them all.
pub fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::names()).try_map(|name| name.parse::<Target>())
}

/// How to optimize.
#[derive(Args)]
#[command(next_help_heading = "Optimization")]
pub struct Tuning {
    /// How much work to spend
    #[arg(short = 'O', default_value = "2")]
    pub level: Level,
    /// Multiply the work that -O3 spends on search
    #[arg(long, default_value = "1", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_EFFORT))]
    effort: u32,
    /// Keep what -O3 searches in this directory, for later runs
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// What counts as cheap
    #[arg(long, default_value = "speed")]
    objective: Objective,
    /// How results are checked
    #[arg(long, default_value = "prove", value_name = "HOW")]
    verify: Verify,
    /// Take every input as neither undef nor poison
    #[arg(long)]
    assume_noundef: bool,
    /// Add the rules in this file, once they are checked (repeatable)
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Override costs with those in this file (repeatable)
    #[arg(long, value_name = "FILE")]
    costs: Vec<PathBuf>,
    /// Switch off these rules, searchers, groups or instructions
    #[arg(long, value_name = "RULE|GROUP|MNEMONIC", value_delimiter = ',')]
    disable: Vec<String>,
    /// Use only these rules, searchers or groups, beside the lowering rules
    #[arg(long, value_name = "RULE|GROUP", value_delimiter = ',')]
    only: Vec<String>,
}

impl Tuning {
    /// The options, with the rule and cost files read.
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            level: self.level,
            objective: self.objective,
            verify: self.verify,
            assume_noundef: self.assume_noundef,
            files: rule_files(self.paths())?,
            disabled: self.disable.clone(),
            only: self.only.clone(),
            effort: self.effort,
            cache: self.cache.as_deref().map(open_cache).transpose()?,
            barred: Vec::new(),
        })
    }

    /// The files that it reads.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.rules.iter().chain(&self.costs).map(PathBuf::as_path)
    }
}

fn open_cache(folder: &Path) -> Result<Cache> {
    // A damaged cache is worth knowing of even in a quiet run.
    let warn = |message: &str| Console::new(true, false).alert(message);
    let refuse = |error| format!("{}: cannot be used as a cache: {error}", folder.display()).into();
    Cache::open(folder, warn).map_err(refuse)
}

pub fn rule_files<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<RuleFile>> {
    let read = |path| Ok(RuleFile::new(input::name(path), input::text(path)?));
    paths.into_iter().map(read).collect()
}

/// One of `count` parts of a set of dumps. Part 0 is part `count`, so both ways of counting work.
#[derive(Clone, Copy)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// Whether the dump at `relative`, below its input directory, belongs to this part.
    pub fn holds(self, relative: &Path) -> bool {
        let parts: Vec<_> = relative.iter().map(|part| part.as_encoded_bytes()).collect();
        Digest::of(parts).0 % u128::from(self.count) == u128::from(self.index % self.count)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, &'static str> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count @ 1..)) if index <= count => Ok(Shard { index, count }),
            _ => Err("expected I/N with I at most N, as in 2/8"),
        }
    }
}
