//! The JSON of `satsel egraph`, as other tools read it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use egraph_serialize::{ClassId, EGraph, NodeId};
use serde_json::Value;

use crate::{Sandbox, assert_has, finish, function};

/// Carries, shared values, a listing with boundaries, and a region that has no instructions.
const DUMP: &str = r"
define i128 @carries(i128 %a, i128 %b) {
  %sum = add i128 %a, %b
  ret i128 %sum
}
define i32 @overflow(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  %wrapped = icmp ult i32 %sum, %a
  %r = select i1 %wrapped, i32 %b, i32 %sum
  ret i32 %r
}
define i32 @shared(i32 %a, i32 %b) {
  %scaled = mul i32 %a, 8
  %x = add i32 %scaled, %b
  %y = xor i32 %scaled, 74565
  %r = sub i32 %x, %y
  ret i32 %r
}
define void @memory(ptr %p, ptr %q, i64 %b) {
  %first = load i64, ptr %p
  %sum = add i64 %first, %b
  store i64 %sum, ptr %p
  %second = load i64, ptr %q
  %difference = sub i64 %second, %sum
  store i64 %difference, ptr %q
  ret void
}
define void @partly(ptr %p, i32 %a, i128 %wide, i128 %by) {
  %next = add i32 %a, 1
  store i32 %next, ptr %p
  br label %hard
hard:
  %quotient = udiv i128 %wide, %by
  store i128 %quotient, ptr %p
  ret void
}
";

/// Each function's graph, with the `egraph` of its report.
fn graphs(target: &str) -> Vec<(String, EGraph, Value)> {
    let sandbox = Sandbox::with(&[("f.ll", DUMP)]);
    sandbox.run(&format!("satsel opt f.ll -t {target} --verify off --report r.json"), 0);
    sandbox.run(&format!("satsel egraph f.ll -t {target} -o out/"), 0);
    let read = |function: &Value| {
        let name = function["name"].as_str().unwrap();
        let graph = EGraph::from_json_file(sandbox.path(&format!("out/f/{name}.json"))).unwrap();
        (format!("{name} on {target}"), graph, function["egraph"].clone())
    };
    sandbox.json("r.json")["functions"].as_array().unwrap().iter().map(read).collect()
}

/// The classes that the roots reach through the nodes that `follows` allows.
fn reached(graph: &EGraph, follows: impl Fn(&ClassId, &str) -> bool) -> BTreeSet<&ClassId> {
    let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(&graph.root_eclasses));
    while let Some(class) = pending.pop() {
        if seen.insert(class) {
            let nodes = graph[class].nodes.iter().filter(|node| follows(class, node.as_ref()));
            let children = nodes.flat_map(|node| &graph[node].children);
            pending.extend(children.map(|child| graph.nid_to_cid(child)));
        }
    }
    seen
}

#[test]
fn the_chosen_nodes_cost_what_the_report_says() {
    for target in ["gfx950", "aarch64"] {
        let mut has_shared_instruction = false;
        for (name, graph, report) in graphs(target) {
            let chosen = |class: &ClassId| graph.class_data[class].extra["chosen"].as_str();
            let classes = reached(&graph, |class, node| chosen(class) == node);
            let nodes = classes.iter().map(|class| &graph[&NodeId::from(chosen(class))]);
            let nodes: Vec<_> = nodes.collect();
            let cost: f64 = nodes.iter().map(|node| *node.cost).sum();
            assert_eq!(Some(cost), report["extracted"].as_f64(), "{name}");
            has_shared_instruction |= nodes.iter().any(|node| node.op.starts_with("result "));
        }
        assert!(has_shared_instruction, "{target}");
    }
}

/// The least cost of an acyclic choice of nodes, by z3.
fn least_cost(graph: &EGraph) -> u64 {
    let (classes, mut script) = (reached(graph, |_, _| true), String::new());
    for class in &classes {
        writeln!(script, "(declare-const {class} Bool) (declare-const {class}.depth Int)").unwrap();
    }
    for class in &classes {
        let nodes = &graph[*class].nodes;
        for node in nodes {
            writeln!(script, "(declare-const {node} Bool)").unwrap();
            writeln!(script, "(assert-soft (not {node}) :weight {})", graph[node].cost).unwrap();
            for child in graph[node].children.iter().map(|child| graph.nid_to_cid(child)) {
                let is_below = format!("(< {child}.depth {class}.depth)");
                writeln!(script, "(assert (=> {node} (and {child} {is_below})))").unwrap();
            }
        }
        let nodes: Vec<&str> = nodes.iter().map(AsRef::as_ref).collect();
        writeln!(script, "(assert (=> {class} (or {})))", nodes.join(" ")).unwrap();
    }
    graph.root_eclasses.iter().for_each(|root| writeln!(script, "(assert {root})").unwrap());
    script += "(check-sat) (get-objectives)";
    let answer = finish(&mut Sandbox::with(&[]).command("z3 -in -T:120"), &script, 0).out;
    assert!(answer.starts_with("sat"), "{answer}");
    answer.split(['(', ')', ' ']).find_map(|word| word.parse().ok()).expect(&answer)
}

#[test]
#[ignore = "needs z3"]
fn an_exact_extractor_finds_the_same_least_cost() {
    let mut optimal = 0;
    for (name, graph, report) in ["gfx950", "aarch64"].into_iter().flat_map(graphs) {
        let [least, most] = ["lower_bound", "extracted"].map(|key| report[key].as_u64().unwrap());
        let exact = least_cost(&graph);
        assert!((least..=most).contains(&exact), "{name}: {exact} is not in {least}..={most}");
        optimal += usize::from(least == most);
    }
    assert!(optimal >= 8, "most bounds leave no room");
}

#[test]
fn nodes_have_their_rules_and_the_names_of_the_ir() {
    let sandbox = Sandbox::with(&[("f.ll", DUMP)]);
    let export = |flags: &str| {
        sandbox.run(&format!("satsel egraph f.ll -t aarch64 -f shared -o g.json {flags}"), 0);
        sandbox.json("g.json")
    };
    let nodes = |graph: &Value, op: &str| -> Vec<Value> {
        graph["nodes"].as_object().unwrap().values().filter(|n| n["op"] == op).cloned().collect()
    };
    let graph = export("");
    let root = graph["root_eclasses"][0].as_str().unwrap();
    assert_eq!(graph["class_data"][root]["name"], "%r");
    assert!(nodes(&graph, "input 1").iter().map(|node| &node["name"]).all(|name| name == "%b"));
    assert!(nodes(&graph, "input 1").len() > 1);
    assert!(nodes(&graph, "mul").iter().any(|node| node["round"] == 0 && node["rule"].is_null()));

    // The first shift appears in the very round that it names.
    let shifts = nodes(&graph, "shl");
    assert!(shifts.iter().all(|node| node["rule"].is_string()), "{shifts:?}");
    let round = shifts.iter().map(|node| node["round"].as_u64().unwrap()).min().unwrap();
    assert!(nodes(&export(&format!("--iteration {}", round - 1)), "shl").is_empty());
    assert!(!nodes(&export(&format!("--iteration {round}")), "shl").is_empty());
}

/// Rules also add nodes without uniting anything, and the analyses add constants.
#[test]
fn only_the_input_has_no_rule() {
    let dump = "define i32 @f(i32 noundef %a, i32 noundef %b, i32 %c) {
        %sum = add i32 %a, %b
        %back = sub i32 %sum, %b
        %none = xor i32 %back, %a
        %masked = and i32 %none, %c
        %five = or i32 %masked, 5
        %more = mul i32 %five, 3
        %low = and i32 %c, 240
        %high = and i32 %a, 3840
        %both = or i32 %low, %high
        %field = lshr i32 %both, 8
        %r = sub i32 %field, %more
        ret i32 %r
    }";
    let sandbox = Sandbox::with(&[("f.ll", dump)]);
    let rules = |flags: &str| -> Vec<Value> {
        sandbox.run(&format!("satsel egraph f.ll -t aarch64 -o g.json {flags}"), 0);
        let graph = sandbox.json("g.json");
        let nodes = graph["nodes"].as_object().unwrap().values();
        nodes.filter(|node| node["round"].is_u64()).map(|node| node["rule"].clone()).collect()
    };
    let (at_first, at_last) = (rules("--iteration 0"), rules(""));
    assert!(at_last.iter().filter(|rule| rule.is_null()).count() <= at_first.len());
    assert!(at_last.contains(&"constant-folding".into()));
}

#[test]
fn a_region_without_code_is_marked_and_has_no_roots() {
    let sandbox = Sandbox::with(&[("f.ll", DUMP)]);
    sandbox.run("satsel egraph f.ll -t aarch64 -f partly -o g.json", 0);
    let graph = sandbox.json("g.json");
    let [solved, unsolved] = &graph["regions"].as_array().unwrap()[..] else { panic!("two") };
    assert!(solved["unsolved"].is_null());
    assert_eq!(solved["roots"], graph["root_eclasses"]);
    assert_has(unsolved["unsolved"].as_str().unwrap(), "udiv");
    let output = &graph["class_data"][unsolved["outputs"][0]["value"].as_str().unwrap()];
    assert_eq!(output["unsolved"], unsolved["unsolved"]);
    assert_has(output["name"].as_str().unwrap(), "%quotient");
}

#[test]
fn every_function_of_a_folder_gets_a_file_of_its_own() {
    let long = "x".repeat(300);
    let names = ["f", "F", "../up", ".._up", "a/b", "a_b", &long, &format!("{long}y")];
    let module: String = names.iter().map(|name| function(&format!("\"{name}\""), "add")).collect();
    let pasted = format!("; ModuleID = 'a'\n{0}; ModuleID = 'b'\n{0}", function("twin", "xor"));
    let sandbox = Sandbox::with(&[
        ("in/names.ll", &module),
        ("in/deep/pasted.ll", &pasted),
        ("in/bad.ll", &(function("broken", "add i7") + &function("whole", "or"))),
        ("in/blocked.ll", &function("f", "and")),
        ("out/blocked", "a file where a folder is needed"),
    ]);
    let errors = sandbox.run("satsel egraph in -t aarch64 -o out/", 1).err;
    assert_has(&errors, "bad.ll:2");
    assert_has(&errors, "cannot write out/blocked/f.json");
    assert_has(&errors, "11 files written");

    let files = walkdir::WalkDir::new(sandbox.path("")).into_iter().map(Result::unwrap);
    let files = files.filter(|file| file.path().extension().is_some_and(|own| own == "json"));
    let found: BTreeMap<String, Value> = files
        .map(|file| {
            let path = file.path().strip_prefix(sandbox.path("out")).unwrap().to_str().unwrap();
            (path.to_lowercase(), sandbox.json(&format!("out/{path}"))["function"].clone())
        })
        .collect();
    assert_eq!(found.len(), 11);
    assert_eq!([&found["names/f.json"], &found["names/f~2.json"]], ["f", "F"]);
    assert_eq!(found["deep/pasted/twin~2.json"], "twin");
    assert_eq!(found["bad/whole.json"], "whole");
    for name in names {
        let (path, _) = found.iter().find(|(_, function)| *function == name).unwrap();
        assert!(path.starts_with("names/") && path.matches('/').count() == 1, "{path}");
    }
    assert_has(&sandbox.run("satsel egraph in -t aarch64", 2).err, "give `-o DIRECTORY/`");
}
