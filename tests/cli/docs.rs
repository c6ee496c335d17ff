//! Runs the examples in the README and the docs.
//!
//! A fenced block whose language is followed by a name is saved as that file. In a `console` block,
//! each `$` line is run, and what follows it must be its output, where `...` is any text.

use std::fs;
use std::path::Path;

use crate::plugin::plugin;
use crate::{Sandbox, finish};

#[test]
fn the_readme_is_true() {
    run_examples("README.md");
}

#[test]
fn the_tutorial_is_true() {
    run_examples("docs/exploring.md");
}

#[test]
fn the_page_on_search_is_true() {
    run_examples("docs/search.md");
}

#[test]
fn the_page_on_conventions_is_true() {
    run_examples("docs/conventions.md");
}

#[test]
fn the_page_on_processors_is_true() {
    run_examples("docs/processors.md");
}

#[test]
fn the_page_on_commands_is_true() {
    run_examples("docs/commands.md");
}

#[test]
fn the_page_on_ir_is_true() {
    run_examples("docs/ir.md");
}

#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn the_page_on_the_plugin_is_true() {
    run_examples("docs/plugin.md");
}

#[test]
fn the_architecture_is_true() {
    run_examples("docs/architecture.md");
}

#[test]
fn the_manual_of_rules_is_true() {
    run_examples("rules/README.md");
}

fn run_examples(page: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sandbox = Sandbox::with(&[]);
    for example in fs::read_dir(root.join("examples")).unwrap().map(Result::unwrap) {
        let name = format!("examples/{}", example.file_name().to_str().unwrap());
        sandbox.write(&name, fs::read(example.path()).unwrap());
    }
    let (text, mut commands) = (fs::read_to_string(root.join(page)).unwrap(), 0);
    for block in text.split("```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        if let Some((_, name)) = info.split_once(' ') {
            sandbox.write(name, body);
        }
        for session in body.split("$ ").skip(1).filter(|_| info == "console") {
            let (command, expected) = session.split_once('\n').unwrap();
            let is_error = expected.starts_with("error");
            let has_failure = expected.contains("refuted at") || expected.contains(": differs: ");
            let status = if is_error { 2 } else { i32::from(has_failure) };
            let command = match command.split_once("$(satsel plugin)") {
                Some((before, after)) => [before, &plugin(), after].concat(),
                None => command.to_owned(),
            };
            let ran = finish(&mut sandbox.command(&command), "", status);
            let printed = (ran.out + &ran.err).replace('\t', " ");
            assert!(is_like(&printed, expected), "`{command}` printed:\n{printed}");
            commands += 1;
        }
    }
    assert!(commands > 0, "{page} has no example");
}

/// Whether the pieces of `expected` occur in order, whatever the spacing.
fn is_like(printed: &str, expected: &str) -> bool {
    let spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let printed = spaced(printed);
    let mut pieces = expected.split("...").map(spaced);
    pieces.try_fold(&printed[..], |rest, piece| Some(rest.split_once(&piece)?.1)).is_some()
}
