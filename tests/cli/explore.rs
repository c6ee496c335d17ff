//! `explain`, `egraph` and the studies of rules.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{Sandbox, assert_has};

const DUMP: &str = r#"
define i32 @partly_defined(i32 noundef %a, i32 %maybe) {
  %t = add i32 %a, %maybe
  %r = xor i32 %t, %t
  ret i32 %r
}
define i32 @wide_mask(i32 %x) {
  %high = lshr i32 %x, 23
  %r = and i32 %high, 255
  ret i32 %r
}
define i32 @"</script><b>"(i32 %"<i>", i32 %b) {
  %high = lshr i32 %"<i>", 24
  %byte = and i32 %high, 255
  %scaled = mul i32 %b, 4
  %r = add i32 %scaled, %byte
  ret i32 %r
}
"#;
const HOSTILE: &str = "f.ll -f </script><b>";

fn sandbox() -> Sandbox {
    Sandbox::with(&[("f.ll", DUMP)])
}

#[test]
fn explain_names_rules_sources_and_facts() {
    let sandbox = sandbox();
    let text = sandbox.run(&format!("satsel explain {HOSTILE} -t gfx950"), 0).out;
    assert_has(&text, "redundant-mask (rules/common/bitwise.rules:");
    assert_has(&text, "is in 0..=255");
    let json = sandbox.run(&format!("satsel explain {HOSTILE} -t gfx950 --format json"), 0).out;
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["name"], "</script><b>");
    assert!(!json["regions"][0]["steps"].as_array().unwrap().is_empty());
}

#[test]
fn why_not_gives_each_kind_of_cause() {
    let sandbox = sandbox();
    for (question, cause) in [
        ("f.ll -t gfx950 -f partly_defined --why-not xor-self", "%maybe is not noundef"),
        ("f.ll -t gfx950 -f wide_mask --why-not redundant-mask", "bit 8 may be set"),
        (
            "f.ll -t gfx942 -f wide_mask --why-not v_bitop3_b32",
            "gfx942 lacks `v_bitop3_b32`; gfx950 has it",
        ),
        ("f.ll -t aarch64 -f wide_mask --why-not or-self --disable or-self", "switched off"),
        ("f.ll -t aarch64 -f wide_mask --why-not and-absorbs", "where it wants (or ?x ?y)"),
        ("f.ll -t aarch64 -f wide_mask --why-not lsr", "loses by"),
        ("f.ll -t aarch64 -f wide_mask --why-not ubfx", "is in the result"),
        (&format!("{HOSTILE} -t aarch64 -O1 --why-not and-self"), "Saturation stopped early"),
    ] {
        assert_has(&sandbox.run(&format!("satsel explain {question}"), 0).out, cause);
    }
    let ran = sandbox.run("satsel explain f.ll -t aarch64 -f wide_mask --why-not xor-slef", 2);
    assert_has(&ran.err, "did you mean `xor-self`?");
}

#[test]
fn why_not_means_the_users_rule_where_a_built_in_one_has_its_name() {
    let sandbox = sandbox();
    sandbox.write("mine.rules", "(rule and-self (umax ?x ?x) => ?x)");
    let line = "satsel explain f.ll -t aarch64 -f wide_mask --rules mine.rules --why-not and-self";
    assert_has(&sandbox.run(line, 0).out, "which is (umax ?x ?x)");
}

#[test]
fn names_stay_text_in_every_picture() {
    let sandbox = sandbox();
    for format in ["dot", "svg", "html"] {
        let picture =
            sandbox.run(&format!("satsel egraph {HOSTILE} -t aarch64 --format {format}"), 0).out;
        assert!(!picture.contains("<i>") && !picture.contains("</script><b>"), "{format}");
        assert_has(&picture, if format == "html" { "\\u003ci>" } else { "&lt;i&gt;" });
    }
}

#[test]
fn the_graph_grows_from_round_to_round() {
    let sandbox = sandbox();
    let nodes = |flags: &str| {
        let json = sandbox.run(&format!("satsel egraph {HOSTILE} -t aarch64 {flags}"), 0).out;
        serde_json::from_str::<egraph_serialize::EGraph>(&json).unwrap().nodes.len()
    };
    assert!(nodes("--iteration 0") < nodes(""));
    assert_has(
        &sandbox.run(&format!("satsel egraph {HOSTILE} -t aarch64 --region 1"), 2).err,
        "1 region,",
    );
}

#[test]
fn studies_find_the_rule_that_matters() {
    let rules = "(rule first (xor (or ?x ?y) (and ?x ?y)) => (xor ?x ?y))\n\
                 (rule second (xor (xor ?x ?y) ?y) => ?x)\n\
                 (rule idle (or ?x (or ?x ?y)) => (or ?x ?y))";
    let dump = "define i32 @f(i32 %a, i32 %b) {\n %o = or i32 %a, %b\n %n = and i32 %a, %b\n \
                %x = xor i32 %o, %n\n %r = xor i32 %x, %b\n ret i32 %r\n}";
    let sandbox = Sandbox::with(&[("f.ll", dump), ("mine.rules", rules)]);
    let row = |command: &str, name: &str| {
        let line = format!(
            "satsel rules {command} f.ll -t aarch64 --rules mine.rules --only mine --format json"
        );
        let rows: Vec<Value> = serde_json::from_str(&sandbox.run(&line, 0).out).unwrap();
        rows.into_iter().find(|row| row["rule"] == name).unwrap()
    };
    assert_eq!(row("stats", "first")["wins"], 1);
    assert_eq!(row("stats", "idle")["note"], "never fires");
    assert!(row("ablate", "first")["weight_lost"].as_i64().unwrap() > 0);
    assert_eq!(row("interactions --picture feeds.svg", "first")["wins_together"], 1);
    assert_has(&sandbox.read("feeds.svg"), ">first<");
    assert_has(
        &sandbox.run("satsel rules show idle --rules mine.rules -t aarch64", 0).out,
        "mine.rules:3",
    );
}

#[test]
#[ignore = "needs Chromium, and `npm ci` in tests/pages"]
fn the_pages_work_in_a_browser() {
    let sandbox = sandbox();
    sandbox.run(&format!("satsel egraph {HOSTILE} -t gfx950 -o egraph.html"), 0);
    sandbox.run("satsel opt f.ll -t gfx950 --report report.html", 0);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pages/browse.mjs");
    assert!(Command::new("node").arg(script).arg(sandbox.path("")).status().unwrap().success());
}
