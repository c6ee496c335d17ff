//! Loads each processor's rules and table, so that a run need only deserialize them.

#![allow(dead_code, unused_imports, reason = "it uses little of the modules that it shares")]

#[path = "src/diagnostic.rs"]
mod diagnostic;
#[path = "src/ir/mod.rs"]
mod ir;
#[path = "src/machine"]
mod machine {
    pub mod expr;
    pub mod rules;
    pub mod span;
    pub mod table;
}
#[path = "src/space.rs"]
mod space;

use std::path::Path;
use std::process::exit;

use machine::rules::{Library, PROCESSORS, RuleFile, RulePath};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Both folders are embedded.
    println!("cargo::rerun-if-changed=rules");
    println!("cargo::rerun-if-changed=plugin");
    let mut libraries = Vec::new();
    for processor in load([RulePath::File(PROCESSORS.to_owned())], &[]).processors {
        let library = load(processor.rule_paths(&processor.costs), &processor.features);
        libraries
            .push((processor.name, postcard::to_allocvec(&library).expect("it is plain data")));
    }
    let bytes = postcard::to_allocvec(&libraries).expect("it is plain data");
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("libraries"), bytes)?)
}

fn load(paths: impl IntoIterator<Item = RulePath>, features: &[String]) -> Library {
    let files = paths.into_iter().flat_map(|path| match path {
        RulePath::File(path) => {
            vec![RuleFile::embedded(&path).unwrap_or_else(|| panic!("rules/{path} is missing"))]
        }
        RulePath::Folder(folder) => RuleFile::embedded_folder(&folder),
    });
    let features: Vec<&str> = features.iter().map(String::as_str).collect();
    Library::load(files.collect(), &features).unwrap_or_else(|mistakes| {
        mistakes.iter().for_each(|mistake| eprintln!("error: {mistake}"));
        exit(1)
    })
}
