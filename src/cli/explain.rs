//! `satsel explain`: why a function got its instructions, why not others, and what else would do.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::arguments::{DumpFilter, Tuning};
use super::batch::{Batch, Job};
use super::console::{Console, counted, printable};
use super::ending::{Ending, Error, Result};
use super::{input, output};
use crate::optimize::{Failure, Options, SequenceVariant, Verify};
use crate::tools::explore::{self, Ablator, Answer, Progress, WhyNot};

/// How many functions the text of `--why-not` shows, of those where the thing is used and of the rest.
const SHOWN_USES: usize = 5;
const SHOWN_MISSES: usize = 20;

/// Show the rules that lead from a function to its instructions, or why one is not among them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel explain f.ll --target gfx950 --function f
  satsel explain f.ll --target gfx950 --function f --variants 5
  satsel explain dumps/ --target aarch64 --why-not bfi")]
pub struct ExplainArguments {
    /// LLVM IR, bitcode or MIR, or - for standard input. --why-not also takes several, and directories
    #[arg(required = true, value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    /// Say why this rule, group or instruction is not in the result, nearest misses first
    #[arg(long, value_name = "RULE|INSTRUCTION")]
    why_not: Option<String>,
    /// Show the N cheapest different sequences, each checked like a result
    #[arg(long, value_name = "N", conflicts_with = "why_not")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=100))]
    variants: Option<u16>,
    /// What to write
    #[arg(long, default_value = "text")]
    format: ExplainFormat,
    #[command(flatten)]
    selection: DumpFilter,
    /// Only this one of the function's regions, counted from 0
    #[arg(long, value_name = "N")]
    region: Option<usize>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExplainFormat {
    Text,
    Json,
}

/// An answer in each format.
type Rendered = (String, Value);

impl ExplainArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let is_one_file = matches!(&self.inputs[..], [only] if !only.is_dir());
        if !is_one_file && self.why_not.is_none() {
            return Err("`explain` takes one file, and only `--why-not` takes more".into());
        }
        let mut options = self.tuning.options()?;
        if self.variants.is_none() {
            // No code is written, so none is checked. The choice does not depend on it.
            options = Options { verify: Verify::Off, ..options };
        }
        let sources = input::discover(&self.inputs)?;
        let batch = Batch::new(&sources, &self.selection, &options, console);
        let ((text, json), ending) = match (&self.why_not, self.variants) {
            (Some(subject), _) => self.why_not(&batch, subject, is_one_file)?,
            (None, count) => {
                let work = |job: Job| match count {
                    Some(count) => self.variants(&job, count.into()),
                    None => Ok(self.explain(&job)),
                };
                match batch.first(work)?.flatten() {
                    Ok(rendered) => (rendered?, Ending::Success),
                    Err(failure) => {
                        console.error(failure);
                        return Ok(Ending::SomeFailed);
                    }
                }
            }
        };
        console.clear();
        match self.format {
            ExplainFormat::Text => output::write(None, text)?,
            ExplainFormat::Json => output::write(None, format!("{json:#}\n"))?,
        }
        Ok(ending)
    }

    /// Refuses a `--region` that a function of `count` e-graphs lacks.
    fn require_region(&self, count: usize) -> Result<()> {
        match self.region {
            Some(wanted) if wanted >= count => {
                Err(format!("the function has {}, counted from 0", counted(count, "region")).into())
            }
            _ => Ok(()),
        }
    }

    fn explain(&self, job: &Job) -> Result<Rendered> {
        let windows = explore::windows(job.optimizer, job.function);
        self.require_region(windows.len())?;
        let wanted = windows.iter().enumerate().filter(|it| self.region.is_none_or(|n| n == it.0));
        let (numbers, regions): (Vec<_>, Vec<_>) =
            wanted.map(|(number, it)| (number, explore::explain(job.optimizer, it))).unzip();
        let text = sections(numbers.into_iter().zip(regions.iter().map(ToString::to_string)));
        Ok((text, json!({ "name": job.function.name, "regions": regions })))
    }

    fn variants(&self, job: &Job, count: usize) -> Result<Result<Rendered>, Failure> {
        let (regions, total) = job.optimizer.variants(job.function, count, self.region)?;
        let texts = regions.iter().map(|it| (it.region, variants_text(&it.variants, count)));
        let json = json!({ "name": job.function.name, "regions": regions });
        Ok(self.require_region(total).map(|()| (sections(texts), json)))
    }

    fn why_not(
        &self,
        batch: &Batch,
        subject: &str,
        is_one_file: bool,
    ) -> Result<(Rendered, Ending)> {
        let question = WhyNot { subject, region: self.region, ablator: Ablator::default() };
        let work = |job: Job| {
            (job.source, job.function.name.clone(), question.ask(job.optimizer, job.function))
        };
        let mut answers = Vec::new();
        let ending = batch.each(work, |_, (source, name, answer)| {
            answers.push((&*batch.sources[source].name, name, answer.map_err(Error::new)?));
            Ok(())
        })?;
        if let ([(_, name, answer)], true) = (&answers[..], is_one_file) {
            if let Progress::NoRegion { regions } = answer.progress {
                self.require_region(regions)?;
            }
            let (outcome, text) = (answer.progress.outcome(), &answer.text);
            let json =
                json!({ "name": name, "why_not": subject, "outcome": outcome, "answer": text });
            return Ok(((format!("{text}\n"), json), ending));
        }
        answers.sort_by_key(|(.., answer)| Reverse(answer.progress));
        let functions = answers.iter().map(|(file, name, Answer { progress, text })| {
            json!({ "file": file, "name": name, "outcome": progress.outcome(), "answer": text })
        });
        let json = json!({ "why_not": subject, "functions": functions.collect::<Value>() });
        Ok(((ranking(subject, &answers), json), ending))
    }
}

/// Each region's text, under its number if there are several.
fn sections(texts: impl ExactSizeIterator<Item = (usize, String)>) -> String {
    match texts.len() {
        0 => "The function computes nothing.\n".to_owned(),
        1 => texts.map(|(_, text)| text).collect(),
        _ => texts.map(|(number, text)| format!("== region {number}\n{text}")).collect(),
    }
}

fn variants_text(variants: &[SequenceVariant], wanted: usize) -> String {
    let mut text = String::new();
    for (number, SequenceVariant { sequence, cost, verdict, is_result }) in (1..).zip(variants) {
        let (size, verdict) = (counted(cost.instructions as usize, "instruction"), json!(verdict));
        let (verdict, mark) =
            (verdict.as_str().unwrap_or_default(), if *is_result { ", the result" } else { "" });
        let _ = writeln!(
            text,
            "{number}. weight {}, {size}, {} bytes, {verdict}{mark}:",
            cost.weight, cost.bytes
        );
        sequence.iter().for_each(|line| _ = writeln!(text, "  {line}"));
    }
    if variants.len() < wanted {
        text +=
            if variants.is_empty() { "No sequence was found.\n" } else { "No other was found.\n" };
    }
    text
}

/// The answers for many functions, which are sorted by how far the thing got.
fn ranking(subject: &str, answers: &[(&str, String, Answer)]) -> String {
    let mut text = format!("`{subject}` in {}:\n", counted(answers.len(), "function"));
    let mut counts = BTreeMap::<_, usize>::new();
    for same in answers.chunk_by(|a, b| a.2.progress.outcome() == b.2.progress.outcome()) {
        let _ =
            writeln!(text, "{:>7}  {}", same.len(), same[0].2.progress.outcome().replace('-', " "));
    }
    let (uses, misses) = answers.split_at(answers.partition_point(|it| it.2.progress.is_used()));
    for (title, all, most) in [("nearest misses", misses, SHOWN_MISSES), ("uses", uses, SHOWN_USES)]
    {
        // A cause that has nothing to do with the function is told once.
        let is_new = |(.., answer): &&(&str, String, Answer)| {
            let count = counts.entry(answer.text.clone()).or_default();
            *count += 1;
            *count == 1 || answer.progress.has_place()
        };
        let shown: Vec<_> = all.iter().filter(is_new).take(most).collect();
        if !shown.is_empty() {
            let _ = writeln!(text, "\n{title}:");
        }
        for (number, (file, name, answer)) in (1..).zip(&shown) {
            let (name, answer) = (printable(name), answer.text.replace('\n', "\n     "));
            let _ = writeln!(text, "{number:>3}. {file}: `{name}`\n     {answer}");
        }
        if let more @ 1.. = all.len() - shown.len() {
            let _ = writeln!(text, "     ... and {more} more, which `--format json` has");
        }
    }
    text
}
