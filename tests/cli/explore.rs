//! `explain`, `egraph` and the studies of rules.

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

/// A function that is cheaper in lanes, one with flags and pairs, one that is listed, and
/// one of several windows.
#[test]
fn the_result_of_explain_is_what_opt_writes() {
    let step = |n: usize| format!("%v{} = {} i32 %v{n}, %b\n", n + 1, ["mul", "xor", "sub"][n % 3]);
    let steps: String = (0..60).map(step).collect();
    let dump = r#"
define i32 @lanes(i32 %a, i32 %b) {
  %v = insertelement <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 %a, i32 1
  %w = insertelement <4 x i32> %v, i32 %b, i32 2
  %s = shl <4 x i32> %w, <i32 1, i32 2, i32 3, i32 4>
  %t = xor <4 x i32> %s, %w
  %x = extractelement <4 x i32> %t, i32 1
  %y = extractelement <4 x i32> %t, i32 2
  %r = add i32 %x, %y
  ret i32 %r
}
define i64 @copies(i64 %a, i64 %b) {
  %less = icmp ult i64 %a, %b
  %sum = add i64 %a, %b
  %r = select i1 %less, i64 %sum, i64 %b
  ret i64 %r
}
define void @listed(ptr %p, i32 %a, i1 %c) {
  %shifted = shl i32 %a, 2
  %first = load i32, ptr %p
  %sum = add i32 %shifted, %first
  br i1 %c, label %more, label %done
more:
  %high = lshr i32 %sum, 24
  %byte = and i32 %high, 255
  store i32 %byte, ptr %p
  call void %p()
  br label %done
done:
  ret void
}
define i32 @long(i32 %v0, i32 %b) {
STEPS  ret i32 %v60
}"#;
    let sandbox = Sandbox::with(&[("f.ll", &dump.replace("STEPS", &steps))]);
    for target in ["gfx950", "aarch64"] {
        sandbox.run(&format!("satsel opt f.ll -t {target} --verify off --report r.json"), 0);
        let report: Value = serde_json::from_str(&sandbox.read("r.json")).unwrap();
        let functions = report["functions"].as_array().unwrap();
        let statuses: Vec<_> = functions.iter().map(|each| &each["status"]).collect();
        assert_eq!(statuses, ["compiled", "compiled", "listed", "compiled"]);
        for function in functions {
            let name = function["name"].as_str().unwrap();
            let line = format!("satsel explain f.ll -t {target} -f {name} --format json");
            let answer: Value = serde_json::from_str(&sandbox.run(&line, 0).out).unwrap();
            let regions = answer["regions"].as_array().unwrap();
            assert!(regions.len() > 1 || !["listed", "long"].contains(&name), "{name}");
            let result = regions.iter().flat_map(|each| each["result"].as_array().unwrap());
            assert_eq!(result.cloned().collect::<Value>(), function["sequence"], "{target} {name}");
        }
    }
}

#[test]
fn the_log_is_off_until_it_is_asked_for() {
    let log = |flags: &str| sandbox().run(&format!("satsel opt f.ll -t aarch64 {flags}"), 0).err;
    assert!(!log("-v").contains("DEBUG"));
    let debug = log("-vv");
    assert_has(&debug, "[DEBUG satsel::optimize::solve] the result is that of -O2");
    assert!(!debug.contains("TRACE") && !debug.contains("egg::"));
    assert_has(&log("-vvv"), "`redundant-mask` matches");
}

#[test]
fn why_not_gives_each_kind_of_cause() {
    let sandbox = sandbox();
    for (question, cause) in [
        ("f.ll -t gfx950 -f partly_defined --why-not xor-self", "%maybe is not noundef"),
        ("f.ll -t gfx950 -f wide_mask --why-not redundant-mask", "bit 8 may be set"),
        (
            "f.ll -t gfx942 -f wide_mask --why-not v_bitop3_b32",
            "gfx942 lacks `v_bitop3_b32`; gfx950 or gfx1250 has it",
        ),
        ("f.ll -t aarch64 -f wide_mask --why-not or-self --disable or-self", "switched off"),
        ("f.ll -t aarch64 -f wide_mask --why-not and-absorbs", "where it wants (or ?x ?y)"),
        ("f.ll -t aarch64 -f wide_mask --why-not lsr", "loses by"),
        ("f.ll -t aarch64 -f wide_mask --why-not constant-folding", "found no operation"),
        ("f.ll -t aarch64 -f wide_mask --why-not ubfx --disable ubfx", "switched off"),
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

const CHAINS: &str = r#"
define i32 @enabled(i32 noundef %x, i32 %y, i32 %z) {
  %zero = xor i32 %x, %x
  %same = or i32 %zero, %y
  %r = and i32 %same, %z
  ret i32 %r
}
define i32 @folded(i32 noundef %x, i32 %y, i32 %z) {
  %zero = xor i32 %x, %x
  %none = mul i32 %zero, %y
  %r = add i32 %none, %z
  ret i32 %r
}
define i32 @known(i32 %x) {
  %high = lshr i32 %x, 24
  %r = and i32 %high, 256
  ret i32 %r
}
define i32 @table(i32 noundef range(i32 0, 256) %a, i32 %b, i32 %c) {
  %ab = and i32 %a, %b
  %low = and i32 %ab, 255
  %r = xor i32 %low, %c
  ret i32 %r
}
define i32 @idle_input(i32 %a, i32 %b, i32 %c) {
  %ab = and i32 %a, %b
  %x = xor i32 %ab, %c
  %r = or i32 %x, %b
  ret i32 %r
}
define i32 @three(i32 %a, i32 %b, i32 %c) {
  %ab = add i32 %a, %b
  %r = add i32 %ab, %c
  ret i32 %r
}
define i32 @scaled(i32 %a, i32 %b) {
  %high = shl i32 %a, 8
  %both = or i32 %high, 4
  %sum = add i32 %both, %b
  %r = add i32 %sum, -4
  ret i32 %r
}
define float @converted(i16 %a) {
  %r = sitofp i16 %a to float
  ret float %r
}
define i32 @plain(i32 %a, i32 %b) {
  %r = sub i32 %a, %b
  ret i32 %r
}
"#;

fn json(sandbox: &Sandbox, command: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("satsel {command} --format json"), 0).out).unwrap()
}

fn row(rows: &Value, is_meant: impl Fn(&Value) -> bool) -> &Value {
    rows.as_array().unwrap().iter().find(|row| is_meant(row)).unwrap_or_else(|| panic!("{rows:#}"))
}

#[test]
fn explain_credits_all_that_the_result_rests_on_and_no_more() {
    let sandbox = Sandbox::with(&[("f.ll", CHAINS)]);
    for (function, expected) in [
        ("enabled", &["xor-self", "redundant-or"][..]),
        ("folded", &["xor-self", "constant-folding", "add-zero"]),
        ("known", &["constant-folding"]),
        ("table", &["redundant-mask", "truth-table"]),
        ("idle_input", &["truth-table", "table-is-or"]),
        ("three", &["v_add3_u32"]),
        ("scaled", &["disjoint-or", "sums", "sums", "v_lshl_add_u32"]),
        ("converted", &["widen-sitofp-to-i32"]),
        ("plain", &[]),
    ] {
        let answer = json(&sandbox, &format!("explain f.ll -t gfx950 -f {function}"));
        let steps = answer["regions"][0]["steps"].as_array().unwrap().iter();
        assert_eq!(steps.map(|step| &step["rule"]).collect::<Vec<_>>(), expected, "{function}");
    }
}

#[test]
fn a_step_uses_no_equality_that_a_later_step_finds() {
    let sandbox = Sandbox::with(&[("f.ll", CHAINS)]);
    let answer = json(&sandbox, "explain f.ll -t gfx950 -f scaled");
    assert_eq!(answer["regions"][0]["steps"][1]["to"], "(add (add %both -4) %b)");
}

#[test]
fn the_input_of_explain_is_the_input() {
    let sandbox = Sandbox::with(&[("f.ll", CHAINS)]);
    for (function, expected) in [
        ("enabled", ["%zero = (xor %x %x)", "%same = (or %zero %y)", "%r = (and %same %z)"]),
        ("table", ["%ab = (and %a %b)", "%low = (and %ab 255)", "%r = (xor %low %c)"]),
    ] {
        let answer = json(&sandbox, &format!("explain f.ll -t gfx950 -f {function}"));
        assert_eq!(answer["regions"][0]["input"], serde_json::json!(expected));
    }
}

#[test]
fn a_listing_shows_a_tied_operand() {
    let dump = "define void @f(ptr %p, i32 %a, i32 %b) {\n %low = and i32 %b, 255\n \
                %rest = and i32 %a, -256\n %r = or i32 %rest, %low\n call void %p(i32 %r)\n ret void\n}";
    let text = Sandbox::with(&[("f.ll", dump)]).run("satsel explain f.ll -t aarch64", 0).out;
    assert_has(&text, "%r, %b, #0, #8 (tied to %a)");
}

#[test]
fn folds_and_instructions_are_credited_in_the_studies_and_the_report() {
    let sandbox = Sandbox::with(&[("f.ll", CHAINS)]);
    let stats = json(&sandbox, "rules stats f.ll -t gfx950");
    for (name, wins) in [("constant-folding", 2), ("v_add3_u32", 1), ("xor-self", 2)] {
        assert_eq!(row(&stats, |row| row["rule"] == name)["wins"], wins, "{name}");
    }
    let pairs = json(&sandbox, "rules interactions f.ll -t gfx950");
    for (first, second) in [("xor-self", "constant-folding"), ("redundant-mask", "truth-table")] {
        assert_eq!(
            row(&pairs, |it| it["rule"] == first && it["feeds"] == second)["wins_together"],
            1
        );
    }
    let losses = json(&sandbox, "rules ablate f.ll -t gfx950 -f three");
    assert_eq!(row(&losses, |row| row["rule"] == "v_add3_u32")["instructions_lost"], 1);
    sandbox.run("satsel opt f.ll -t gfx950 --report r.json", 0);
    let report: Value = serde_json::from_str(&sandbox.read("r.json")).unwrap();
    let function = |name| row(&report["functions"], |each| each["name"] == name);
    assert_eq!(function("known")["folds"], 1);
    assert_eq!(function("three")["fused"], serde_json::json!({ "v_add3_u32": 1 }));
    assert!(function("plain").get("fused").is_none());
}

#[test]
fn interactions_show_who_takes_whose_win() {
    let left = "(add (xor ?x ?y) (shl (and ?x ?y) 1))";
    let rules = format!(
        "(rule first {left} => (add ?x ?y))\n(rule twin {left} => (add ?y ?x))\n\
         (rule longer {left} => (sub ?x (sub 0 ?y)))\n(rule longest {left} => (add (or ?x ?y) (and ?x ?y)))"
    );
    let dump = "define i32 @f(i32 %a, i32 %b) {\n %x = xor i32 %a, %b\n %n = and i32 %a, %b\n \
                %c = shl i32 %n, 1\n %r = add i32 %x, %c\n ret i32 %r\n}";
    let sandbox = Sandbox::with(&[("f.ll", dump), ("mine.rules", &rules)]);
    let pairs = json(&sandbox, "rules interactions f.ll -t aarch64 --rules mine.rules --only mine");
    let taken = pairs.as_array().unwrap().iter().filter(|row| row["wins_taken"] == 1);
    let taken: Vec<_> = taken.map(|row| [&row["rule"], &row["feeds"]]).collect();
    assert_eq!(taken, [["first", "longer"], ["first", "twin"]]);
}

#[test]
fn ablate_measures_named_rules_with_the_rest_left_on() {
    let sandbox = Sandbox::with(&[("f.ll", CHAINS)]);
    let rows =
        json(&sandbox, "rules ablate f.ll -t gfx950 -f table --measure truth-table,xor-self");
    let figures =
        |row: &Value| format!("{} {} {}", row["rule"], row["functions"], row["instructions_lost"]);
    let figures: Vec<_> = rows.as_array().unwrap().iter().map(figures).collect();
    assert_eq!(figures, ["\"truth-table\" 1 1", "\"xor-self\" 0 0"]);
    let ran = sandbox.run("satsel rules ablate f.ll -t gfx950 --measure xor-slef", 2);
    assert_has(&ran.err, "did you mean `xor-self`?");
}

#[test]
fn why_not_ranks_the_functions_of_a_folder() {
    let sandbox = Sandbox::with(&[("dumps/a.ll", CHAINS), ("dumps/b.ll", DUMP)]);
    let answer = json(&sandbox, "explain dumps -t gfx950 --why-not xor-self");
    let functions = answer["functions"].as_array().unwrap();
    let outcomes: Vec<_> = functions[..4].iter().map(|each| &each["outcome"]).collect();
    assert_eq!(outcomes, ["used", "used", "guard-fails", "no-match"]);
    let text = sandbox.run("satsel explain dumps -t gfx950 --why-not xor-self", 0).out;
    assert_has(&text, "nearest misses:\n  1. dumps/b.ll: `partly_defined`");
    assert_has(&text, "is used: the result rests on it. Without it, the function weighs 104 more.");
    assert_has(
        &sandbox.run("satsel explain dumps -t gfx950", 2).err,
        "only `--why-not` takes more",
    );
}

#[test]
fn variants_are_different_proved_and_cheapest_first() {
    let listed = "define void @listed(ptr %p, i32 %a, i32 %b) {\n %s = shl i32 %a, 2\n \
                  %r = add i32 %s, %b\n store i32 %r, ptr %p\n ret void\n}";
    let sandbox = Sandbox::with(&[("f.ll", &format!("{CHAINS}{listed}"))]);
    for function in ["three", "listed"] {
        let command = format!("explain f.ll -t gfx950 -f {function}");
        let result = json(&sandbox, &command)["regions"][0]["result"].clone();
        let answer = json(&sandbox, &format!("{command} --variants 4"));
        let variants = answer["regions"][0]["variants"].as_array().unwrap();
        assert_eq!((&variants[0]["sequence"], &variants[0]["is_result"]), (&result, &true.into()));
        assert!(variants.is_sorted_by_key(|each| each["cost"]["weight"].as_u64()));
        assert!(variants.iter().all(|each| each["verdict"] == "proved"));
        let texts = variants.iter().map(|each| each["sequence"].to_string());
        assert_eq!(texts.collect::<std::collections::BTreeSet<_>>().len(), 4, "{function}");
    }
}

#[test]
fn why_not_shows_only_what_differs_in_a_long_sequence() {
    let step = |n: usize| format!("%v{} = {} i32 %v{n}, %b\n", n + 1, ["udiv", "xor"][n % 2]);
    let steps: String = (0..10).map(step).collect();
    let dump = format!(
        "define i32 @f(i32 %x, i32 %b) {{\n %high = lshr i32 %x, 23\n %v0 = and i32 %high, 255\n \
         {steps} ret i32 %v10\n}}"
    );
    let ran =
        Sandbox::with(&[("f.ll", &dump)]).run("satsel explain f.ll -t aarch64 --why-not lsr", 0);
    assert_has(&ran.out, "#23, #8\n  ... and 10 that both have");
    assert!(!ran.out.contains("udiv"), "{}", ran.out);
}

/// With only the credited rules left on, the result is as cheap as with all of them.
#[test]
fn the_credited_rules_suffice() {
    let sandbox = Sandbox::with(&[("f.ll", CHAINS)]);
    for function in ["enabled", "folded", "table", "idle_input", "scaled"] {
        let command = format!("explain f.ll -t gfx950 -f {function}");
        let all = json(&sandbox, &command)["regions"][0].take();
        let steps = all["steps"].as_array().unwrap().iter();
        let rules = steps.filter(|step| step["kind"] == "rule" || step["kind"] == "searcher");
        let rules: Vec<_> = rules.map(|step| step["rule"].as_str().unwrap()).collect();
        let few = json(&sandbox, &format!("{command} --only {}", rules.join(",")));
        assert_eq!(few["regions"][0]["result"], all["result"], "{function}");
    }
}

#[test]
fn the_register_of_a_narrow_argument_has_its_own_name() {
    let dump = "define i32 @f(i1 %a, i32 %b, i32 %c) {\n %r = select i1 %a, i32 %b, i32 %c\n ret i32 %r\n}";
    let text = Sandbox::with(&[("f.ll", dump)]).run("satsel explain f.ll -t aarch64", 0).out;
    assert_has(&text, "%r = (select %a %b %c)\n");
    assert_has(&text, "%a.reg");
}
