//! The two ways to take a module's selected MIR from llc, and to hand changes back.
//!
//! The plug-in edits functions inside llc, so nothing else can change. MIR text serves where there
//! is no plug-in. It does not hold all that llc knows of a module, so it is used only if, unedited,
//! it gives the same assembly as a plain run.

use std::fs;
use std::io::{self, Write};

use tempfile::NamedTempFile;

use super::assembly;
use super::fallback::ModuleFallback;
use super::llc::{FileType, Llc};
use super::plugin::{Plugin, Request, Script};
use super::rewrite::MirRewriter;
use super::rewritten::Rewritten;
use super::tool::{LLVM_VERSION, ToolError, ToolOutput};

/// A module's selected MIR, and the assembly that llc makes of it unedited.
pub struct SelectedModule {
    mir: SelectedMir,
    pub assembly: ToolOutput,
}

enum SelectedMir {
    Recorded(Plugin, Vec<Request>),
    Text(String),
}

/// What llc needs to compile a module with its changes.
pub enum EditedModule {
    Scripted(Plugin, Script),
    Text(String),
}

impl SelectedModule {
    /// One run of llc gives both the MIR and llc's own code.
    pub fn recorded(llc: &Llc, plugin: &Plugin, module: &str) -> Result<SelectedModule, ToolError> {
        let file = NamedTempFile::new().map_err(unprepared)?;
        let assembly =
            llc.compile_with(plugin, ("--record", file.path()), FileType::Assembly, module)?;
        let lines = fs::read_to_string(&file).map_err(unprepared)?;
        let requests: Result<_, _> = lines.lines().map(serde_json::from_str).collect();
        let requests = requests.map_err(|why| unprepared(why.into()))?;
        Ok(SelectedModule { mir: SelectedMir::Recorded(plugin.clone(), requests), assembly })
    }

    pub fn printed(llc: &Llc, module: &str) -> Result<SelectedModule, ModuleFallback> {
        if llc.version != LLVM_VERSION {
            return Err(ModuleFallback::Version { wanted: LLVM_VERSION, found: llc.version });
        }
        let mir = llc.select(module).map_err(ModuleFallback::Unreadable)?.text().into_owned();
        let assembly = llc.finish(FileType::Assembly, &mir).map_err(ModuleFallback::Unreadable)?;
        Ok(SelectedModule { mir: SelectedMir::Text(mir), assembly })
    }

    pub fn is_text(&self) -> bool {
        matches!(self.mir, SelectedMir::Text(_))
    }

    /// The assembly, if MIR text has made it other than `plain`, which is llc's own for the module.
    pub fn differing_from(&self, plain: &str, comment: &str) -> Option<String> {
        let text = self.assembly.text();
        (self.is_text() && !assembly::are_alike(plain, &text, comment)).then(|| text.into_owned())
    }

    pub fn rewrite(
        &self,
        rewriter: &MirRewriter,
        is_wanted: impl Fn(&str) -> bool + Sync,
    ) -> Rewritten {
        match &self.mir {
            SelectedMir::Recorded(_, requests) => {
                Rewritten::of_requests(rewriter, requests, is_wanted)
            }
            SelectedMir::Text(mir) => Rewritten::new(rewriter, mir, is_wanted),
        }
    }

    pub fn edited(&self, rewritten: &Rewritten) -> EditedModule {
        match &self.mir {
            SelectedMir::Recorded(plugin, requests) => {
                EditedModule::Scripted(plugin.clone(), rewritten.script(requests))
            }
            SelectedMir::Text(mir) => EditedModule::Text(rewritten.text(mir)),
        }
    }
}

impl EditedModule {
    /// The code of `module`, which is the one that was selected.
    pub fn finish(&self, llc: &Llc, kind: FileType, module: &str) -> Result<ToolOutput, ToolError> {
        match self {
            EditedModule::Scripted(plugin, script) => {
                let write = || {
                    let mut file = NamedTempFile::new()?;
                    file.write_all(&serde_json::to_vec(script)?).map(|()| file)
                };
                let file = write().map_err(unprepared)?;
                llc.compile_with(plugin, ("--replay", file.path()), kind, module)
            }
            EditedModule::Text(mir) => llc.finish(kind, mir),
        }
    }
}

fn unprepared(why: io::Error) -> ToolError {
    ToolError::NotStarted("llc with the plug-in".to_owned(), why)
}
