//! Sets of dumps: mirrored, joined, sharded, resumed and merged.

use super::*;

const OPT: &str = "satsel opt in --target gfx950";

/// Eight dumps that all define `f`, one with an unfamiliar extension, beside a file of prose.
fn sandbox() -> Sandbox {
    let sandbox =
        Sandbox::with(&[("in/README", "Some dumps."), ("in/log.txt", &function("f", "or"))]);
    for (n, operator) in ["add", "sub", "and", "or", "xor", "mul", "shl"].iter().enumerate() {
        sandbox.write(
            &format!("in/{}/{n}.ll", n % 2),
            function("f", operator) + &function("g", "add"),
        );
    }
    sandbox
}

#[test]
fn a_directory_is_mirrored() {
    let sandbox = sandbox();
    sandbox.write("in/log.ll", function("f", "sub"));
    sandbox.run(&format!("{OPT} -o out"), 0);
    assert_has(&sandbox.read("out/1/5.s"), "v_mul_lo_u32");
    assert_has(&sandbox.read("out/log.txt.s"), "v_or_b32");
    assert_has(&sandbox.read("out/log.ll.s"), "v_sub_u32");
    let outputs = fs::read_dir(sandbox.path("out")).unwrap().flatten();
    assert_eq!(outputs.filter(|entry| entry.file_name() != ".satsel").count(), 4);
}

#[test]
fn joined_output_is_the_same_on_any_number_of_threads_and_defines_each_symbol_once() {
    let sandbox = sandbox();
    let joined = sandbox.run(&format!("{OPT} -j 1"), 0).out;
    sandbox.run(&format!("{OPT} -j 4 -o all.s --report r.json"), 0);
    assert_eq!(joined, sandbox.read("all.s"));
    let labels: Vec<_> = joined.lines().filter(|line| line.ends_with(':')).collect();
    assert!(labels.len() >= 15 && (1..labels.len()).all(|i| !labels[..i].contains(&labels[i])));
    assert_eq!(sandbox.column("r.json", "name")[..4], ["f", "g", "f", "g"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn joined_output_assembles() {
    let sandbox = sandbox();
    sandbox.run(&format!("{OPT} -o all.s"), 0);
    sandbox
        .run("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx950 -filetype=obj all.s -o all.o", 0);
}

#[test]
fn merged_shards_are_a_single_run() {
    let sandbox = sandbox();
    sandbox.run(&format!("{OPT} -o whole --report whole.json"), 0);
    let sizes = [1, 2, 3].map(|i| {
        sandbox.run(&format!("{OPT} -o parts --shard {i}/3 --report {i}.json"), 0);
        sandbox.column(&format!("{i}.json"), "name").len()
    });
    assert!(sizes.iter().sum::<usize>() == 15 && !sizes.contains(&15), "{sizes:?}");
    sandbox.run("satsel report 3.json 1.json 2.json 1.json -o all.json", 0);
    assert_eq!(sandbox.read("all.json"), sandbox.read("whole.json"));
    assert_has(&sandbox.run("satsel report in/README", 2).err, "not a report");
    assert_has(&sandbox.run(&format!("{OPT} --shard 4/3"), 2).err, "I/N");
}

#[test]
#[ignore = "needs GNU parallel"]
fn the_recipe_for_gnu_parallel_gives_a_single_run() {
    let sandbox = sandbox();
    sandbox.run(&format!("{OPT} -o whole --report whole.json"), 0);
    let each = format!("{OPT} -o out -j 1 --resume --shard {{}}/4 --report part-{{}}.json");
    sandbox.run(&format!("parallel {each} ::: 1 2 3 4"), 0);
    sandbox.run("satsel report part-1.json part-2.json part-3.json part-4.json -o all.json", 0);
    assert_eq!(sandbox.read("all.json"), sandbox.read("whole.json"));
    sandbox.run("diff -r whole out", 0);
}

#[test]
fn resuming_does_only_what_is_missing_or_changed_and_reports_everything() {
    let sandbox = sandbox();
    sandbox.run(&format!("{OPT} -o out --report first.json"), 0);
    fs::remove_file(sandbox.path("out/0/0.s")).unwrap();
    sandbox.write("in/0/2.ll", sandbox.read("in/0/2.ll") + "; edited");
    let ran = sandbox.run(&format!("{OPT} -o out --report second.json --resume"), 0);
    assert_has(&ran.err, "6 files done before");
    assert_has(&sandbox.read("out/0/0.s"), "v_add_u32");
    assert_eq!(sandbox.read("first.json"), sandbox.read("second.json"));
    sandbox.run("satsel opt in --target aarch64 -o out --resume", 0);
    assert!(!sandbox.read("out/0/0.s").contains("v_add_u32"));
}
