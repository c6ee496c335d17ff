//! Rule files from outside the binary: a user's, and a folder that stands in for the built-in one.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::machine::rules::RuleFile;
use crate::read::{self, Language};

/// Names a folder to read in place of the built-in `rules/`, so that it can be edited without
/// building again.
const FOLDER_VARIABLE: &str = "SATSEL_RULES_DIR";

impl RuleFile {
    /// A file whose `name` appears in messages, and whose stem is its rules' group. If the text
    /// has Markdown fences, only what is in them counts.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> RuleFile {
        let text = read::unfenced(&text.into(), Language::Rules).into();
        RuleFile { name: name.into(), text, is_built_in: false }
    }

    /// The folder that is read in place of the built-in one, if any.
    pub(crate) fn folder_in_use() -> Option<PathBuf> {
        std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from)
    }

    /// The file at `path` under `rules/`.
    pub(crate) fn built_in_file(path: &str) -> Result<RuleFile, Vec<Diagnostic>> {
        let missing = || Diagnostic::at(&format!("rules/{path}"), "", 0, "there is no such file");
        let file = match RuleFile::folder_in_use() {
            Some(root) => read_file(&root.join(path)).map(|it| RuleFile::under_rules(path, it)),
            None => RuleFile::embedded(path).ok_or_else(missing),
        };
        file.map_err(|error| vec![error])
    }

    /// The files of one folder of `rules/`.
    pub(crate) fn built_in(folder: &str) -> Result<Vec<RuleFile>, Vec<Diagnostic>> {
        let Some(root) = RuleFile::folder_in_use() else {
            return Ok(RuleFile::embedded_folder(folder));
        };
        Ok(RuleFile::in_order(folder, read_folder(&root.join(folder)).map_err(|it| vec![it])?))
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
