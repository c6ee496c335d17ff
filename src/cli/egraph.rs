//! `satsel egraph`: the saturated e-graphs of one function, or of every function in some dumps.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::arguments::{DumpFilter, Tuning};
use super::batch::{Batch, Job};
use super::console::{Console, counted};
use super::ending::{Ending, Error, Result};
use super::input;
use super::output::{self, OutputFile};
use crate::digest::Digest;
use crate::optimize::{Options, Verify};
use crate::tools::explore::{self, FunctionGraphs, StudiedWindow};

/// The longest name that is a file's name as it stands. File systems allow 255 bytes, some of which
/// go to a number, the extension and the temporary file's suffix.
const MAX_PLAIN_NAME: usize = 230;
/// How much of any other name is kept before its digest.
const KEPT_CHARACTERS: usize = 100;

/// Write saturated e-graphs, with their costs, facts and chosen nodes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel egraph f.ll --target gfx950 --function f -o f.json
  satsel egraph f.ll --target aarch64 -o f.html
  satsel egraph dumps/ --target gfx950 -o graphs/")]
pub struct EgraphArguments {
    /// LLVM IR, bitcode or MIR: files, directories, or - for standard input
    #[arg(required = true, value_name = "DUMP")]
    inputs: Vec<PathBuf>,
    /// What to write [default: by the extension of OUT, or else json]
    #[arg(long)]
    format: Option<GraphFormat>,
    /// Show the state after this round of saturation; 0 is the input
    #[arg(long, value_name = "N")]
    iteration: Option<u32>,
    /// Write one function to this file, or every function to OUT/DUMP/FUNCTION.json
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: DumpFilter,
    /// Only this one of the function's regions, counted from 0
    #[arg(long, value_name = "N")]
    region: Option<usize>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum GraphFormat {
    /// The format of egraph-serialize.
    Json,
    /// For Graphviz.
    Dot,
    /// A picture.
    Svg,
    /// A page on which to step through the regions and rounds.
    Html,
}

impl GraphFormat {
    fn extension(self) -> String {
        self.to_possible_value().expect("no format is hidden").get_name().to_owned()
    }
}

impl EgraphArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let implied = extension.and_then(|name| GraphFormat::from_str(name, true).ok());
        let format = self.format.or(implied).unwrap_or(GraphFormat::Json);
        if format == GraphFormat::Html && self.iteration.is_some() {
            console.warning("the page has every round, so `--iteration` changes nothing");
        }
        // No code is written, so none is checked. The choice of instructions does not depend on it.
        let options = Options { verify: Verify::Off, ..self.tuning.options()? };
        let sources = input::discover(&self.inputs)?;
        let batch = Batch::new(&sources, &self.selection, &options, console);
        match self.output.as_deref() {
            Some(path) if output::is_folder(path, &self.inputs, &format.extension()) => {
                self.write_all(&batch, format, path)
            }
            _ if sources.len() == 1 => self.write_first(&batch, format),
            _ => Err("each function gets a file of its own, so give `-o DIRECTORY/`".into()),
        }
    }

    fn write_first(&self, batch: &Batch, format: GraphFormat) -> Result<Ending> {
        let inputs = self.tuning.paths().chain([&*batch.sources[0].path]);
        output::refuse_overwriting(inputs, self.output.as_deref())?;
        let output = RefCell::new(OutputFile::create(self.output.as_deref())?);
        let work = |job: Job| {
            let windows = explore::windows(job.optimizer, job.function);
            let count = windows.len();
            if self.region.is_some_and(|region| region >= count) {
                let regions = counted(count, "region");
                return Err(format!("the function has {regions}, counted from 0").into());
            }
            let shows_one = matches!(format, GraphFormat::Dot | GraphFormat::Svg);
            if shows_one && count > 1 && self.region.is_none() {
                batch.console.warning(format_args!(
                    "this is the first of {count} regions; choose with `--region`"
                ));
            }
            write(&self.graphs(&job, &windows), format, &mut output.borrow_mut())
        };
        match batch.first(work)? {
            Ok(written) => written?,
            Err(failure) => {
                batch.console.error(failure);
                return Ok(Ending::SomeFailed);
            }
        }
        output.into_inner().finish().map(|()| Ending::Success)
    }

    /// Each thread writes its own files, so memory holds one function for each thread.
    fn write_all(&self, batch: &Batch, format: GraphFormat, folder: &Path) -> Result<Ending> {
        let extension = format.extension();
        let mirrored = output::mirror(batch.sources, folder, &extension);
        output::refuse_overwriting([], mirrored.iter().map(PathBuf::as_path))?;
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
        let inputs = batch.sources.iter().map(|source| &*source.path).chain(self.tuning.paths());
        let at_risk: Vec<_> =
            inputs.filter(|path| path.extension().is_some_and(|own| *own == *extension)).collect();
        let work = |job: Job| {
            let windows = explore::windows(job.optimizer, job.function);
            let graphs = self.graphs(&job, &windows);
            // A function that computes nothing still has an empty graph, but no picture.
            let needs_region = format != GraphFormat::Json || self.region.is_some();
            if needs_region && graphs.wanted().next().is_none() {
                return Ok(false);
            }
            let name = format!("{}.{extension}", file_stem(&job.function.name, job.namesakes));
            let path = dump_folder(&mirrored[job.source]).join(name);
            output::refuse_overwriting(at_risk.iter().copied(), [&*path])?;
            let mut output = OutputFile::create(Some(&path))?;
            write(&graphs, format, &mut output)?;
            output.finish().map(|()| true)
        };
        let (mut written, mut empty, mut unwritten) = (0, 0, 0);
        let ending = batch.each(work, |_, result| {
            match result {
                Ok(true) => written += 1,
                Ok(false) => empty += 1,
                Err(Error::Fatal(messages)) => {
                    messages.iter().for_each(|message| batch.console.error(message));
                    unwritten += 1;
                }
                Err(error) => return Err(error),
            }
            Ok(())
        })?;
        let mut summary = format!("{} written to {}", counted(written, "file"), folder.display());
        if empty > 0 {
            summary += &format!("; {} had nothing to show", counted(empty, "function"));
        }
        batch.console.summary(summary);
        Ok(if unwritten > 0 { Ending::SomeFailed } else { ending })
    }

    fn graphs<'a>(&self, job: &Job<'a>, windows: &'a [StudiedWindow]) -> FunctionGraphs<'a> {
        let (optimizer, function) = (job.optimizer, &job.function.name);
        FunctionGraphs { optimizer, function, windows, region: self.region, round: self.iteration }
    }
}

fn write(graphs: &FunctionGraphs, format: GraphFormat, output: &mut OutputFile) -> Result<()> {
    let text = match format {
        GraphFormat::Json => return output.write_json(graphs),
        GraphFormat::Dot => explore::egraph_diagram(graphs).map(|diagram| diagram.dot()),
        GraphFormat::Svg => explore::egraph_diagram(graphs).map(|diagram| diagram.svg()),
        GraphFormat::Html => graphs.wanted().next().map(|_| explore::egraph_page(graphs)),
    };
    output.write(text.ok_or("the function computes nothing")?)
}

/// The folder for a dump that is mirrored to this file. A stem of dots would lead elsewhere.
fn dump_folder(mirrored: &Path) -> PathBuf {
    match mirrored.file_stem() {
        Some(stem) if stem != "." && stem != ".." => mirrored.with_file_name(stem),
        _ => mirrored.to_owned(),
    }
}

/// A function's name as a file's. No plain name has a `~`, so the stems of one dump differ, even
/// where letter case does not count.
fn file_stem(name: &str, namesakes: usize) -> String {
    let is_plain = |at: usize, character: char| {
        character.is_ascii_alphanumeric() || character == '_' || at > 0 && ".-$".contains(character)
    };
    let characters = name.char_indices();
    let mut stem: String =
        characters.map(|(at, c)| if is_plain(at, c) { c } else { '_' }).collect();
    if stem != name || !(1..=MAX_PLAIN_NAME).contains(&name.len()) {
        stem.truncate(KEPT_CHARACTERS);
        stem += &format!("~{:016x}", Digest::of(name).0 as u64);
    }
    if namesakes > 0 {
        stem += &format!("~{}", namesakes + 1);
    }
    stem
}
