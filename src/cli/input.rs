//! Finds dumps and reads files as text. The path `-` is standard input.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use walkdir::{DirEntry, WalkDir};

use super::ending::{Error, Result};
use crate::llvm::Tool;
use crate::read::{self, DecodeError};

/// The largest file that is read.
const MAX_FILE_BYTES: u64 = 1 << 30;
/// How much of a file with an unfamiliar extension must be text before the rest is read.
const SNIFFED_BYTES: u64 = 4096;

const DUMP_EXTENSIONS: [&str; 4] = ["ll", "llir", "mir", "bc"];
/// What satsel writes is never taken for a dump, though it quotes them.
const OUTPUT_EXTENSIONS: [&str; 5] = ["s", "json", "smt2", "html", "svg"];

/// Names the program that turns bitcode into text.
const DISASSEMBLER_VARIABLE: &str = "LLVM_DIS";
const DISASSEMBLERS: [&str; 2] = ["llvm-dis-22", "llvm-dis"];

/// Why a file gives no text.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct ReadError {
    file: String,
    cause: Arc<io::Error>,
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Error {
        Error::new(error)
    }
}

/// A dump to read.
#[derive(Clone)]
pub struct DumpFile {
    pub path: PathBuf,
    /// What messages and reports call it.
    pub name: String,
    /// Its place below the directory that was given, and so below one that mirrors it.
    pub relative: PathBuf,
    /// The text of a pipe, which cannot be read twice.
    kept: Arc<OnceLock<Result<String, ReadError>>>,
}

impl DumpFile {
    pub fn file(path: &Path) -> DumpFile {
        let relative = path.file_name().filter(|_| !is_stdin(path)).unwrap_or("stdin".as_ref());
        DumpFile::new(path, relative.as_ref())
    }

    fn new(path: &Path, relative: &Path) -> DumpFile {
        let (name, kept) = (name(path), Arc::default());
        DumpFile { path: path.to_owned(), name, relative: relative.to_owned(), kept }
    }

    pub fn text(&self) -> Result<Cow<'_, str>, ReadError> {
        if self.path.is_file() && !is_stdin(&self.path) {
            return text(&self.path).map(Cow::Owned);
        }
        self.kept
            .get_or_init(|| text(&self.path))
            .as_deref()
            .map(Cow::from)
            .map_err(ReadError::clone)
    }
}

/// The files among `inputs` and the dumps below its directories, each once.
pub fn discover(inputs: &[PathBuf]) -> Result<Vec<DumpFile>> {
    let mut sources = Vec::new();
    for input in inputs {
        if is_stdin(input) || !input.is_dir() {
            sources.push(DumpFile::file(input));
            continue;
        }
        // Several directories are told apart by their own names.
        let base = input.parent().filter(|_| inputs.len() > 1 && input.file_name().is_some());
        let walk = WalkDir::new(input).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
            let path = match entry {
                Ok(entry) if entry.file_type().is_file() && is_dump(entry.path()) => {
                    entry.into_path()
                }
                // Reading it will say what is wrong, and the other files are still done.
                Err(error) if error.loop_ancestor().is_none() => match error.path() {
                    Some(path) if path.is_dir() || is_dump(path) => path.to_owned(),
                    _ => continue,
                },
                _ => continue,
            };
            let relative = path.strip_prefix(base.unwrap_or(input)).expect("it is below its root");
            sources.push(DumpFile::new(&path, relative));
        }
    }
    if sources.is_empty() {
        let folders: Vec<String> = inputs.iter().map(|input| name(input)).collect();
        return Err(format!("there is no LLVM IR or MIR in {}", folders.join(" or ")).into());
    }
    let mut seen = rustc_hash::FxHashSet::default();
    sources.retain(|source| seen.insert(source.path.clone()));
    Ok(sources)
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn is_dump(path: &Path) -> bool {
    let holds_function = || {
        let mut head = Vec::new();
        File::open(path).ok()?.take(SNIFFED_BYTES).read_to_end(&mut head).ok()?;
        Some(match read::decode(&head) {
            // A text that cannot be read whole is taken, so that the user hears why.
            Ok(_) => !text(path).is_ok_and(|text| read::functions("", &text).entries.is_empty()),
            Err(error) => error == DecodeError::Bitcode,
        })
    };
    let extension = path.extension().and_then(|each| each.to_str()).unwrap_or("");
    DUMP_EXTENSIONS.contains(&extension)
        || !OUTPUT_EXTENSIONS.contains(&extension) && holds_function() == Some(true)
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// The text of a file, however it was saved.
pub fn text(path: &Path) -> Result<String, ReadError> {
    let decoded = bytes(path).and_then(|bytes| match read::decode(&bytes) {
        Err(DecodeError::Bitcode) => disassemble(&bytes),
        decoded => decoded.map_err(io::Error::other),
    });
    decoded.map_err(|error| ReadError { file: name(path), cause: Arc::new(error) })
}

fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || {
        let limit = MAX_FILE_BYTES >> 30;
        io::Error::other(format!("larger than {limit} GiB, the limit; split it with `llvm-split`"))
    };
    let (reader, size): (Box<dyn Read>, u64) = if is_stdin(path) {
        (Box::new(io::stdin()), 0)
    } else {
        (Box::new(File::open(path)?), path.metadata()?.len())
    };
    if size > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    match reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        0..=MAX_FILE_BYTES => Ok(bytes),
        _ => Err(too_large()),
    }
}

fn disassemble(bitcode: &[u8]) -> io::Result<String> {
    let chosen = std::env::var(DISASSEMBLER_VARIABLE).ok();
    let programs = chosen.as_deref().map_or(DISASSEMBLERS.to_vec(), |program| vec![program]);
    let tool = programs.into_iter().flat_map(Tool::find).next().ok_or_else(|| {
        io::Error::other(format!(
            "this is LLVM bitcode, and `llvm-dis` was not found; install it, or name it in \
             {DISASSEMBLER_VARIABLE}"
        ))
    })?;
    let ran = tool.run(&["-o", "-"], bitcode);
    let ran =
        ran.map_err(|error| io::Error::other(format!("cannot read this bitcode: {error}")))?;
    read::decode(&ran.output).map_err(io::Error::other)
}
