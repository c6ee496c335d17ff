//! Writes files whole or not at all, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use rustc_hash::{FxHashMap, FxHashSet};

use super::console::Console;
use super::ending::{Error, Result};
use super::input::{DumpFile, is_stdin};

/// Standard output or a file. A file is not touched until [`OutputFile::finish`].
pub struct OutputFile {
    path: PathBuf,
    sink: Sink,
    outlives_reader: bool,
}

enum Sink {
    /// Standard output, a device or a pipe, which cannot be replaced.
    Stream(BufWriter<Box<dyn Write>>),
    File(BufWriter<AtomicWriteFile>),
}

impl OutputFile {
    /// No path and `-` are standard output. What cannot be written is found out at once.
    pub fn create(path: Option<&Path>) -> Result<OutputFile> {
        let Some(path) = path.filter(|path| !is_stdin(path)) else {
            let sink = Sink::Stream(BufWriter::new(Box::new(io::stdout())));
            return Ok(OutputFile { path: "standard output".into(), sink, outlives_reader: false });
        };
        let open = || {
            // `/dev/stdout` may lead to a regular file, which is the shell's to truncate or not.
            if path.exists() && !path.is_file() || path == Path::new("/dev/stdout") {
                let stream = File::options().append(true).open(path)?;
                return Ok(Sink::Stream(BufWriter::new(Box::new(stream))));
            }
            fs::create_dir_all(folder_of(path))?;
            Ok(Sink::File(BufWriter::new(AtomicWriteFile::open(resolved(path))?)))
        };
        let sink = open().map_err(|error| Error::writing(path, error))?;
        Ok(OutputFile { path: path.to_owned(), sink, outlives_reader: false })
    }

    /// Lets the work go on if a pipe's reader leaves, because a report or a verdict still needs it.
    pub fn outliving_its_reader(self, outlives_reader: bool) -> OutputFile {
        OutputFile { outlives_reader, ..self }
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    pub fn write(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(|writer| writer.write_all(text.as_ref()))
    }

    /// [`OutputFile::write`], while a progress bar may be on the same terminal.
    pub fn write_beside(&mut self, console: &Console, text: impl AsRef<[u8]>) -> Result<()> {
        if matches!(self.sink, Sink::Stream(_)) && io::stdout().is_terminal() {
            return console.aside(|| self.write(text));
        }
        self.write(text)
    }

    pub fn write_json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        self.write_with(|writer| Ok(serde_json::to_writer_pretty(writer, value)?))?;
        self.write("\n")
    }

    fn write_with(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Stream(stream) => write(stream).and_then(|()| stream.flush()),
            Sink::File(file) => write(file),
        };
        match written.map_err(|error| Error::writing(&self.path, error)) {
            Err(Error::ClosedPipe) if self.outlives_reader => Ok(()),
            written => written,
        }
    }

    /// Puts the file in the place of the old one, whose permissions it takes.
    pub fn finish(self) -> Result<()> {
        let Sink::File(file) = self.sink else { return Ok(()) };
        let replace = || file.into_inner()?.commit();
        replace().map_err(|error| Error::writing(&self.path, error))
    }
}

/// Writes a whole file, or standard output.
pub fn write(path: Option<&Path>, text: impl AsRef<[u8]>) -> Result<()> {
    let mut output = OutputFile::create(path)?;
    output.write(text)?;
    output.finish()
}

/// Whether `-o` names a directory that mirrors the input. For several inputs, a new name does unless
/// it has the `extension` of one output.
pub fn is_folder(path: &Path, inputs: &[PathBuf], extension: &str) -> bool {
    let has_extension = path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    let has_many = inputs.len() > 1 || inputs[0].is_dir();
    let has_slash = path.to_string_lossy().ends_with(std::path::is_separator);
    !is_stdin(path) && (path.is_dir() || has_slash || has_many && !path.exists() && !has_extension)
}

/// Parses an argument that must name a directory.
pub fn folder(text: &str) -> Result<PathBuf, &'static str> {
    if text == "-" { Err("this must be a directory, not standard output") } else { Ok(text.into()) }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

/// The path with its links followed, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let follow = |existing: &Path| {
        let rest = path.strip_prefix(existing).ok()?;
        let real = Path::new(".").join(existing).canonicalize().ok()?;
        Some(rest.components().fold(real, |mut all, part| {
            match part {
                std::path::Component::ParentDir => drop(all.pop()),
                _ => all.push(part),
            }
            all
        }))
    };
    path.ancestors().find_map(follow).unwrap_or_else(|| path.to_owned())
}

/// Refuses an output that is an input or another output, under whatever name.
pub fn refuse_overwriting<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let inputs: FxHashSet<PathBuf> = inputs.into_iter().map(resolved).collect();
    let mut written = FxHashSet::default();
    for output in outputs.into_iter().filter(|path| path.is_file() || !path.exists()) {
        let (real, name) = (resolved(output), output.display());
        if inputs.contains(&real) && real.is_file() {
            return Err(format!("{name} is an input, and would be overwritten").into());
        }
        if !written.insert(real) {
            return Err(format!("two outputs would be written to {name}").into());
        }
    }
    Ok(())
}

/// Where each source goes below `folder`. `a.ll` gives `a.s`, or `a.ll.s` beside an `a.mir`.
pub fn mirror(sources: &[DumpFile], folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut stems = FxHashMap::<PathBuf, usize>::default();
    for source in sources {
        *stems.entry(source.relative.with_extension("")).or_default() += 1;
    }
    let place = |source: &DumpFile| {
        let stem = source.relative.with_extension("");
        let mut path = folder.join(if stems[&stem] == 1 { &stem } else { &source.relative });
        path.as_mut_os_string().push(format!(".{extension}"));
        path
    };
    sources.iter().map(place).collect()
}
