//! The text of rule and cost files, and the ones that are built in.

use std::borrow::Cow;
use std::path::Path;

use include_dir::{Dir, File, include_dir};

use crate::machine::table::Processor;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// Only this one short file is read for all processors, so another adds nothing to start-up.
pub const PROCESSORS: &str = "common/processors.defs";

/// The text of a rule or cost file.
#[derive(Clone, Debug, Hash)]
pub struct RuleFile {
    pub(in crate::machine) name: String,
    pub(in crate::machine) text: Cow<'static, str>,
    pub(in crate::machine) is_built_in: bool,
}

/// A place under `rules/`.
pub enum RulePath {
    File(String),
    Folder(String),
}

impl Processor {
    /// What is read for it, in order, with the cost files that have these stems.
    pub fn rule_paths(&self, costs: &[String]) -> impl Iterator<Item = RulePath> {
        let costs = costs.iter().map(|stem| format!("{}/costs/{stem}.costs", self.family));
        let [common, own] = ["common", &self.family].map(|it| RulePath::Folder(it.to_owned()));
        [common].into_iter().chain(costs.map(RulePath::File)).chain([own])
    }
}

impl RuleFile {
    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The file at `path` under `rules/`, as it was when satsel was built.
    pub(crate) fn embedded(path: &str) -> Option<RuleFile> {
        let text = BUILT_IN.get_file(path).and_then(File::contents_utf8)?;
        Some(RuleFile::under_rules(path, text.into()))
    }

    /// The same for all the files of a folder.
    pub(crate) fn embedded_folder(folder: &str) -> Vec<RuleFile> {
        let files = BUILT_IN.get_dir(folder).into_iter().flat_map(Dir::files);
        let texts =
            files.map(|file| (file.path(), file.contents_utf8().expect("it is UTF-8").into()));
        RuleFile::in_order(folder, texts)
    }

    /// The files of a folder of `rules/`. Those that others build on, the `.defs` files, come first.
    pub(in crate::machine) fn in_order(
        folder: &str,
        texts: impl IntoIterator<Item = (impl AsRef<Path>, Cow<'static, str>)>,
    ) -> Vec<RuleFile> {
        let mut files = Vec::from_iter(texts.into_iter().map(|(path, text)| {
            let name = path.as_ref().file_name().unwrap_or_default();
            RuleFile::under_rules(&format!("{folder}/{}", name.display()), text)
        }));
        files.sort_by_cached_key(|file| (!file.name.ends_with(".defs"), file.name.clone()));
        files
    }

    pub(in crate::machine) fn under_rules(path: &str, text: Cow<'static, str>) -> RuleFile {
        RuleFile { name: format!("rules/{path}"), text, is_built_in: true }
    }
}
