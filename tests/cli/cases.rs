//! Snapshots of the code for `tests/cases`. A case's first line names its targets.
//!
//! `INSTA_UPDATE=always cargo test cases` writes them anew. A snapshot shows how the code looks;
//! `--verify require` shows that it is right.

use std::fs;

use crate::Sandbox;

#[test]
fn cases_match_their_snapshots() {
    insta::glob!("../cases", "*.{ll,mir}", |path| {
        let text = fs::read_to_string(path).unwrap();
        let sandbox = Sandbox::with(&[("case", &text)]);
        let targets = text.lines().next().and_then(|line| line.split_once("targets:")).unwrap().1;
        let mut shown = String::new();
        for target in targets.split_whitespace() {
            let assembly =
                sandbox.run(&format!("satsel opt case --verify require -t {target}"), 0).out;
            let code = assembly.lines().filter(|line| !line.is_empty() && !line.starts_with("\t."));
            shown += &format!("== {target}\n{}\n", code.collect::<Vec<_>>().join("\n"));
        }
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!("case", shown);
        });
    });
}
