//! Runs llc with the arguments that a module and its target ask for.

use std::ffi::OsString;
use std::path::Path;

use super::plugin::{OPTIONS_VARIABLE, Plugin, PluginError};
use super::tool::{LLVM_VERSION, Tool, ToolError, ToolOutput};
use crate::machine::target::Target;
use crate::read::{Globals, Subtarget};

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

/// An llc that knows the target, with the arguments for one module.
#[derive(Clone)]
pub struct Llc {
    tool: Tool,
    /// The options that the target and the module ask for, with their values.
    implied: Vec<(&'static str, String)>,
    /// The core and the features that satsel's own options ask for, such as `-xnack`.
    asked: Subtarget,
    /// The user's own arguments, which override the implied ones.
    extra: Vec<String>,
    target: Target,
    pub version: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Assembly,
    Object,
}

impl FileType {
    fn argument(self) -> &'static str {
        match self {
            FileType::Assembly => "-filetype=asm",
            FileType::Object => "-filetype=obj",
        }
    }
}

/// Why there is no llc to run.
#[derive(Debug, thiserror::Error)]
pub enum NoLlc {
    #[error("found no llc on PATH; {ADVICE}")]
    NotOnPath,
    #[error("{0}; {ADVICE}")]
    CannotRun(ToolError),
    #[error("{0} is no llc: it wrote no assembly for an empty module; {ADVICE}")]
    NotLlc(String),
    #[error("{name} does not know {target}; {ADVICE}")]
    LacksTarget { name: String, target: Target },
    #[error(transparent)]
    Mismatch(#[from] LlcMismatch),
}

/// How a module, or the user's arguments, would make llc write something else than satsel expects.
#[derive(Debug, thiserror::Error)]
pub enum LlcMismatch {
    #[error("its \"target-cpu\" is `{cpu}`, not {target}; make it anew for {target}")]
    ModuleProcessor { cpu: String, target: String },
    #[error("llc is asked for no assembly; for an object file, give `-c`")]
    FileType,
    #[error("llc is asked for `{asked}`, but the target is {target}")]
    ArgumentTarget { asked: String, target: String },
}

impl Llc {
    pub fn find(
        chosen: Option<&Path>,
        target: Target,
        asked: Subtarget,
        extra: &[String],
    ) -> Result<Llc, NoLlc> {
        let tools = match chosen {
            Some(path) => vec![Tool::find(path).map_err(NoLlc::CannotRun)?],
            None => PROGRAMS.into_iter().flat_map(Tool::find).collect(),
        };
        let (mut problem, empty) = (NoLlc::NotOnPath, Globals::default());
        for tool in tools {
            let (is_trusted, asked) = (is_installed_llc(&tool), asked.clone());
            let version = if is_trusted { LLVM_VERSION } else { tool.version().unwrap_or(0) };
            let llc = Llc { tool, implied: vec![], asked, extra: vec![], target, version };
            if is_trusted {
                return Ok(Llc { extra: extra.into(), ..llc }.for_module(&empty)?);
            }
            problem = match llc.for_module(&empty)?.llc(&[], "") {
                Ok(ran) if !ran.text().lines().any(|line| line.trim_start().starts_with('.')) => {
                    NoLlc::NotLlc(llc.tool.name)
                }
                Ok(ran) if ran.warnings.is_empty() => {
                    return Ok(Llc { extra: extra.into(), ..llc }.for_module(&empty)?);
                }
                Err(error @ ToolError::NotStarted(..)) => NoLlc::CannotRun(error),
                _ => NoLlc::LacksTarget { name: llc.tool.name, target },
            };
        }
        Err(problem)
    }

    /// A module keeps its own triple, if that is of the target's architecture. It is an error if
    /// llc would select instructions for one processor and satsel for another.
    pub fn for_module(&self, module: &Globals) -> Result<Llc, LlcMismatch> {
        let (target, backend) = (self.target, self.target.family.backend());
        let is_ours = |triple: &str| backend.architectures.iter().any(|it| triple.starts_with(it));
        let own = module.triple;
        let is_foreign = own.is_some_and(|triple| !is_ours(triple));
        let wanted = backend.names_cpu.then(|| target.name()).or(self.asked.cpu.as_deref());
        let is_other = |cpu: &str| wanted.map_or(is_foreign, |wanted| cpu != wanted);
        let target = wanted.unwrap_or(target.name()).to_owned();
        if let Some(cpu) = module.processors().find(|cpu| is_other(cpu)) {
            return Err(LlcMismatch::ModuleProcessor { cpu: cpu.to_string(), target });
        }
        if self.values("filetype").any(|kind| kind != "asm") {
            return Err(LlcMismatch::FileType);
        }
        let architectures = self.values("mtriple").chain(self.values("march"));
        let cpus = self.values("mcpu").filter(|cpu| wanted.is_some() && is_other(cpu));
        if let Some(other) = architectures.filter(|it| !is_ours(it)).chain(cpus).next() {
            return Err(LlcMismatch::ArgumentTarget { asked: other.to_owned(), target });
        }

        let triple = own.filter(|_| !is_foreign).unwrap_or_else(|| (backend.triple)(module));
        let mut implied = vec![("mtriple", triple.to_owned())];
        implied.extend(wanted.map(|cpu| ("mcpu", cpu.to_owned())));
        // llc does not read this flag itself.
        let is_pic = module.flag("PIC Level").is_some_and(|level| level > 0);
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
        arguments.extend(self.features_argument());
        arguments.extend_from_slice(&self.extra);
        arguments
    }

    fn features_argument(&self) -> Option<String> {
        let features = &self.asked.features;
        (!features.is_empty()).then(|| format!("-mattr={features}"))
    }

    /// The module's assembly, and llc's warnings.
    pub fn compile(&self, module: &str) -> Result<ToolOutput, ToolError> {
        self.llc(&[], module)
    }

    pub fn compile_object(&self, module: &str) -> Result<ToolOutput, ToolError> {
        self.llc(&[FileType::Object.argument()], module)
    }

    /// The plug-in for this llc's own LLVM.
    pub fn plugin(&self) -> Result<Plugin, PluginError> {
        Plugin::find(Some(self.tool.neighbour("llvm-config")?))
    }

    /// The object for assembly that this llc wrote for `module`, by LLVM's assembler. That takes a
    /// fraction of another run. It is `None` where llc's own object could differ.
    pub fn assemble(&self, module: &Globals, assembly: &[u8]) -> Option<Vec<u8>> {
        let implied = |name| self.implied.iter().find(|it| it.0 == name).map(|it| &it.1);
        let triple = implied("mtriple").filter(|_| self.is_conventional())?;
        let is_elf = assembly.windows(7).any(|bytes| bytes == b"\t.type\t");
        is_elf.then_some(())?;
        let mut arguments =
            vec![format!("-triple={triple}"), FileType::Object.argument().to_owned()];
        match implied("mcpu").filter(|_| self.target.family.backend().names_cpu) {
            Some(cpu) => arguments.push(format!("-mcpu={cpu}")),
            // Each function has features of its own, and llc has kept to them.
            None => arguments.push("-mattr=+all".to_owned()),
        }
        arguments.extend(self.features_argument());
        arguments.extend(module.flag("Dwarf Version").map(|it| format!("-dwarf-version={it}")));
        let ran = self.tool.neighbour("llvm-mc").ok()?.run(&arguments, assembly).ok()?;
        ran.warnings.is_empty().then_some(ran.output)
    }

    /// Compiles the module with the plug-in, which is given `options`.
    pub fn compile_with(
        &self,
        plugin: &Plugin,
        options: &str,
        kind: FileType,
        module: &str,
    ) -> Result<ToolOutput, ToolError> {
        let mut arguments: Vec<OsString> = self.arguments().into_iter().map(Into::into).collect();
        arguments.extend([plugin.argument(), kind.argument().into(), "-o".into(), "-".into()]);
        self.tool
            .with_variable(OPTIONS_VARIABLE, options.to_owned())
            .run(&arguments, module.as_bytes())
    }

    /// The module's selected MIR.
    pub fn select(&self, module: &str) -> Result<ToolOutput, ToolError> {
        self.llc(&[&format!("-stop-after={}", self.target.family.backend().last_pass)], module)
    }

    /// The code for MIR from [`Llc::select`].
    pub fn finish(&self, kind: FileType, mir: &str) -> Result<ToolOutput, ToolError> {
        let start = format!("-start-after={}", self.target.family.backend().last_pass);
        self.llc(&["-x=mir", &start, kind.argument()], mir)
    }

    /// The module with nothing but some functions and the declarations that they need.
    pub fn extract(&self, module: &str, functions: &[&str]) -> Result<String, ToolError> {
        let arguments = functions.iter().map(|name| format!("-func={name}"));
        self.transform("llvm-extract", arguments.collect(), module)
    }

    /// The module with a line of its own for each instruction, in place of its debug information.
    pub fn with_line_numbers(&self, module: &str) -> Result<String, ToolError> {
        let arguments = ["-strip-debug", "-passes=debugify", "-debugify-level=locations"];
        self.transform("opt", arguments.map(str::to_owned).into(), module)
    }

    fn transform(
        &self,
        tool: &str,
        mut arguments: Vec<String>,
        module: &str,
    ) -> Result<String, ToolError> {
        arguments.extend(["-S", "-o", "-"].map(str::to_owned));
        Ok(self.tool.sibling("llc", tool)?.run(&arguments, module.as_bytes())?.text().into_owned())
    }

    /// The values that the user gives an option, as in `-mcpu=x` or `--mcpu x`.
    fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.extra.iter().enumerate().filter_map(move |(index, argument)| {
            let (_, value) = option(argument).filter(|it| it.0 == name)?;
            value.or_else(|| self.extra.get(index + 1).map(String::as_str))
        })
    }

    fn llc(&self, more: &[&str], input: &str) -> Result<ToolOutput, ToolError> {
        let mut arguments = self.arguments();
        arguments.extend(more.iter().chain(&["-o", "-"]).map(|&it| it.to_owned()));
        self.tool.run(&arguments, input.as_bytes())
    }
}

/// Whether a program is the llc of an installed LLVM of our version. Its `llvm-config` says so in a
/// tenth of the time that llc takes to start.
fn is_installed_llc(tool: &Tool) -> bool {
    let said = || tool.neighbour("llvm-config").ok()?.run(&["--version"], &[]).ok();
    let is_ours = |said: ToolOutput| said.text().starts_with(&format!("{LLVM_VERSION}."));
    tool.is_really("llc") && said().is_some_and(is_ours)
}

/// The name of the option that an argument is, and the value that is joined to it.
fn option(argument: &str) -> Option<(&str, Option<&str>)> {
    let text = argument.strip_prefix('-')?.trim_start_matches('-');
    Some(text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value))))
}
