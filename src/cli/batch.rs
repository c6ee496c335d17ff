//! Runs some work on every function of a set of dumps, on all threads.
//!
//! Results arrive in the order of the input, whatever the number of threads. Memory holds one
//! group of files and a window of results. A file that cannot be read, a function that cannot be
//! parsed and a panic each spoil only themselves.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::DumpFilter;
use super::console::Console;
use super::ending::{Ending, Error, Result};
use super::input::{DumpFile, ReadError};
use super::workers::in_order;
use crate::digest::Digest;
use crate::ir::Function;
use crate::machine::target::{Target, Untargeted, Unusable};
use crate::optimize::text::Done;
use crate::optimize::{Failure, Optimizer, Options};
use crate::read::Dump;

/// Files are read until they hold this much text, so that small ones still fill the threads.
const GROUP_BYTES: usize = 8 << 20;

/// A set of dumps, and how to treat them.
pub struct Batch<'a> {
    pub sources: &'a [DumpFile],
    pub selection: &'a DumpFilter,
    pub options: &'a Options,
    pub console: &'a Console,
    /// Whether the results go into one file of assembly. Then all must be for one target.
    pub is_joined: bool,
    /// Whether a function is renamed if an earlier one in its output has its symbol.
    pub renames: bool,
    /// Whether other runs do the rest of the set, so that finding nothing here is no error.
    pub is_part: bool,
}

/// One function to work on.
pub struct Job<'a> {
    pub optimizer: &'a Optimizer,
    pub function: &'a Function,
    pub dump: &'a Dump<'a>,
    /// An index into [`Batch::sources`].
    pub source: usize,
    /// The target of its file. The function may have named another.
    pub file_target: Target,
    /// The function's position in its file.
    pub position: usize,
    /// How many earlier functions of its file have its name, in any letter case.
    pub namesakes: usize,
}

/// The results for one file. Waiting for the next function is what drives the work.
pub struct File<'a, R> {
    /// An index into [`Batch::sources`].
    pub source: usize,
    /// Its target, or why it has no results. The user has been told of that.
    pub target: Result<Target, &'a FileError>,
    /// Stands for its text as it was read.
    pub digest: Digest,
    /// Unless it could not be read.
    pub dump: Option<&'a Dump<'a>>,
    pub functions: &'a mut dyn Iterator<Item = Done<R>>,
}

/// Why a file has no results.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error(transparent)]
    Unusable(#[from] Unusable),
    #[error(
        "{file} is for {target}, and the output so far is for {first}; \
         give `-o DIRECTORY` or `--target`"
    )]
    OtherTarget { file: String, target: Target, first: Target },
}

impl<'a> Batch<'a> {
    /// A batch that is the whole set, and whose results are not joined.
    pub fn new(
        sources: &'a [DumpFile],
        selection: &'a DumpFilter,
        options: &'a Options,
        console: &'a Console,
    ) -> Batch<'a> {
        Batch {
            sources,
            selection,
            options,
            console,
            is_joined: false,
            renames: false,
            is_part: false,
        }
    }

    /// Hands the results of `work` to `deliver`, file by file, and returns how many files could
    /// not be read. It is an error if none could, or if a function asked for is in none.
    pub fn run<R: Send>(
        &self,
        work: impl Fn(Job) -> R + Sync,
        mut deliver: impl FnMut(File<R>) -> Result<()>,
    ) -> Result<usize> {
        if !self.is_part {
            self.selection.require_functions(self.sources)?;
        }
        let mut optimizers = FxHashMap::default();
        let mut census = Census::default();
        let mut sources = self.sources.iter().enumerate().peekable();
        while sources.peek().is_some() {
            let (mut texts, mut bytes) = (Vec::new(), 0);
            while let Some((index, source)) = sources.next_if(|_| bytes < GROUP_BYTES) {
                let text = source.text();
                bytes += text.as_ref().map_or(0, |text| text.len());
                texts.push((index, text));
            }
            let mut group = Vec::new();
            for (index, text) in &texts {
                let text = text.as_deref().map_err(|error| error.clone().into());
                let ready = text.and_then(|text| self.prepare(*index, text, &mut census));
                if let Ok(ready) = &ready {
                    let own = ready.functions.iter().flat_map(|(at, _)| &ready.targets[*at]);
                    for &target in [&ready.target].into_iter().chain(own) {
                        if let Entry::Vacant(entry) = optimizers.entry(target) {
                            entry.insert(load(target, self.options, self.console)?);
                        }
                    }
                    self.console.expect(ready.functions.len());
                }
                group.push((*index, ready));
            }
            self.run_group(&group, &optimizers, &work, &mut |file: File<R>| {
                if let Err(error) = &file.target {
                    census.unread += 1;
                    if census.unread == self.sources.len() && !self.is_part {
                        return Err(Error::new(error));
                    }
                    self.console.error(error);
                }
                deliver(file)
            })?;
        }
        // Freeing the tables takes a fifth as long as loading them, and the process is about to
        // end.
        std::mem::forget(optimizers);
        Ok(census.unread)
    }

    /// [`Batch::run`], for a command that takes each result alone, with its target. The user is
    /// told of the functions that give none.
    pub fn each<R: Send>(
        &self,
        work: impl Fn(Job) -> R + Sync,
        mut take: impl FnMut(Target, R) -> Result<()>,
    ) -> Result<Ending> {
        let mut failures = 0;
        let work = |job: Job| (job.optimizer.machine().target, work(job));
        let unread = self.run(work, |file| {
            for Done { name, result } in file.functions {
                match result {
                    Ok((target, result)) => take(target, result)?,
                    Err(error) => {
                        self.console.failure(&self.sources[file.source].name, &name, &error);
                        failures += 1;
                    }
                }
            }
            Ok(())
        })?;
        Ok(Ending::with_failures(unread + failures))
    }

    /// Runs `work` on the first function selected from the first source, for a command that shows
    /// only one.
    pub fn first<R>(&self, work: impl Fn(Job) -> R) -> Result<Result<R, Failure>> {
        let (source, mut census) = (&self.sources[0], Census::default());
        self.selection.require_functions(self.sources)?;
        let text = source.text()?;
        let ready = self.prepare(0, &text, &mut census).map_err(Error::new)?;
        let Some(&(position, _)) = ready.functions.first() else {
            return Err(Error::new("there is nothing to show"));
        };
        let target = ready.targets[position].clone().unwrap_or(ready.target);
        let optimizer = load(target, self.options, self.console)?;
        let done = ready.run(|_| &optimizer, position, None, work);
        if let count @ 2.. = ready.functions.len() {
            self.console.warning(format_args!(
                "this is `{}`, the first of {count} functions; choose with `--function`",
                done.name
            ));
        }
        Ok(done.result)
    }

    /// Finds a file's target and the functions wanted from it.
    fn prepare<'t>(
        &'t self,
        source: usize,
        text: &'t str,
        census: &mut Census,
    ) -> Result<ReadyFile<'t>, FileError> {
        let name = &self.sources[source].name;
        let (dump, target) = self.selection.read_mixed(name, text)?;
        let first = *census.first_target.get_or_insert(target);
        if self.is_joined && first != target {
            return Err(FileError::OtherTarget { file: name.clone(), target, first });
        }
        if dump.entries.is_empty() {
            self.console.warning(format_args!("{name} defines no function"));
        }
        let wanted = &self.selection.functions;
        // Each module may use a name, but one file of assembly has it only once.
        let may_clash = self.is_joined && self.sources.len() > 1 || dump.modules().nth(1).is_some();
        if !self.is_joined {
            census.symbols.clear();
        }
        let mut symbol =
            |name| (may_clash && self.renames).then(|| census.free_symbol(name, source));
        let functions = (dump.entries.iter().enumerate())
            .filter(|(_, entry)| wanted.is_empty() || wanted.contains(&entry.name))
            .map(|(at, entry)| (at, symbol(&entry.name)))
            .collect();
        let targets = self.selection.targets(&dump, target);
        let (digest, namesakes) = (Digest::of(text), namesakes(&dump));
        Ok(ReadyFile { source, target, targets, namesakes, digest, dump, functions })
    }

    fn run_group<R: Send>(
        &self,
        group: &[(usize, Result<ReadyFile, FileError>)],
        optimizers: &FxHashMap<Target, Optimizer>,
        work: &(impl Fn(Job) -> R + Sync),
        deliver: &mut dyn FnMut(File<R>) -> Result<()>,
    ) -> Result<()> {
        let jobs = group.iter().filter_map(|(_, ready)| ready.as_ref().ok()).flat_map(|ready| {
            let optimizer = |target| &optimizers[&target];
            ready.functions.iter().map(move |(position, symbol)| {
                move || ready.run(optimizer, *position, symbol.as_deref(), work)
            })
        });
        in_order(jobs, |results| {
            group.iter().try_for_each(|(source, ready)| {
                self.console.working_on(&self.sources[*source].name);
                let count = ready.as_ref().map_or(0, |ready| ready.functions.len());
                let mut functions = results.take(count).inspect(|_| self.console.step());
                let target = ready.as_ref().map(|ready| ready.target);
                let digest = ready.as_ref().map(|ready| ready.digest).unwrap_or_default();
                let dump = ready.as_ref().ok().map(|ready| &ready.dump);
                deliver(File { source: *source, target, digest, dump, functions: &mut functions })?;
                functions.for_each(drop);
                Ok(())
            })
        })
    }
}

/// [`Job::namesakes`] for each function of a dump.
fn namesakes(dump: &Dump) -> Vec<usize> {
    let mut counts = FxHashMap::<String, usize>::default();
    let names = dump.entries.iter().map(|entry| entry.name.to_ascii_lowercase());
    names.map(|name| *counts.entry(name).and_modify(|count| *count += 1).or_default()).collect()
}

/// What is remembered from file to file.
#[derive(Default)]
struct Census {
    unread: usize,
    first_target: Option<Target>,
    symbols: FxHashSet<String>,
}

impl Census {
    /// Takes `name`, or else the name with the number of its file after it.
    fn free_symbol(&mut self, name: &str, source: usize) -> String {
        let mut symbol = name.to_owned();
        while !self.symbols.insert(symbol.clone()) {
            symbol = format!("{symbol}.{source}");
        }
        symbol
    }
}

/// A file that is ready to be worked on.
struct ReadyFile<'a> {
    source: usize,
    target: Target,
    /// The target of each function in the dump.
    targets: Vec<Result<Target, Untargeted>>,
    namesakes: Vec<usize>,
    digest: Digest,
    dump: Dump<'a>,
    /// The position of each function wanted, and the symbol that it is to have.
    functions: Vec<(usize, Option<String>)>,
}

impl ReadyFile<'_> {
    fn run<'o, R>(
        &self,
        optimizer_for: impl Fn(Target) -> &'o Optimizer,
        position: usize,
        symbol: Option<&str>,
        work: impl Fn(Job) -> R,
    ) -> Done<R> {
        let optimizer = match self.targets[position].clone() {
            Ok(target) => optimizer_for(target),
            Err(why) => {
                let name = self.dump.entries[position].name.clone();
                return Done { name, result: Err(why.into()) };
            }
        };
        let (source, file_target, namesakes) = (self.source, self.target, self.namesakes[position]);
        optimizer.visit(&self.dump, position, |mut function| {
            if let Some(symbol) = symbol {
                function.name = symbol.to_owned();
            }
            let dump = &self.dump;
            work(Job {
                optimizer,
                function: &function,
                dump,
                source,
                file_target,
                position,
                namesakes,
            })
        })
    }
}

/// An optimizer, whose warnings the user has been told.
pub fn load(target: Target, options: &Options, console: &Console) -> Result<Optimizer> {
    let optimizer = Optimizer::new(target, options.clone())?;
    optimizer.warnings().iter().for_each(|warning| console.warning(warning));
    Ok(optimizer)
}
