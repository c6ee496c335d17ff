//! `satsel plugin`, which prints the path of the plug-in, and `satsel serve`, which the plug-in runs.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use clap::Parser;

use super::arguments::Tuning;
use super::console::Console;
use super::ending::{Ending, Error, Result};
use super::output::{self, OutputFile};
use crate::digest::Digest;
use crate::llvm::Tool;
use crate::llvm::plugin::{self, BuildReport, OPTIONS_VARIABLE, Plugin, Request, Response, Server};

/// Print the path of a plug-in that puts satsel into clang, lld, llc or rustc
///
/// It is built on first use, which needs LLVM's headers and a C++ compiler, and is then kept in the
/// user's cache. The variable SATSEL_OPTIONS gives it the optimization options of `satsel opt`,
/// `--reports DIR` and `--dry-run`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clang-22 -O2 -fpass-plugin=$(satsel plugin) -c x.c
  SATSEL_OPTIONS='-O3 --reports reports' make CFLAGS=\"-O2 -fpass-plugin=$(satsel plugin)\"")]
pub struct PluginArguments {
    /// That of the LLVM to build for [default: llvm-config-22 or llvm-config on PATH]
    #[arg(long, value_name = "PATH")]
    llvm_config: Option<PathBuf>,
}

/// Answer the plug-in's requests on standard input
#[derive(clap::Args)]
pub struct ServeArguments {
    /// The version that the plug-in was built from
    plugin_version: String,
}

/// The words of the environment variable.
#[derive(Parser)]
#[command(name = OPTIONS_VARIABLE, no_binary_name = true, disable_help_flag = true)]
struct BuildOptions {
    /// Write a report of each compilation into this directory
    #[arg(long, value_name = "DIR")]
    reports: Option<PathBuf>,
    /// Report and remark as usual, but change no code
    #[arg(long)]
    dry_run: bool,
    /// For `compile`: pass the requests on to the socket at this path
    #[arg(long, hide = true)]
    relay: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

impl PluginArguments {
    pub fn run(self) -> Result<Ending> {
        let config = self.llvm_config.map(Tool::find).transpose().map_err(Error::new)?;
        let Plugin { path } = Plugin::find(config).map_err(Error::new)?;
        output::write(None, [path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        Ok(Ending::Success)
    }
}

impl ServeArguments {
    /// An error is an answer too, so that the plug-in's warning is the only message.
    pub fn run(self, console: &Console) -> Result<Ending> {
        if let Err(Error::Fatal(messages)) = self.serve(console) {
            send(&Response::failure(messages.join("\n")))?;
            io::copy(&mut io::stdin(), &mut io::sink()).map_err(Error::new)?;
        }
        Ok(Ending::Success)
    }

    fn serve(&self, console: &Console) -> Result<()> {
        let (theirs, ours) = (&self.plugin_version, plugin::version());
        if *theirs != ours {
            let advice = "run `satsel plugin` again for the path of one that fits";
            return Err(format!("the plug-in is of satsel {theirs}, not {ours}; {advice}").into());
        }
        let options = BuildOptions::from_environment()?;
        if let Some(path) = &options.relay {
            return plugin::relay(path).map_err(Error::new);
        }

        let mut server = Server::new(options.tuning.options()?);
        each_line(|line| {
            let answer = server.answer(&request(line)?)?;
            let remarks_alone =
                |Response { remarks, .. }| Response { remarks, ..Response::default() };
            Ok(if options.dry_run { remarks_alone(answer) } else { answer })
        })?;
        // The plug-in has stopped listening.
        server.warnings().for_each(|warning| console.warning(format_args!("satsel: {warning}")));
        let written = options.reports.map(|folder| write_report(server.report, &folder));
        if let Some(Err(Error::Fatal(messages))) = written {
            messages.iter().for_each(|message| console.warning(format_args!("satsel: {message}")));
        }
        Ok(())
    }
}

impl BuildOptions {
    fn from_environment() -> Result<BuildOptions> {
        let text = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default();
        let words = text.to_str().and_then(shlex::split);
        let words = words.ok_or(format!("{OPTIONS_VARIABLE} cannot be split into words"))?;
        BuildOptions::try_parse_from(words).map_err(|error| {
            let message = error.to_string();
            let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Error::new(format!("{OPTIONS_VARIABLE}: {cause}"))
        })
    }
}

fn each_line(mut answer: impl FnMut(&str) -> Result<Response>) -> Result<()> {
    io::stdin().lock().lines().try_for_each(|line| send(&answer(&line.map_err(Error::new)?)?))
}

fn request(line: &str) -> Result<Request> {
    serde_json::from_str(line).map_err(|why| Error::new(format!("a request is unreadable: {why}")))
}

fn send(answer: &Response) -> Result<()> {
    let line = serde_json::to_string(answer).map_err(Error::new)? + "\n";
    io::stdout().write_all(line.as_bytes()).map_err(|_| Error::ClosedPipe)
}

/// A source that is compiled again replaces its report. What has no source file, such as the module
/// of link-time optimization, is told apart by its functions.
fn write_report(mut report: BuildReport, folder: &Path) -> Result<()> {
    let Some(first) = report.functions.first() else { return Ok(()) };
    let (source, target) = (output::resolved(first.file.as_ref()), first.target.clone());
    let names = report.functions.iter().map(|function| &function.name);
    let names: Vec<_> = names.filter(|_| !source.is_file()).collect();
    let key = Digest::of((&source, target, names)).0 as u64;
    let name = format!("{key:016x}-{}.json", source.file_name().unwrap_or_default().display());
    report.functions.iter_mut().for_each(|it| it.file = source.display().to_string());
    let mut output = OutputFile::create(Some(&folder.join(name)))?;
    output.write_json(&report)?;
    output.finish()
}
