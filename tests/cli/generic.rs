//! `opt --emit mir` on generic MIR.

use super::*;

fn document(keys: &str, lines: &[&str]) -> String {
    let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    format!("# Kept.\n---\nname: f\n{keys}body: |\n  bb.0:\n{body}...\n")
}

/// The new text, and the report.
fn rewritten(text: &str) -> (String, String) {
    let sandbox = Sandbox::with(&[("f.mir", text)]);
    let ran = sandbox.run("satsel opt f.mir --target gfx950 --emit mir --report r.json", 0);
    (ran.out, sandbox.read("r.json"))
}

const LEGALIZED: &str = "legalized: true\n";

const MASKED_BYTE: [&str; 8] = [
    "%0:_(p1) = COPY $vgpr0_vgpr1",
    "%1:_(s32) = G_ZEXTLOAD %0(p1) :: (load (s8), addrspace 1)",
    "%2:_(s32) = G_CONSTANT i32 255",
    "DBG_VALUE %2(s32), $noreg",
    "%3:_(s32) = G_AND %1, %2, debug-location !7 ; why",
    "DBG_VALUE %3(s32), $noreg",
    "$vgpr0 = COPY %3(s32)",
    "SI_RETURN implicit $vgpr0",
];

/// `(a | b) - (a & b)`, which is `a ^ b`.
const DIFFERENCE: [&str; 6] = [
    "%0:_(s32) = COPY $vgpr0",
    "%1:_(s32) = COPY $vgpr1",
    "%2:_(s32) = G_OR %0, %1",
    "%3:_(s32) = G_AND %0, %1",
    "%4:_(s32) = nuw G_SUB %2, %3",
    "$vgpr0 = COPY %4(s32)",
];

#[test]
fn a_mask_goes_with_its_constant_and_all_else_stays() {
    for line_end in ["\n", "\r\n"] {
        let text = document(LEGALIZED, &MASKED_BYTE).replace('\n', line_end);
        let expected = text
            .replace(&format!("    %2:_(s32) = G_CONSTANT i32 255{line_end}"), "")
            .replace("DBG_VALUE %2(s32)", "DBG_VALUE $noreg")
            .replace("G_AND %1, %2", "COPY %1");
        assert_eq!(rewritten(&text).0, expected);
    }
}

#[test]
fn the_high_bits_of_an_extension_or_a_load_that_leaves_them_open_are_masked() {
    let extension = ["%9:_(s8) = G_LOAD %0(p1) :: (load (s8))", "%1:_(s32) = G_ANYEXT %9(s8)"];
    for source in [&extension[..], &["%1:_(s32) = G_LOAD %0(p1) :: (load (s8))"]] {
        let text = document("", &[&MASKED_BYTE[..1], source, &MASKED_BYTE[2..]].concat());
        assert_eq!(rewritten(&text).0, text);
    }
}

#[test]
fn a_legalized_function_gets_only_forms_that_it_has() {
    let free = rewritten(&document("", &DIFFERENCE)).0;
    assert!(free.contains("%4:_(s32) = G_XOR") && !free.contains("G_OR"), "{free}");

    let legalized = document(LEGALIZED, &DIFFERENCE);
    let (text, report) = rewritten(&legalized);
    assert_eq!(text, legalized);
    assert_has(&report, "`G_XOR s32, s32, s32` may not be legal");

    let with_xor = [&DIFFERENCE[..], &["%5:_(s32) = G_XOR %0, %4", "$vgpr1 = COPY %5"]].concat();
    assert_has(&rewritten(&document(LEGALIZED, &with_xor)).0, "%4:_(s32) = G_XOR");
}

#[test]
fn an_idle_mask_goes_though_the_cheapest_form_around_it_may_be_illegal() {
    let lines = [
        "%8:_(s32) = G_ZEXTLOAD %0(p1) :: (volatile load (s8), addrspace 1)",
        "%9:_(s32) = G_ZEXTLOAD %0(p1) :: (volatile load (s8), addrspace 1)",
        "%1:_(s32) = G_SMIN %8, %9",
    ];
    let text = document(LEGALIZED, &[&MASKED_BYTE[..1], &lines, &MASKED_BYTE[2..]].concat());
    let text = rewritten(&text).0;
    assert!(text.contains("G_SMIN") && !text.contains("G_AND"), "{text}");
}

/// `ccmp` makes this cheaper, but GlobalISel would not find that in the logic that it stands for.
#[test]
fn a_form_with_more_operations_is_not_written() {
    let lines = [
        "%0:_(s32) = COPY $w0",
        "%1:_(s32) = COPY $w1",
        "%2:_(s32) = COPY $w2",
        "%3:_(s1) = G_ICMP intpred(ugt), %2(s32), %1",
        "%4:_(s32) = G_UMAX %0, %1",
        "%5:_(s32) = G_SELECT %3(s1), %0, %4",
        "$w0 = COPY %5(s32)",
    ];
    let text = document("", &lines);
    let sandbox = Sandbox::with(&[("f.mir", &text)]);
    assert_eq!(sandbox.run("satsel opt f.mir --target aarch64 --emit mir", 0).out, text);
}

#[test]
fn banks_are_kept_and_classes_are_left_alone() {
    let plain = document("regBankSelected: true\n", &MASKED_BYTE);
    assert_has(&rewritten(&plain.replace(":_", ":vgpr")).0, "%3:vgpr(s32) = COPY %1,");
    let constrained = plain.replace("%3:_", "%3:vgpr_32").replace(":_", ":vgpr");
    assert_eq!(rewritten(&constrained).0, constrained);
}

#[test]
fn no_work_crosses_a_write_of_exec() {
    let text =
        document("", &[&DIFFERENCE[..4], &["$exec = S_MOV_B64 15"], &DIFFERENCE[4..]].concat());
    assert_eq!(rewritten(&text).0, text);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llc_verifies_and_finishes_what_is_written_after_each_pass() {
    let module = "define i32 @f(i32 %a, i32 %b, i32 %c, i32 %d) {
        %or = or i32 %a, %b
        %and = and i32 %a, %b
        %difference = sub i32 %or, %and
        %product = mul i32 %difference, %c
        %r = xor i32 %product, %d
        ret i32 %r\n}\n";
    let sandbox = Sandbox::with(&[("f.ll", module)]);
    let targets =
        [("gfx950", "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx950"), ("aarch64", "-mtriple=aarch64")];
    for (target, flags) in targets {
        for pass in ["irtranslator", "legalizer", "regbankselect"] {
            let llc = format!("llc-22 {flags} -global-isel -verify-machineinstrs");
            sandbox.run(&format!("{llc} -stop-after={pass} f.ll -o f.mir"), 0);
            sandbox.run(&format!("satsel opt f.mir -t {target} --emit mir -o new.mir"), 0);
            assert!(!sandbox.read("new.mir").contains("G_SUB"), "{target} after {pass}");
            sandbox.run(&format!("{llc} -start-after={pass} new.mir -o new.s"), 0);
        }
    }
}
