//! Builds the plug-in from the source that the binary carries, and keeps it in the user's cache.
//!
//! The cache has a folder for each pair of versions. Within that, each satsel program has a folder
//! with a copy of the library and a link to the program, which is how the library finds it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::digest::Digest;
use crate::llvm::tool::{LLVM_VERSION, Tool, ToolError};
use crate::machine::target::Target;

/// The environment variable through which a build gives options to satsel.
pub const OPTIONS_VARIABLE: &str = "SATSEL_OPTIONS";

static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugin");
const LIBRARY: &str = "satsel.so";
/// The name that the library looks for beside itself.
const PROGRAM: &str = "satsel";
const HEADER: &str = "llvm/Target/RegisterTargetPassConfigCallback.h";
const CONFIGS: [&str; 2] = ["llvm-config-22", "llvm-config"];
const COMPILERS: [&str; 4] = ["c++", "clang++-22", "clang++", "g++"];
const ADVICE: &str = "install LLVM 22 and its headers, as with `apt install llvm-22-dev`";

/// A plug-in that is ready to be loaded.
#[derive(Clone)]
pub struct Plugin {
    pub path: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum PluginError {
    #[error("found no llvm-config on PATH; {ADVICE}, or name one with `--llvm-config`")]
    NoConfig,
    #[error("{config} is of LLVM `{found}`, and the plug-in is for LLVM {LLVM_VERSION}; {ADVICE}")]
    OtherVersion { config: String, found: String },
    #[error("LLVM's headers are not in {}; {ADVICE}", .0.display())]
    NoHeaders(PathBuf),
    #[error("found no C++ compiler on PATH; install one, as with `apt install g++`")]
    NoCompiler,
    #[error("there is no cache to keep the plug-in in; set HOME or XDG_CACHE_HOME")]
    NoCache,
    #[error("cannot keep the plug-in in {}: {}", .0.display(), .1)]
    Cache(PathBuf, io::Error),
    #[error(transparent)]
    Tool(#[from] ToolError),
}

/// What a library and a program must agree on.
pub fn version() -> String {
    let files: Vec<_> = SOURCE.files().map(|file| (file.path(), file.contents())).collect();
    format!("{}-{:08x}", env!("CARGO_PKG_VERSION"), Digest::of((files, passes())).0 as u32)
}

impl Plugin {
    /// For the LLVM of `config`, or else for the one on `PATH`. It is built unless the cache has it.
    pub fn find(config: Option<Tool>) -> Result<Plugin, PluginError> {
        let config = config.or_else(|| CONFIGS.into_iter().find_map(|it| Tool::find(it).ok()));
        let config = config.ok_or(PluginError::NoConfig)?;
        let said = config.run(&["--version", "--cxxflags"], &[])?.text().into_owned();
        let (llvm, flags) = said.trim().split_once('\n').unwrap_or((said.trim(), ""));
        if llvm.split('.').next() != Some(&LLVM_VERSION.to_string()) {
            return Err(PluginError::OtherVersion { config: config.name, found: llvm.to_owned() });
        }
        // Two builds of one version may differ in their ABI.
        let key = format!("{}-llvm-{llvm}-{:08x}", version(), Digest::of(flags).0 as u32);
        let folder = dirs::cache_dir().ok_or(PluginError::NoCache)?.join("satsel/plugin").join(key);
        let folder = std::path::absolute(&folder).map_err(|why| PluginError::Cache(folder, why))?;
        let in_cache = |why| PluginError::Cache(folder.clone(), why);

        let program = std::env::current_exe().map_err(in_cache)?;
        let home = folder.join(format!("{:08x}", Digest::of(&program).0 as u32));
        let path = home.join(LIBRARY);
        if !path.exists() {
            // Whoever comes second waits here, and then finds the work done.
            fs::create_dir_all(&home).map_err(in_cache)?;
            let lock = File::create(folder.join("lock")).map_err(in_cache)?;
            lock.lock().map_err(in_cache)?;
            if !folder.join(LIBRARY).exists() {
                build(&config, flags, &folder)?;
            }
            if !path.exists() {
                furnish(&program, &folder.join(LIBRARY), &home).map_err(in_cache)?;
            }
        }
        Ok(Plugin { path })
    }

    /// The argument that loads it into llc.
    pub fn argument(&self) -> OsString {
        OsString::from_iter(["-load=".as_ref(), self.path.as_os_str()])
    }
}

fn ask(config: &Tool, option: &str) -> Result<String, ToolError> {
    Ok(config.run(&[option], &[])?.text().trim().to_owned())
}

/// The passes after which the plug-in runs, as a list of C strings.
fn passes() -> String {
    let mut names: Vec<_> = Target::all().map(|it| it.family.backend().last_pass).collect();
    names.sort_unstable();
    names.dedup();
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(",")
}

/// The library appears in `folder` whole or not at all.
fn build(config: &Tool, flags: &str, folder: &Path) -> Result<(), PluginError> {
    let headers = PathBuf::from(ask(config, "--includedir")?);
    if !headers.join(HEADER).exists() {
        return Err(PluginError::NoHeaders(headers));
    }
    let compiler = COMPILERS.into_iter().find_map(|name| Tool::find(name).ok());
    let compiler = compiler.ok_or(PluginError::NoCompiler)?;
    let in_cache = |why| PluginError::Cache(folder.to_owned(), why);
    let scratch = tempfile::tempdir_in(folder).map_err(in_cache)?;
    SOURCE.extract(&scratch).map_err(in_cache)?;

    let own = ["-O1", "-fno-rtti", "-fPIC", "-shared", "-fvisibility-inlines-hidden"];
    let mut arguments: Vec<OsString> =
        flags.split_whitespace().chain(own).map(Into::into).collect();
    arguments.push(format!("-DSATSEL_VERSION={:?}", version()).into());
    arguments.push(format!("-DSATSEL_PASSES={}", passes()).into());
    let [source, library] = ["Plugin.cpp", LIBRARY].map(|name| scratch.path().join(name));
    arguments.extend([source.into(), "-o".into(), library.clone().into()]);
    log::info!("building the plug-in in {}", folder.display());
    compiler.run(&arguments, &[])?;
    fs::rename(library, folder.join(LIBRARY)).map_err(in_cache)
}

/// The library comes last, since it shows that `home` is ready. It is a copy, because a build system
/// may resolve links.
fn furnish(program: &Path, library: &Path, home: &Path) -> io::Result<()> {
    if !home.join(PROGRAM).is_symlink() {
        symlink(program, &home.join(PROGRAM))?;
    }
    let partial = home.join("partial");
    fs::copy(library, &partial)?;
    fs::rename(partial, home.join(LIBRARY))
}

#[cfg(unix)]
fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
