//! The text of rule and cost files, and where the built-in ones come from.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};

use crate::diagnostic::Diagnostic;
use crate::read::{self, Language};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// Names a folder to read in place of the built-in `rules/`, so that it can be edited without
/// building again.
const FOLDER_VARIABLE: &str = "SATSEL_RULES_DIR";

/// The text of a rule or cost file.
#[derive(Clone, Debug, Hash)]
pub struct RuleFile {
    pub(super) name: String,
    pub(super) text: Cow<'static, str>,
    pub(super) is_built_in: bool,
}

impl RuleFile {
    /// A file whose `name` appears in messages, and whose stem is its rules' group. If the text
    /// has Markdown fences, only what is in them counts.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> RuleFile {
        let text = read::unfenced(&text.into(), Language::Rules).into();
        RuleFile { name: name.into(), text, is_built_in: false }
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The folder that is read in place of the built-in one, if any.
    pub(crate) fn folder_in_use() -> Option<PathBuf> {
        std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from)
    }

    /// The file at `path` under `rules/`, as it was when satsel was built. It must exist.
    pub(crate) fn embedded(path: &str) -> RuleFile {
        let text = BUILT_IN.get_file(path).and_then(File::contents_utf8).expect("it is built in");
        RuleFile { name: format!("rules/{path}"), text: text.into(), is_built_in: true }
    }

    /// The file at `path` under `rules/`.
    pub(crate) fn built_in_file(path: &str) -> Result<RuleFile, Vec<Diagnostic>> {
        let name = format!("rules/{path}");
        match RuleFile::folder_in_use() {
            Some(root) => {
                let text = read_file(&root.join(path)).map_err(|error| vec![error])?;
                Ok(RuleFile { name, text, is_built_in: true })
            }
            None if BUILT_IN.contains(path) => Ok(RuleFile::embedded(path)),
            None => Err(vec![Diagnostic::at(&name, "", 0, "there is no such file")]),
        }
    }

    /// The built-in files of one folder of `rules/`. Those that others build on, the `.defs`
    /// files, come first.
    pub(crate) fn built_in(folder: &str) -> Result<Vec<RuleFile>, Vec<Diagnostic>> {
        let texts = match RuleFile::folder_in_use() {
            Some(root) => read_folder(&root.join(folder)).map_err(|error| vec![error])?,
            None => (BUILT_IN.get_dir(folder).into_iter().flat_map(Dir::files))
                .map(|file| (file.path().into(), file.contents_utf8().expect("it is UTF-8").into()))
                .collect(),
        };
        let file = |(path, text): (PathBuf, _)| RuleFile {
            name: format!("rules/{folder}/{}", path.file_name().unwrap_or_default().display()),
            text,
            is_built_in: true,
        };
        let mut files: Vec<RuleFile> = texts.into_iter().map(file).collect();
        files.sort_by_cached_key(|file| (!file.name.ends_with(".defs"), file.name.clone()));
        Ok(files)
    }
}

/// The files of a folder that stands in for a built-in one, but for hidden ones and editors' backups.
fn read_folder(folder: &Path) -> Result<Vec<(PathBuf, Cow<'static, str>)>, Diagnostic> {
    let mut texts = Vec::new();
    for entry in folder.read_dir().map_err(|error| unreadable(folder, &error))? {
        let path = entry.map_err(|error| unreadable(folder, &error))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !path.is_dir() && !name.starts_with('.') && !name.ends_with('~') {
            let text = read_file(&path)?;
            texts.push((path, text));
        }
    }
    Ok(texts)
}

fn read_file(path: &Path) -> Result<Cow<'static, str>, Diagnostic> {
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, &error))?;
    Ok(read::decode(&bytes).map_err(|error| unreadable(path, &error))?.into())
}

fn unreadable(path: &Path, error: &dyn std::error::Error) -> Diagnostic {
    let message = format!("{FOLDER_VARIABLE} names this, and it cannot be read: {error}");
    Diagnostic::at(&path.display().to_string(), "", 0, message)
}
