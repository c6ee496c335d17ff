//! One build of a module from its rewritten MIR, in which no function is worse than plain llc's.

use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly;
use super::fallback::ModuleFallback;
use super::llc::{FileType, Llc};
use super::regression::Regression;
use super::rewritten::Rewritten;
use super::selection::{EditedModule, SelectedModule};
use super::tool::ToolOutput;
use crate::llvm::rewrite::{Change, MirRewriter};
use crate::machine::target::Backend;
use crate::read::Globals;

/// How often llc may finish rewritten MIR before the module is left as it was.
const MAX_BUILDS: usize = 6;

#[derive(Default)]
pub struct Build {
    /// The changes and the assembly that llc made with them, unless no change is left.
    pub rewritten: Option<(EditedModule, ToolOutput)>,
    pub edits: FxHashMap<String, FunctionEdit>,
}

/// What became of one function's MIR.
#[derive(Default)]
pub struct FunctionEdit {
    pub changes: Vec<Change>,
    /// Why it has no changes, though there were some.
    pub fallback: Option<Regression>,
    pub notes: Vec<String>,
}

/// Rewrites the wanted functions, and takes changes back until no code is worse than that of the
/// unedited `selection`.
pub fn improve(
    selection: &SelectedModule,
    rewriter: &MirRewriter,
    llc: &Llc,
    (module, globals): (&str, &Globals),
    is_wanted: impl Fn(&str) -> bool + Sync,
) -> Result<Build, ModuleFallback> {
    let (family, plain) = (rewriter.machine().family(), &selection.assembly.text());
    let references: FxHashMap<&str, &str> = assembly::functions(plain).collect();
    let is_candidate = |name: &str| is_wanted(name) && references.contains_key(name);
    let mut rewritten = selection.rewrite(rewriter, is_candidate);

    // MIR text drops some calling conventions. The round trip cannot rule that out, since the
    // loss may show only once the changed function uses other registers.
    let mut fallbacks = FxHashMap::default();
    let lossy_marks = if selection.is_text() { family.backend().lossy_marks } else { &[] };
    for name in globals.functions_with(|word| lossy_marks.contains(&word)) {
        if rewritten.is_changed(&name) {
            rewritten.take_back(&name);
            fallbacks.insert(name, Regression::Convention);
        }
    }
    for attempt in 0..MAX_BUILDS {
        if !rewritten.has_changes() {
            return Ok(Build { rewritten: None, edits: edits(rewritten, &fallbacks) });
        }
        let edited = selection.edited(&rewritten);
        let assembly =
            edited.finish(llc, FileType::Assembly, module).map_err(ModuleFallback::Rejected)?;
        let culprits = culprits(
            family.backend(),
            selection.is_text(),
            &references,
            &assembly.text(),
            &rewritten,
        );
        if culprits.is_empty() {
            let edits = edits(rewritten, &fallbacks);
            return Ok(Build { rewritten: Some((edited, assembly)), edits });
        }
        for (name, regression) in culprits {
            match attempt == 0 && regression != Regression::NoGain {
                true => rewritten.roll_back(&name),
                false => rewritten.take_back(&name),
            }
            fallbacks.insert(name, regression);
        }
    }
    Err(ModuleFallback::Unsettled { builds: MAX_BUILDS })
}

/// The changed functions that did not get better in `assembly`, or that made a caller worse.
fn culprits(
    backend: &Backend,
    is_text: bool,
    references: &FxHashMap<&str, &str>,
    assembly: &str,
    rewritten: &Rewritten,
) -> FxHashMap<String, Regression> {
    let mut culprits = FxHashMap::default();
    for (name, code) in assembly::functions(assembly) {
        let Some(reference) = references.get(name) else { continue };
        match Regression::between(backend, is_text, reference, code) {
            Some(regression) if rewritten.is_changed(name) => {
                culprits.insert(name.to_owned(), regression);
            }
            None | Some(Regression::NoGain) => {}
            // llc allocates a caller's registers around those that its callees use.
            Some(_) => {
                let mut blamed = callees(references, name);
                blamed.retain(|callee| rewritten.is_changed(callee));
                if blamed.is_empty() {
                    blamed.extend(rewritten.names().filter(|it| rewritten.is_changed(it)));
                }
                for callee in blamed {
                    culprits.entry(callee.to_owned()).or_insert(Regression::Caller);
                }
            }
        }
    }
    culprits
}

/// The functions that `caller` names, and those that they name in turn.
fn callees<'a>(functions: &FxHashMap<&'a str, &'a str>, caller: &str) -> FxHashSet<&'a str> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![functions[caller]]);
    while let Some(code) = pending.pop() {
        for (&name, &code) in assembly::symbols(code).filter_map(|it| functions.get_key_value(it)) {
            pending.extend(found.insert(name).then_some(code));
        }
    }
    found
}

fn edits(
    rewritten: Rewritten,
    fallbacks: &FxHashMap<String, Regression>,
) -> FxHashMap<String, FunctionEdit> {
    let edit = |(name, changes, notes): (String, Vec<Change>, _)| {
        let fallback = fallbacks.get(&name).copied().filter(|_| changes.is_empty());
        (name, FunctionEdit { changes, fallback, notes })
    };
    rewritten.into_changes().map(edit).collect()
}
