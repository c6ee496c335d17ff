//! Holds the source to the structure that `docs/architecture.md` describes.
//!
//! `source` parses the modules, `resolve` finds the file that defines what a path names, `rules`
//! lists what breaks the structure, and `examples` shows on small trees that each rule can fail.

mod examples;
mod resolve;
mod rules;
mod source;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rules::Order;
use source::Tree;

/// The files that name a target though they are outside its folder. A file that no longer does
/// must leave this list.
const NAMING_A_TARGET: [&str; 6] = [
    // The examples in the help.
    "cli/mod.rs",
    // The list of the families.
    "machine/target/processors.rs",
    // The section in which llc states a function's registers.
    "llvm/assembly.rs",
    // LLVM's names for intrinsics that are barriers, and for calling conventions.
    "read/build/intrinsics.rs",
    "read/llvm/attributes.rs",
    "read/llvm/header.rs",
];

fn read(path: &str) -> Option<String> {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).ok()
}

static TREE: LazyLock<Tree> = LazyLock::new(|| Tree::parse(&|file| read(&format!("src/{file}"))));

#[track_caller]
fn assert_none(violations: Vec<String>) {
    assert!(violations.is_empty(), "\n{}\n", violations.join("\n"));
}

#[test]
fn imports_run_down_the_code_map() {
    let order = Order::of_page(&read("docs/architecture.md").unwrap());
    assert_none(rules::misplaced(&TREE, &order));
}

#[test]
fn no_two_files_import_each_other() {
    assert_none(rules::mutual_imports(&TREE));
}

#[test]
fn no_type_name_is_defined_twice() {
    assert_none(rules::repeated_types(&TREE));
}

#[test]
fn the_engine_names_no_target() {
    assert_none(rules::named_targets(&TREE, &NAMING_A_TARGET));
}
