//! `satsel rules check`: proves rules, and prints those that are not proved.

use std::path::PathBuf;
use std::time::Instant;

use rustc_hash::FxHashSet;

use crate::cli::arguments::{rule_files, target_parser};
use crate::cli::console::{Console, counted};
use crate::cli::ending::{Ending, Error, Result};
use crate::cli::output::OutputFile;
use crate::cli::workers::in_order;
use crate::diagnostic::suggestion;
use crate::machine::rules::Library;
use crate::machine::target::{Machine, Target};
use crate::machine::verify::{self, Coverage, Equation, Finding, Standing};
use crate::optimize::vet;

/// Prove rules at every width that they claim
///
/// Also proves that each further meaning of an instruction equals its first; those are the group
/// `table`. Exits with 1 if anything is refuted, or if there is nothing to check.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel rules check
  satsel rules check mine.rules
  satsel rules check --target aarch64 --only table --verbose
  SATSEL_RULES_DIR=rules satsel rules check --only shifts    # an edited built-in file")]
pub struct RulesCheckArguments {
    /// Rule files [default: the built-in rules]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read the rules for this processor only
    #[arg(short, long, value_parser = target_parser())]
    target: Option<Target>,
    /// Check only these rules, groups or mnemonics
    #[arg(long, value_name = "RULE|GROUP", value_delimiter = ',')]
    only: Vec<String>,
    /// Try every width up to 128, and far more combinations of independent widths
    #[arg(long)]
    thorough: bool,
    /// Also fail if a rule is unknown or never applies
    #[arg(long)]
    strict: bool,
}

impl RulesCheckArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let machines = self.machines(console)?;
        let subjects = self.select(&machines)?;
        let coverage = if self.thorough { Coverage::Thorough } else { Coverage::Usual };
        let (mut output, mut findings) =
            (OutputFile::create(None)?.outliving_its_reader(true), Vec::new());
        console.expect(subjects.len());
        let jobs = subjects.iter().map(|subject| move || (subject, subject.check(coverage)));
        in_order(jobs, |results| {
            for (subject, (finding, seconds)) in results {
                console.step();
                if finding.standing != Standing::Proved || console.is_verbose {
                    let time =
                        if console.is_verbose { format!(" [{seconds:.2} s]") } else { "".into() };
                    let line = format!(
                        "{}{time}\n",
                        vet::describe(subject.library, &subject.equation, &finding)
                    );
                    output.write_beside(console, line)?;
                }
                findings.push(finding);
            }
            Ok::<(), Error>(())
        })?;
        console.clear();
        output.write(summary(&findings))?;
        if findings.is_empty() {
            console.error("there is no rule to check");
            return Ok(Ending::SomeFailed);
        }
        let is_failure = |finding: &&Finding| match finding.standing {
            Standing::Refuted => true,
            Standing::Unknown | Standing::Useless => self.strict,
            Standing::Tested | Standing::Proved => false,
        };
        Ok(Ending::with_failures(findings.iter().filter(is_failure).count()))
    }

    /// A user's files may name one family's banks or instructions, so they need load for only one.
    fn machines(&self, console: &Console) -> Result<Vec<Machine>> {
        let files = rule_files(self.files.iter().map(PathBuf::as_path))?;
        let (mut machines, mut refusers, mut mistakes) = (Vec::new(), Vec::new(), Vec::new());
        for target in self.target.map_or(Target::all().collect(), |target| vec![target]) {
            match target.with_every_extension().load(&files) {
                Ok(machine) => machines.push(machine),
                Err(found) => {
                    refusers.push(target.name());
                    mistakes.push(found);
                }
            }
        }
        if let Some(fewest) = mistakes.into_iter().min_by_key(Vec::len) {
            if machines.is_empty() || files.is_empty() {
                return Err(fewest.into());
            }
            let (refusers, first) = (refusers.join(", "), &fewest[0]);
            console.warning(format_args!("nothing is checked for {refusers}: {first}"));
        }
        Ok(machines)
    }

    /// The equations asked for, each once however many targets have it.
    fn select<'a>(&self, machines: &'a [Machine]) -> Result<Vec<LibraryEquation<'a>>> {
        let all = machines.iter().flat_map(|machine| subjects(&machine.library));
        let mut subjects: Vec<LibraryEquation> =
            all.filter(|subject| self.files.is_empty() || !subject.is_built_in()).collect();
        for word in &self.only {
            let known = || subjects.iter().flat_map(LibraryEquation::labels);
            if !known().any(|label| label == word) {
                let hint = suggestion(word, known());
                return Err(format!("no rule or group is named `{word}`{hint}").into());
            }
        }
        let mut seen = FxHashSet::default();
        subjects.retain(|subject| {
            let is_named = |word: &String| subject.labels().contains(&word.as_str());
            (self.only.is_empty() || self.only.iter().any(is_named))
                && seen.insert(subject.equation.identity())
        });
        Ok(subjects)
    }
}

/// An equation with the files that it comes from.
struct LibraryEquation<'a> {
    library: &'a Library,
    equation: Equation<'a>,
}

fn subjects(library: &Library) -> impl Iterator<Item = LibraryEquation<'_>> {
    verify::equations(library)
        .into_iter()
        .map(move |equation| LibraryEquation { library, equation })
}

impl LibraryEquation<'_> {
    fn is_built_in(&self) -> bool {
        self.library.is_built_in(self.equation.span)
    }

    /// The words by which `--only` may ask for it.
    fn labels(&self) -> [&str; 2] {
        [self.equation.name.split(' ').next().unwrap_or_default(), self.equation.group]
    }

    /// What is found, and the seconds that it took.
    fn check(&self, coverage: Coverage) -> (Finding, f64) {
        let started = Instant::now();
        (vet::check(&self.equation, coverage), started.elapsed().as_secs_f64())
    }
}

fn summary(findings: &[Finding]) -> String {
    let with = |standing| findings.iter().filter(move |each| each.standing == standing);
    let [proved, tested, refuted, unknown, useless] = [
        Standing::Proved,
        Standing::Tested,
        Standing::Refuted,
        Standing::Unknown,
        Standing::Useless,
    ]
    .map(|standing| with(standing).count());
    let sampled = match with(Standing::Proved).filter(|each| each.is_sampled).count() {
        0 => String::new(),
        count => format!(" ({count} at a sample of their widths)"),
    };
    let useless = if useless == 0 { String::new() } else { format!(", {useless} never applying") };
    format!(
        "{}: {proved} proved{sampled}, {tested} tested, {refuted} refuted, \
         {unknown} unknown{useless}\n",
        counted(findings.len(), "rule")
    )
}
