//! `satsel diff`.

use serde_json::json;

use super::*;

/// A report of `opt`, from each function's file, name, status, verdict and instructions.
fn report(functions: &[(&str, &str, &str, &str, u64)]) -> String {
    let function = |&(file, name, status, verdict, count): &(_, _, _, _, u64)| {
        let cost = json!({"instructions": count, "weight": 100 * count});
        json!({"file": file, "name": name, "status": status, "verdict": verdict, "cost": cost})
    };
    json!({"version": 1, "functions": Vec::from_iter(functions.iter().map(function))}).to_string()
}

fn diff(old: &str, new: &str, flags: &str, status: i32) -> Ran {
    let sandbox = Sandbox::with(&[("old.json", old), ("new.json", new)]);
    sandbox.run(&format!("satsel diff old.json new.json {flags}"), status)
}

#[test]
fn every_kind_of_change_is_named_and_totals_count_what_both_solved() {
    let old = report(&[
        ("a.ll", "same", "compiled", "proved", 2),
        ("a.ll", "shorter", "compiled", "proved", 5),
        ("a.ll", "longer", "listed", "proved", 3),
        ("a.ll", "doubted", "compiled", "proved", 1),
        ("a.ll", "broken", "compiled", "proved", 90),
        ("a.ll", "gone", "compiled", "proved", 70),
    ]);
    let new = report(&[
        ("moved/a.ll", "same", "compiled", "proved", 2),
        ("moved/a.ll", "shorter", "compiled", "proved", 3),
        ("moved/a.ll", "longer", "listed", "proved", 4),
        ("moved/a.ll", "doubted", "compiled", "tested", 1),
        ("moved/a.ll", "broken", "failed", "unchecked", 0),
        ("moved/a.ll", "fresh", "compiled", "proved", 50),
    ]);
    let answer: Value = serde_json::from_str(&diff(&old, &new, "--format json", 1).out).unwrap();
    let rows = answer["functions"].as_array().unwrap().iter();
    let rows: Vec<_> = rows.map(|row| json!([row["name"], row["changes"][0]])).collect();
    let expected = json!([
        ["gone", "missing"],
        ["broken", "lost-code"],
        ["doubted", "lost-proof"],
        ["longer", "worse"],
        ["shorter", "better"],
        ["fresh", "new"]
    ]);
    assert_eq!(json!(rows), expected);
    assert_has(
        &diff(&old, &new, "", 1).out,
        "4 functions solved in both: instructions 11 -> 10 (-1)",
    );
    assert_has(&diff(&old, &old, "", 0).out, "no change");
}

#[test]
fn a_rule_that_was_switched_off_is_named() {
    let text = "define i32 @f(i32 %a) {\n%r = mul i32 %a, 8\nret i32 %r\n}";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    sandbox.run("satsel opt f.ll -t aarch64 --report all.json", 0);
    sandbox.run("satsel opt f.ll -t aarch64 --report few.json --only xor-self", 0);
    sandbox.run("satsel opt f.ll -t gfx950 --report gpu.json", 0);
    assert_has(&sandbox.run("satsel diff all.json few.json", 1).out, "-mul-power-of-two");
    assert_has(&sandbox.run("satsel diff few.json all.json", 0).out, "+mul-power-of-two");
    assert_has(&sandbox.run("satsel diff all.json few.json", 1).out, "-lsl");
    assert_has(&sandbox.run("satsel diff all.json gpu.json", 2).err, "one is for aarch64");
}

#[test]
fn another_objective_alone_is_no_loss() {
    let sandbox = Sandbox::with(&[("f.ll", &function("f", "add"))]);
    sandbox.run("satsel opt f.ll -t gfx950 --report speed.json", 0);
    sandbox.run("satsel opt f.ll -t gfx950 --report count.json --objective count", 0);
    assert_has(&sandbox.run("satsel diff speed.json count.json", 0).out, "costs are not compared");
}

#[test]
fn reports_of_compile_are_compared_by_what_runs() {
    let built = |instructions: u64, weighted: u64| {
        let after = json!({"instructions": instructions, "weighted": weighted});
        let function = json!({"file": "k.ll", "name": "a|`b", "after": after, "rules": []});
        json!({"version": 1, "command": "compile", "functions": [function]}).to_string()
    };
    let (old, new) = (built(10, 80), built(11, 74));
    let row = "| `better` | `10 -> 11 (+1)` | `80 -> 74 (-6)` | `compiled` | `` a\\|`b `` |";
    assert_has(&diff(&old, &new, "--format markdown", 0).out, row);
    diff(&old, &new, "--by instructions", 1);
    assert_has(
        &diff(&old, &report(&[]), "", 2).err,
        "a report of `compile` and the other of `opt`",
    );
    assert_has(&diff(&old, "[1", "", 2).err, "new.json is not a report");
}
