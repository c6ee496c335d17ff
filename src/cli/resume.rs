//! Remembers which files of a mirrored directory are finished, for `--resume`.
//!
//! A finished output has a hidden record beside it, with its part of the report. The record vouches
//! for the input as it was read, the options, the rules, this build of satsel and what was written.

use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ending::Result;
use super::input::DumpFile;
use super::output::OutputFile;
use crate::digest::Digest;
use crate::tools::report::OptReport;

/// The folder of records in each folder of outputs.
const FOLDER: &str = ".satsel";

pub struct Journal {
    settings: Digest,
}

/// What was made of one source.
#[derive(Serialize, Deserialize)]
pub struct Record<R> {
    /// From [`Journal::key`].
    pub key: Digest,
    /// Stands for the assembly.
    pub output: Digest,
    /// The other files that were written.
    pub others: Vec<(String, Digest)>,
    pub report: R,
}

impl Journal {
    /// `settings` is everything but the input and the build on which an output depends.
    pub fn new(settings: impl Hash) -> Journal {
        Journal { settings: Digest::of((Digest::of_build(), settings)) }
    }

    /// Stands for all that was read to make an output. `text` is the digest of the source's.
    pub fn key(&self, source: &DumpFile, text: Digest) -> Digest {
        Digest::of((self.settings, &source.name, text))
    }

    /// The report of `source`, if `output` is just what a run would now make of it.
    pub fn finished(&self, source: &DumpFile, output: &Path) -> Option<OptReport> {
        let Record { key, output: written, others, report } =
            serde_json::from_slice(&fs::read(record_path(output)).ok()?).ok()?;
        let is_intact =
            |path: &Path, digest| fs::read(path).is_ok_and(|it| Digest::of(it) == digest);
        (key == self.key(source, Digest::of(&*source.text().ok()?))
            && is_intact(output, written)
            && others.iter().all(|(path, digest)| is_intact(path.as_ref(), *digest)))
        .then_some(report)
    }

    pub fn record(&self, output: &Path, record: &Record<&OptReport>) -> Result<()> {
        let mut file = OutputFile::create(Some(&record_path(output)))?;
        file.write_json(record)?;
        file.finish()
    }
}

fn record_path(output: &Path) -> PathBuf {
    let record = output.with_file_name(FOLDER).join(output.file_name().unwrap_or_default());
    record.with_extension("done")
}
