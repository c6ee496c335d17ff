//! Finds and runs llc and the tools beside it. Arguments go as a list, never through a shell.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::module;
use crate::Target;
use crate::read::target_hint;

const PROGRAMS: [&str; 2] = ["llc-22", "llc"];
const ADVICE: &str = "install LLVM 22, as with `apt install llvm-22`, or name an llc with `--llc`";
/// The options that change neither the meaning of the IR nor the calling convention.
const NEUTRAL_OPTIONS: [&str; 7] = [
    "O2",
    "O3",
    "relocation-model",
    "function-sections",
    "data-sections",
    "verify-machineinstrs",
    "addrsig",
];
/// The most lines of llc's complaint that an error repeats. A crash adds a long backtrace.
const MAX_ERROR_LINES: usize = 4;

/// An llc that knows the target, with the arguments for one module.
#[derive(Clone)]
pub struct Llc {
    program: PathBuf,
    /// The options that the target and the module ask for, with their values.
    implied: Vec<(&'static str, String)>,
    /// The features of the target id, such as `-xnack`.
    id_features: Vec<String>,
    /// The user's own arguments, which override the implied ones.
    extra: Vec<String>,
    target: Target,
    pub version: u32,
}

/// What a tool wrote to standard output and to standard error.
struct Ran {
    output: Vec<u8>,
    warnings: String,
}

impl Llc {
    /// The version of LLVM whose opcodes and operands are those of the tables.
    pub const MIR_VERSION: u32 = 22;

    pub fn find(
        chosen: Option<&Path>,
        target: Target,
        id_features: &[String],
        extra: &[String],
    ) -> Result<Llc, String> {
        let programs = chosen.map_or(PROGRAMS.map(PathBuf::from).to_vec(), |it| vec![it.into()]);
        let mut problem = None;
        for program in programs {
            let (implied, version) = (Vec::new(), version(&program));
            let id_features = id_features.to_vec();
            let llc = Llc { program, implied, id_features, extra: Vec::new(), target, version };
            match llc.for_module("")?.compile("") {
                Ok((_, warnings)) if warnings.is_empty() => {
                    return Llc { extra: extra.into(), ..llc }.for_module("");
                }
                Err(error) if error.starts_with("cannot run") => {
                    problem = problem.or(chosen.map(|_| error));
                }
                _ => problem = Some(format!("{} does not know {target}", llc.program.display())),
            }
        }
        Err(format!("{}; {ADVICE}", problem.as_deref().unwrap_or("found no llc on PATH")))
    }

    /// A module keeps its own triple, if that is of the target's architecture. It is an error if
    /// llc would select instructions for one processor and satsel for another.
    pub fn for_module(&self, module: &str) -> Result<Llc, String> {
        let (target, facts) = (self.target, self.target.family.llc());
        let is_ours = |triple: &str| facts.architectures.iter().any(|it| triple.starts_with(it));
        let own = module.contains("target triple").then(|| target_hint(module).triple).flatten();
        let is_foreign = own.as_deref().is_some_and(|triple| !is_ours(triple));
        let is_other = |cpu: &str| if facts.names_cpu { cpu != target.name() } else { is_foreign };
        if let Some(cpu) = module::processors(module).find(|cpu| is_other(cpu)) {
            return Err(format!(
                "its \"target-cpu\" is `{cpu}`, not {target}; make it anew for {target}"
            ));
        }
        let architectures = self.values("mtriple").chain(self.values("march"));
        let cpus = self.values("mcpu").filter(|cpu| facts.names_cpu && is_other(cpu));
        if let Some(other) = architectures.filter(|it| !is_ours(it)).chain(cpus).next() {
            return Err(format!("llc is asked for `{other}`, but the target is {target}"));
        }

        let triple = own.filter(|_| !is_foreign).unwrap_or_else(|| (facts.triple)(module).into());
        let mut implied = vec![("mtriple", triple)];
        implied.extend(facts.names_cpu.then(|| ("mcpu", target.to_string())));
        let is_pic = module::is_position_independent(module);
        implied.extend(is_pic.then(|| ("relocation-model", "pic".to_owned())));
        implied.retain(|(option, _)| self.values(option).next().is_none());
        Ok(Llc { implied, ..self.clone() })
    }

    /// Whether llc is left to follow the conventions and the meanings that `check` knows.
    pub fn is_conventional(&self) -> bool {
        let mut options = self.extra.iter().filter_map(|it| option(it));
        options.all(|(name, _)| NEUTRAL_OPTIONS.contains(&name))
    }

    /// The arguments of a plain run.
    pub fn arguments(&self) -> Vec<String> {
        let has_level =
            self.extra.iter().filter_map(|it| option(it)).any(|it| it.0.starts_with('O'));
        let mut arguments = Vec::from_iter((!has_level).then(|| "-O3".to_owned()));
        arguments.extend(self.implied.iter().map(|(option, value)| format!("-{option}={value}")));
        arguments.extend(self.id_features.iter().map(|feature| format!("-mattr={feature}")));
        arguments.extend_from_slice(&self.extra);
        arguments
    }

    /// The module's assembly, and llc's warnings.
    pub fn compile(&self, module: &str) -> Result<(String, String), String> {
        let ran = self.llc(&[], module)?;
        let complaint = |_| "llc did not write assembly as text; for an object file, give `-c`";
        Ok((String::from_utf8(ran.output).map_err(complaint)?, ran.warnings))
    }

    pub fn compile_object(&self, module: &str) -> Result<Vec<u8>, String> {
        Ok(self.llc(&["-filetype=obj"], module)?.output)
    }

    /// The module's selected MIR.
    pub fn select(&self, module: &str) -> Result<String, String> {
        let stop = format!("-stop-after={}", self.target.family.llc().last_pass);
        self.llc(&[&stop], module).map(Ran::text)
    }

    /// The assembly for MIR from [`Llc::select`].
    pub fn finish(&self, mir: &str) -> Result<String, String> {
        self.resume("-filetype=asm", mir).map(Ran::text)
    }

    pub fn finish_object(&self, mir: &str) -> Result<Vec<u8>, String> {
        Ok(self.resume("-filetype=obj", mir)?.output)
    }

    /// The module with nothing but one function and the declarations that it needs.
    pub fn extract(&self, module: &str, function: &str) -> Result<String, String> {
        let arguments = ["-S".to_owned(), format!("-func={function}")];
        run(&self.beside("llvm-extract"), &arguments, module).map(Ran::text)
    }

    /// The values that the user gives an option, as in `-mcpu=x` or `--mcpu x`.
    fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.extra.iter().enumerate().filter_map(move |(index, argument)| {
            let (_, value) = option(argument).filter(|it| it.0 == name)?;
            value.or_else(|| self.extra.get(index + 1).map(String::as_str))
        })
    }

    fn resume(&self, file_type: &str, mir: &str) -> Result<Ran, String> {
        let start = format!("-start-after={}", self.target.family.llc().last_pass);
        self.llc(&["-x=mir", &start, file_type], mir)
    }

    fn llc(&self, more: &[&str], input: &str) -> Result<Ran, String> {
        let mut arguments = self.arguments();
        arguments.extend(more.iter().map(|&it| it.to_owned()));
        run(&self.program, &arguments, input)
    }

    /// Another tool of the same LLVM: `llvm-extract-22` for `llc-22`.
    fn beside(&self, tool: &str) -> PathBuf {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        self.program.with_file_name(name.replacen("llc", tool, 1))
    }
}

impl Ran {
    fn text(self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }
}

/// The name of the option that an argument is, and the value that is joined to it.
fn option(argument: &str) -> Option<(&str, Option<&str>)> {
    let text = argument.strip_prefix('-')?.trim_start_matches('-');
    Some(text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value))))
}

fn run(program: &Path, arguments: &[String], input: &str) -> Result<Ran, String> {
    let start = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        Command::new(program).args(arguments).args(["-o", "-"]).stdin(file).output()
    };
    let name = program.display();
    let ran = start().map_err(|error| format!("cannot run {name}: {error}"))?;
    let warnings = String::from_utf8_lossy(&ran.stderr).trim().to_owned();
    if ran.status.success() {
        return Ok(Ran { output: ran.stdout, warnings });
    }
    let lines: Vec<&str> =
        warnings.lines().take_while(|it| !it.starts_with("PLEASE submit")).collect();
    let first = lines.iter().position(|line| line.to_lowercase().contains("error:")).unwrap_or(0);
    let cause = &lines[first..lines.len().min(first + MAX_ERROR_LINES)];
    Err(format!("{name} failed ({}): {}", ran.status, cause.join("\n")))
}

/// The major version that the program states, or 0.
fn version(program: &Path) -> u32 {
    let said = Command::new(program).arg("--version").output().map(|ran| ran.stdout);
    let said = String::from_utf8_lossy(said.as_deref().unwrap_or_default());
    let number = said.split_once("LLVM version ").and_then(|(_, rest)| rest.split('.').next());
    number.and_then(|number| number.parse().ok()).unwrap_or(0)
}
