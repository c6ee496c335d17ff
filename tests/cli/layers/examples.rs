//! The rules, on small trees that keep them and that break them.

use super::rules::{self, Order};
use super::source::Tree;

const MAP: &str = "## Code map\n\n| Module | Job |\n|---|---|\n\
    | `high` | not `low` |\n| `low` | |\n| `low/upper` | |\n| `low/lower` | |\n";

/// A tree that keeps every rule.
const FILES: [(&str, &str); 6] = [
    ("lib.rs", "mod high; mod low; pub use high::Top; pub use high::Top as Peak; fn root() {}"),
    ("high.rs", "use crate::low::Upper; pub struct Top(Upper); pub fn run() {}"),
    ("low/mod.rs", "mod lower; mod upper; pub use upper::Upper; pub use lower::*;"),
    ("low/upper.rs", "pub struct Upper(super::Lower);"),
    ("low/lower/mod.rs", "mod leaf; pub use leaf::Lower;"),
    ("low/lower/leaf.rs", "pub struct Lower;"),
];
const LEAF: &str = "low/lower/leaf.rs";

/// That tree, with more text in some files, which may be new.
fn tree(additions: &[(&str, &str)]) -> Tree {
    Tree::parse(&|file| {
        let parts = FILES.iter().chain(additions).filter(|(name, _)| *name == file);
        parts.map(|(_, text)| text.to_string()).reduce(|all, more| all + "\n" + &more)
    })
}

fn misplaced(additions: &[(&str, &str)]) -> Vec<String> {
    rules::misplaced(&tree(additions), &Order::of_page(MAP))
}

#[test]
fn comments_strings_locals_and_tests_break_no_rule() {
    let tree = tree(&[(
        LEAF,
        r#"/// Unlike [`crate::high::Top`], for gfx950.
        #[command(help = "--target aarch64")]
        pub(in crate::low) fn f(high: u8) { println!("crate::high::Top {}", high.run); }
        impl Iterator for Lower { type Upper = u8; }
        #[cfg(test)] mod tests { use crate::Top; struct Upper; const T: &str = "gfx950"; }
        #[cfg(any(test, fuzzing))] use crate::high::run;"#,
    )]);
    let found = [
        rules::misplaced(&tree, &Order::of_page(MAP)),
        rules::mutual_imports(&tree),
        rules::repeated_types(&tree),
        rules::named_targets(&tree, &[]),
    ];
    assert_eq!(found.concat(), [""; 0]);
}

#[test]
fn no_spelling_hides_an_upward_import() {
    for text in [
        "use crate::high::Top;",
        "use crate::{low, high::{self as other}};",
        "use crate::Top;",
        "use crate::Peak;",
        "pub use crate::Top;",
        "use crate::high::*;",
        "use crate::*; fn f(_: Top) {}",
        "use crate as root; fn f(_: root::Top) {}",
        "use super::super::super::high::Top;",
        "fn f() { use crate::high::run; }",
        "fn f() { crate::high::run() }",
        "fn f() -> Vec<crate::Top> {}",
        "fn f() { assert!(matches!(1, 0..crate::high::MADE_BY_A_MACRO)) }",
        "#[arg(value_parser = crate::high::run)] struct S;",
        "mod inline { use super::super::super::super::Top; }",
        "#[cfg(not(test))] use crate::Top;",
        "#[cfg(any(test, unix))] use crate::Top;",
    ] {
        let found = misplaced(&[(LEAF, text)]);
        let expected = format!("{LEAF} imports upward from high.rs");
        assert!(found.iter().any(|line| line.starts_with(&expected)), "{text}: {found:?}");
    }
}

#[test]
fn the_order_holds_inside_a_folder_and_below_the_root() {
    assert_eq!(
        misplaced(&[(LEAF, "use crate::low::Upper; use crate::root;")]),
        [
            "low/lower/leaf.rs imports upward from lib.rs: `crate::root`",
            "low/lower/leaf.rs imports upward from low/upper.rs: `crate::low::Upper`",
        ]
    );
}

#[test]
fn the_map_and_the_source_have_the_same_folders() {
    let new = [("lib.rs", "mod a;"), ("a.rs", ""), ("low/mod.rs", "mod b;"), ("low/b/mod.rs", "")];
    assert_eq!(
        rules::misplaced(&tree(&new), &Order::of_page(&format!("{MAP}| `gone` | |"))),
        [
            "a.rs has no place in the code map",
            "low/b/mod.rs has no place in the code map",
            "the code map has `gone`, and the source does not",
        ]
    );
}

#[test]
fn files_that_import_each_other_are_found_through_reexports() {
    let mutual = |additions: &[_]| rules::mutual_imports(&tree(additions));
    assert_eq!(
        mutual(&[(LEAF, "use crate::low::*; fn f(_: Upper) {}")]),
        ["low/lower/leaf.rs (`Upper`) and low/upper.rs (`super::Lower`) import each other"]
    );
    // A parent that only re-exports its child's type does not depend on it. One that uses it does.
    let parent = "low/lower/mod.rs";
    let child = (LEAF, "fn leaf() { super::f() }");
    assert_eq!(mutual(&[child, (parent, "fn f() {}")]), [""; 0]);
    assert_eq!(mutual(&[child, (parent, "fn f(_: Lower) {}")]).len(), 1);
    assert_eq!(mutual(&[child, (parent, "pub use leaf::leaf; fn f() { leaf() }")]).len(), 1);
}

#[test]
fn a_repeated_type_name_is_found() {
    for text in [
        "enum Top {}",
        "trait Top {}",
        "type Top = u8;",
        "m! { struct Top; }",
        "fn f() { struct Top; }",
    ] {
        let found = rules::repeated_types(&tree(&[(LEAF, text)]));
        assert_eq!(found, ["`Top` is in high.rs and low/lower/leaf.rs"], "{text}");
    }
}

#[test]
fn a_named_target_is_found() {
    for text in [
        r#"const CPU: &str = "gfx950";"#,
        "fn is_aarch64() {}",
        r#"fn f() { format!("llvm.amdgcn.{}", 1); }"#,
        "use other::AArch64;",
    ] {
        let tree = tree(&[(LEAF, text)]);
        let found = rules::named_targets(&tree, &[]).concat();
        assert!(found.starts_with("low/lower/leaf.rs names a target"), "{text}: {found}");
        assert_eq!(rules::named_targets(&tree, &[LEAF, "high.rs"]), ["high.rs needs no excuse"]);
    }
}
