//! Bitset formation, BITOP3 fusion, and the switches and costs that steer selection.

use crate::{Sandbox, assert_has};

/// The proved instructions for `body`, whose arguments `%a`, `%b` and `%c` and result `%r` have the
/// type `ty`. On a GPU, `is_scalar` puts them in scalar registers.
fn code(ty: &str, is_scalar: bool, body: &str, flags: &str) -> Vec<String> {
    let (convention, place) = if is_scalar { ("amdgpu_ps", "inreg") } else { ("", "") };
    let arguments = ["a", "b", "c"].map(|name| format!("{ty} {place} %{name}")).join(", ");
    let body = body.replace('T', ty).replace("; ", "\n");
    let text = format!("define {convention} {ty} @f({arguments}) {{\n{body}\nret {ty} %r\n}}\n");
    let sandbox = Sandbox::with(&[
        ("f.ll", &text),
        ("slow.costs", "(cost v_bitop3_b32 :issue 10)"),
        ("my.rules", "(rule mine (bitop3 0x6a ?a ?b ?c) => (xor (and ?a ?b) ?c) :widths (32))"),
    ]);
    let assembly = sandbox.run(&format!("satsel opt f.ll --verify require {flags}"), 0).out;
    let is_frame =
        |line: &&str| ["s_waitcnt", "s_setpc", "ret"].iter().any(|it| line.starts_with(it));
    let lines = assembly.lines().filter_map(|line| line.strip_prefix('\t'));
    lines
        .filter(|line| line.starts_with(char::is_alphabetic) && !is_frame(line))
        .map(String::from)
        .collect()
}

const SET: &str = "%bit = shl T 1, %b; %r = or T %a, %bit";
const CLEAR: &str = "%bit = shl T 1, %b; %rest = xor T %bit, -1; %r = and T %a, %rest";
const AND_XOR: &str = "%ab = and T %a, %b; %r = xor T %ab, %c";

#[test]
fn a_bit_is_set_or_cleared_at_each_width() {
    for (ty, body, expected) in [
        ("i16", SET, "s_bitset1_b32 s0, s1"),
        ("i16", CLEAR, "s_bitset0_b32 s0, s1"),
        ("i64", CLEAR, "s_bitset0_b64 s[0:1], s2"),
        ("i16", "%r = and T %a, -4097", "s_bitset0_b32 s0, 12"),
        ("i32", "%r = or T %a, 128", "s_bitset1_b32 s0, 7"),
        ("i32", "%r = or T %a, 64", "s_or_b32 s0, s0, 64"),
        ("i64", "%r = or T %a, 1125899906842624", "s_bitset1_b32 s1, 18"),
    ] {
        assert_eq!(code(ty, true, body, "-t gfx950"), [expected], "{ty}: {body}");
    }
}

#[test]
fn a_constant_bit_is_not_worth_a_copy() {
    let code = code("i32", true, "%set = or T %a, 4096; %r = mul T %set, %a", "-t gfx950");
    assert_eq!(code, ["s_or_b32 s1, s0, 0x1000", "s_mul_i32 s0, s1, s0"]);
}

#[test]
fn a_listing_overwrites_an_input_only_for_size() {
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %x, i32 %y) {
        %set = or i32 %x, 4096
        %same = icmp eq i32 %set, %y
        br i1 %same, label %store, label %end
      store:
        store i32 %x, ptr addrspace(1) %p
        br label %end
      end:
        ret void
      }";
    let sandbox = Sandbox::with(&[("k.ll", text)]);
    assert_has(&sandbox.run("satsel opt k.ll -t gfx950", 0).out, ", %x, 0x1000");
    assert_has(&sandbox.run("satsel opt k.ll -t gfx950 --objective bytes", 0).out, "s_bitset1_b32");
}

#[test]
fn an_idle_input_drops_out_on_each_target() {
    let body = "%ab = and T %a, %b; %x = xor T %ab, %c; %r = or T %x, %b";
    assert_eq!(code("i32", false, body, "-t gfx950"), ["v_or_b32_e32 v0, v1, v2"]);
    assert_eq!(code("<4 x i32>", false, body, "-t aarch64"), ["orr v0.16b, v1.16b, v2.16b"]);
    assert_eq!(code("i32", false, body, "-t aarch64 --disable bitop3").len(), 3);
}

#[test]
fn equal_tables_unite_their_classes_and_the_rules_go_on() {
    let majorities = "%x = or T %a, %b; %y = and T %x, %c; %z = and T %a, %b; %m = or T %y, %z; \
        %p = xor T %a, %c; %q = xor T %b, %c; %s = and T %p, %q; %n = xor T %s, %c; %r = sub T %m, %n";
    assert_eq!(code("i32", false, majorities, "-t aarch64"), ["mov w0, #0"]);
}

#[test]
fn a_rule_on_a_table_matches_its_operands_in_any_order() {
    let body = "%bc = and T %b, %c; %either = or T %bc, %a; %both = and T %bc, %a; \
        %not = xor T %both, -1; %r = and T %either, %not";
    let flags = "-t aarch64 --rules my.rules --only truth-table";
    assert_eq!(code("i32", false, body, flags).len(), 4);
    assert_eq!(code("i32", false, body, &format!("{flags},mine")).len(), 2);
}

#[test]
fn a_group_a_mnemonic_or_a_cost_turns_an_instruction_away() {
    for (is_scalar, body, flags) in [
        (true, SET, "--disable bitset"),
        (true, SET, "--disable s_bitset1_b32"),
        (true, SET, "--disable s_bitset1_b32 -O3"),
        (false, AND_XOR, "--disable bitop3"),
        (false, AND_XOR, "--disable searchers"),
        (false, AND_XOR, "--disable v_bitop3_b32"),
        (false, AND_XOR, "--costs slow.costs"),
    ] {
        assert_eq!(code("i32", is_scalar, body, "-t gfx950").len(), 1);
        assert_eq!(code("i32", is_scalar, body, &format!("-t gfx950 {flags}")).len(), 2, "{flags}");
    }
}

#[test]
fn the_groups_are_listed_and_proved() {
    let sandbox =
        Sandbox::with(&[("bad.rules", "(rule bad (bitop3 0xfe ?a ?b ?c) => (or ?a ?b))")]);
    let listed = sandbox.run("satsel rules show truth-table", 0).out;
    assert_has(&listed, "rules/common/bitop3.rules:");
    let checked = sandbox.run("satsel rules check -t gfx950 --only bitset,bitop3 --strict", 0).out;
    assert_has(&checked, "17 rules: 17 proved");
    assert_has(&sandbox.run("satsel rules check bad.rules -t aarch64", 1).out, "`bad` is refuted");
}
