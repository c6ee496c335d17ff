//! Remembers which files of a mirrored directory are finished, for `--resume`.
//!
//! A finished output has a hidden record beside it, with its part of the report and a fingerprint
//! of its input and the options. The record goes before the output is replaced and comes back
//! after, so it never vouches for another run's output.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Result;
use super::arguments::stable_hash;
use super::input::Source;
use super::output::Output;
use super::report::Report;

/// The folder of records in each folder of outputs.
const FOLDER: &str = ".satsel";

pub struct Ledger {
    settings: u64,
    pub keeps_records: bool,
}

#[derive(Serialize, Deserialize)]
struct Record<R> {
    fingerprint: u64,
    report: R,
}

impl Ledger {
    /// `settings` is everything but the input on which an output depends.
    pub fn new(settings: &str, keeps_records: bool) -> Ledger {
        let settings = stable_hash([env!("CARGO_PKG_VERSION").as_bytes(), settings.as_bytes()]);
        Ledger { settings, keeps_records }
    }

    /// The report of `source`, if `output` was made from it as it is now, with these settings.
    pub fn finished(&self, source: &Source, output: &Path) -> Option<Report> {
        let bytes = fs::read(record_path(output)).ok()?;
        let record: Record<Report> = serde_json::from_slice(&bytes).ok()?;
        (output.is_file() && self.fingerprint(source)? == record.fingerprint)
            .then_some(record.report)
    }

    /// Whether an output that has no record is at least newer than its input.
    pub fn looks_finished(source: &Source, output: &Path) -> bool {
        let time = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let times = time(&source.path).zip(time(output));
        !record_path(output).exists() && times.is_some_and(|(input, output)| input <= output)
    }

    /// Finishes the `output` at `path`, and records it.
    pub fn finish(
        &self,
        source: &Source,
        path: &Path,
        output: Output,
        report: &Report,
    ) -> Result<()> {
        let record = record_path(path);
        let _ = fs::remove_file(&record);
        output.finish()?;
        if self.keeps_records
            && let Some(fingerprint) = self.fingerprint(source)
        {
            let mut output = Output::create(Some(&record))?;
            output.write_json(&Record { fingerprint, report })?;
            output.finish()?;
        }
        Ok(())
    }

    /// Only a regular file can be read a second time.
    fn fingerprint(&self, source: &Source) -> Option<u64> {
        let bytes = source.path.is_file().then(|| fs::read(&source.path))?.ok()?;
        Some(stable_hash([&self.settings.to_le_bytes(), source.name.as_bytes(), &bytes]))
    }
}

fn record_path(output: &Path) -> PathBuf {
    output
        .with_file_name(FOLDER)
        .join(output.file_name().unwrap_or_default())
        .with_extension("done")
}
