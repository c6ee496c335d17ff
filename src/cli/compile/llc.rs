//! Finds and runs llc and the tools beside it. Arguments go as a list, never through a shell.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Target;
use crate::read::target_hint;

const PROGRAMS: [&str; 2] = ["llc-22", "llc"];
/// The first version of LLVM whose opcodes and operands are those of the tables.
const MIR_VERSION: u32 = 22;
const ADVICE: &str = "install LLVM 22, as with `apt install llvm-22`, or name an llc with `--llc`";

/// An llc that knows the target, with the arguments for one module.
#[derive(Clone)]
pub struct Llc {
    program: PathBuf,
    /// The triple and the processor, as every tool takes them.
    machine: Vec<String>,
    extra: Vec<String>,
    target: Target,
    version: u32,
}

/// What a tool wrote to standard output and to standard error.
pub struct Ran {
    pub output: Vec<u8>,
    pub warnings: String,
}

impl Llc {
    pub fn find(chosen: Option<&Path>, target: Target, extra: &[String]) -> Result<Llc, String> {
        let programs = chosen.map_or(PROGRAMS.map(PathBuf::from).to_vec(), |it| vec![it.into()]);
        let mut problem = None;
        for program in programs {
            let (version, machine) = (version(&program), Vec::new());
            let llc = Llc { program, machine, extra: Vec::new(), target, version }.for_module("");
            let name = llc.program.display();
            match llc.run(&llc.program, &llc.machine, "") {
                Ok(ran) if ran.warnings.is_empty() => {
                    return Ok(Llc { extra: extra.into(), ..llc });
                }
                Err(error) if error.starts_with("cannot run") => {
                    problem = problem.or(chosen.map(|_| error));
                }
                _ => problem = Some(format!("{name} does not know {target}")),
            }
        }
        Err(format!("{}; {ADVICE}", problem.as_deref().unwrap_or("found no llc on PATH")))
    }

    /// A module keeps its own triple, if that is of the target's architecture.
    pub fn for_module(&self, module: &str) -> Llc {
        let facts = self.target.family.llc();
        let is_ours = |triple: &String| facts.architectures.iter().any(|it| triple.starts_with(it));
        let own = module.contains("target triple").then(|| target_hint(module).triple).flatten();
        let triple = own.filter(is_ours).unwrap_or_else(|| (facts.triple)(module).to_owned());
        let cpu = facts.names_cpu.then(|| format!("-mcpu={}", self.target));
        Llc {
            machine: [format!("-mtriple={triple}")].into_iter().chain(cpu).collect(),
            ..self.clone()
        }
    }

    /// Whether llc is left to follow the conventions that `opt` knows.
    pub fn is_conventional(&self) -> bool {
        self.extra.is_empty() && self.target.family.llc().is_conventional(&self.machine[0])
    }

    /// The arguments of a plain run.
    pub fn arguments(&self) -> Vec<String> {
        let level = (!self.extra.iter().any(|it| it.starts_with("-O"))).then(|| "-O3".to_owned());
        let is_overridden = |argument: &&String| {
            let key = argument.split_inclusive('=').next().unwrap_or("");
            self.extra.iter().any(|it| it.trim_start_matches('-').starts_with(&key[1..]))
        };
        let machine = self.machine.iter().filter(|it| !is_overridden(it));
        level.into_iter().chain(machine.chain(&self.extra).cloned()).collect()
    }

    pub fn compile(&self, module: &str) -> Result<Ran, String> {
        self.run(&self.program, &self.arguments(), module)
    }

    /// The module's selected MIR.
    pub fn select(&self, module: &str, more: &[&str]) -> Result<String, String> {
        if self.version < MIR_VERSION {
            return Err(format!("it needs LLVM {MIR_VERSION} or later, and this llc is older"));
        }
        let stop = format!("-stop-after={}", self.target.family.llc().stop_after);
        self.text(&[&[&*stop], more].concat(), module)
    }

    /// The assembly for MIR from [`Llc::select`].
    pub fn finish(&self, mir: &str, more: &[&str]) -> Result<String, String> {
        let start = format!("-start-after={}", self.target.family.llc().start_after);
        let start = (!more.iter().any(|it| it.starts_with("-start-"))).then_some(&*start);
        self.text(&[&["-x=mir"], start.as_slice(), more].concat(), mir)
    }

    pub fn assemble(&self, assembly: &str) -> Result<Vec<u8>, String> {
        let machine = self.arguments().into_iter().filter_map(|argument| {
            let triple = argument.split_once("-mtriple=").map(|it| format!("-triple={}", it.1));
            triple.or(argument.contains("-mcpu=").then_some(argument))
        });
        let more = self.target.family.llc().assembler_arguments.iter().chain(&["-filetype=obj"]);
        let arguments: Vec<String> = machine.chain(more.map(|it| it.to_string())).collect();
        Ok(self.run(&self.beside("llvm-mc"), &arguments, assembly)?.output)
    }

    /// The module with nothing but one function and the declarations that it needs.
    pub fn extract(&self, module: &str, function: &str) -> Result<String, String> {
        let arguments = ["-S".to_owned(), format!("-func={function}")];
        let ran = self.run(&self.beside("llvm-extract"), &arguments, module)?;
        Ok(String::from_utf8_lossy(&ran.output).into_owned())
    }

    fn text(&self, more: &[&str], input: &str) -> Result<String, String> {
        let mut arguments = self.arguments();
        arguments.extend(more.iter().map(|&it| it.to_owned()));
        let ran = self.run(&self.program, &arguments, input)?;
        Ok(String::from_utf8_lossy(&ran.output).into_owned())
    }

    /// Another tool of the same LLVM: `llvm-mc-22` for `llc-22`.
    fn beside(&self, tool: &str) -> PathBuf {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        self.program.with_file_name(name.replacen("llc", tool, 1))
    }

    fn run(&self, program: &Path, arguments: &[String], input: &str) -> Result<Ran, String> {
        let start = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(input.as_bytes())?;
            file.rewind()?;
            Command::new(program).args(arguments).args(["-o", "-"]).stdin(file).output()
        };
        let name = program.display();
        let ran = start().map_err(|error| format!("cannot run {name}: {error}"))?;
        let warnings = String::from_utf8_lossy(&ran.stderr).trim().to_owned();
        match ran.status.success() {
            true => Ok(Ran { output: ran.stdout, warnings }),
            false => Err(format!("{name} failed ({}): {warnings}", ran.status)),
        }
    }
}

/// The major version that the program states, or 0.
fn version(program: &Path) -> u32 {
    let said = Command::new(program).arg("--version").output().map(|ran| ran.stdout);
    let said = String::from_utf8_lossy(said.as_deref().unwrap_or_default());
    let number = said.split_once("LLVM version ").and_then(|(_, rest)| rest.split('.').next());
    number.and_then(|number| number.parse().ok()).unwrap_or(0)
}

/// The module with a name for each function that has only a number, since MIR cannot refer to one.
pub fn with_functions_named(module: &str) -> String {
    let number = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let defined = module.lines().filter(|line| line.starts_with("define ")).filter_map(|line| {
        let rest = line.split_once('@')?.1;
        Some(&rest[..number(rest)]).filter(|digits| !digits.is_empty())
    });
    let unnamed: rustc_hash::FxHashSet<&str> = defined.collect();
    let mut out = String::with_capacity(module.len());
    for line in module.split_inclusive('\n') {
        let mut is_quoted = false;
        for (at, c) in line.char_indices() {
            out.push(c);
            is_quoted ^= c == '"';
            if c == '@'
                && !is_quoted
                && unnamed.contains(&line[at + 1..][..number(&line[at + 1..])])
            {
                out += "__unnamed_function_";
            }
        }
    }
    out
}
