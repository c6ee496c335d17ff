//! Pairs of functions, of which the second is the first with some text replaced.

use super::Versions;
use crate::optimize::{Optimizer, Options};
use crate::read;

/// Expects the verdict and reason for each edit to start so. `|` ends a line, and an edit is
/// `old => new`, or several of those with `&&` between them.
#[track_caller]
fn expect(first: &str, edits: &[(&str, &str)]) {
    let optimizer = Optimizer::new("gfx950".parse().unwrap(), Options::default()).unwrap();
    let mut wrong = Vec::new();
    for (edit, start) in [("", "proved")].iter().chain(edits) {
        let mut second = first.to_owned();
        for (old, new) in edit.split(" && ").filter_map(|each| each.split_once(" => ")) {
            assert!(second.contains(old), "{old}");
            second = second.replace(old, new);
        }
        let texts = [first, &second].map(|text| text.replace('|', "\n"));
        let dumps = [0, 1].map(|side| read::functions("f.ll", &texts[side]));
        let found = Versions::new(&dumps[0], &dumps[1]).check(optimizer.machine(), 0).unwrap();
        let verdict = format!("{:?}", found.verdict).to_lowercase();
        let said = format!("{verdict}: {}", found.reason.unwrap_or_default());
        wrong.extend((!said.starts_with(start)).then(|| format!("{edit}\n    {said}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn counterexamples_are_small_and_show_poison() {
    expect(
        "define i1 @f(i1 %a, i1 %b) {| %r = select i1 %a, i1 %b, i1 false| ret i1 %r|}",
        &[
            (
                "select i1 %a, i1 %b, i1 false => and i1 %a, %b",
                "differs: with %a = 0x0, %b = poison, expected 0x0 and got poison",
            ),
            (
                "%r = select i1 %a, i1 %b, i1 false => %f = freeze i1 %b| %r = and i1 %a, %f",
                "proved",
            ),
        ],
    );
    expect(
        "define i32 @f(i32 %x, i32 %y) {| %r = urem i32 %x, 1000| %s = add i32 %r, %y| ret i32 %s|}",
        &[
            (
                "urem i32 %x, 1000 => or i32 %x, 0",
                "differs: with %x = 0x3e8, %y = 0x0, expected 0x0 and got 0x3e8",
            ),
            ("add i32 => add nuw i32", "differs: "),
        ],
    );
}

#[test]
fn attributes_may_be_dropped_and_not_added() {
    expect(
        "define range(i8 0, 16) i8 @f(i8 %x, i8 noundef range(i8 0, 4) %y) #0 {| %r = and i8 %x, %y\
         | %c = call i8 @llvm.ctpop.i8(i8 %r)| ret i8 %c|}|attributes #0 = { nounwind }",
        &[
            (
                "i8 %x, i8 => i8 noundef %x, i8",
                "differs: with %x = poison, %y = 0x0, expected defined",
            ),
            ("i8 %x, i8 => i8 range(i8 0, 9) %x, i8", "differs: with %x = 0x9"),
            ("0, 4 => 0, 3", "differs"),
            ("0, 16 => 0, 2", "differs"),
            ("define => define noundef", "differs"),
            ("(i8 %r) => (i8 noundef %r)", "differs"),
            ("(i8 %r) => (i8 range(i8 0, 2) %r)", "unsupported"),
            ("0, 16 => 0, 3 && #0 => #7", "proved"),
            ("noundef range(i8 0, 4) %y => %y", "proved"),
            ("nounwind => noreturn", "unsupported"),
            ("i8 %x, i8 => i8 zeroext %x, i8", "unsupported"),
        ],
    );
}

#[test]
fn undef_breaks_a_new_noundef() {
    let edit = "define => define noundef";
    expect("define i8 @f() {| ret i8 undef|}", &[(edit, "differs")]);
    expect("define i8 @f() {| %r = and i8 undef, 1| ret i8 %r|}", &[(edit, "tested")]);
}

#[test]
fn boundaries_must_be_the_same() {
    expect(
        "define void @f(ptr %p, ptr %q) {| %a = load i32, ptr %p, align 4, !tbaa !1\
         | %b = mul i32 %a, 2| %z = and i32 %b, 1| store i32 %b, ptr %q| call void @g(i32 %z)| ret void|}\
         |declare void @g(i32)|!1 = !{!2}|!2 = !{!\"int\"}",
        &[
            (
                "mul i32 %a, 2 => shl i32 %a, 1 && (i32 %z) => (i32 0) && !1 => !5 && %a => %0x",
                "proved",
            ),
            (", !tbaa !1 => ", "proved"),
            ("(i32 %z) => (i32 1)", "differs: with %a = 0x0, expected 0x0 and got 0x1 in `call"),
            ("(i32 %z) => (i32 noundef %z)", "unsupported"),
            ("@g(i32) => @g(i32 noundef)", "unsupported"),
            ("align 4 => align 8", "unsupported"),
            ("\"int\" => \"float\"", "unsupported"),
            ("!tbaa !1 => !noundef !{}", "unsupported"),
            ("store i32 %b, ptr %q| => ", "unsupported"),
        ],
    );
}

#[test]
fn loads_that_may_be_related_refute_nothing() {
    let first = "define i32 @f(ptr %p, ptr %q) {| %a = load i32, ptr %p| %b = load i32, ptr %q\
                 | %r = sub i32 %a, %b| ret i32 %r|}";
    expect(first, &[("ret i32 %r => ret i32 0", "differs")]);
    let related = first.replace("i32, ptr %q", "i32, ptr %p");
    expect(&related, &[("ret i32 %r => ret i32 0", "unsupported: they differ if")]);
}

#[test]
fn work_may_move_unless_it_can_trap() {
    expect(
        "define i32 @f(i32 %x, i32 %y, i1 %c) {|top:| %m = xor i32 %x, -1| br i1 %c, label %a, label %b\
         |a:| %d = udiv i32 %x, %y| %e = and i32 %m, %d| br label %b\
         |b:| %r = phi i32 [ %e, %a ], [ 0, %top ]| ret i32 %r|}",
        &[
            (
                "| %m = xor i32 %x, -1 =>  && %e = => %m = sub i32 -1, %x| %e = && top => start",
                "proved",
            ),
            ("[ %e, %a ], [ 0, %top ] => [ 0, %top ], [ %e, %a ]", "proved"),
            ("| %d = udiv i32 %x, %y =>  && %m = => %d = udiv i32 %x, %y| %m =", "unsupported"),
            ("[ 0, => [ 1,", "unsupported"),
            ("[ 0, => [ %d,", "unsupported: `%r = phi"),
            ("label %a, label %b => label %b, label %a", "unsupported"),
        ],
    );
    expect(
        "define i32 @f(i32 %x, i32 %y) {| call void @g()| %d = udiv i32 %x, %y| ret i32 %d|}",
        &[("call void @g()| =>  && ret => call void @g()| ret", "unsupported")],
    );
}

#[test]
fn facts_and_assumptions_hold_only_where_they_are_known() {
    expect(
        "define i32 @f(i32 %x) {| %t = call i32 @llvm.amdgcn.workitem.id.x()| %m = and i32 %t, 1023\
         | %e = and i32 %x, 7| call void @g(i32 %m, i32 %e)| %c = icmp ult i32 %x, 8\
         | call void @llvm.assume(i1 %c)| ret i32 %e|}",
        &[
            ("@g(i32 %m => @g(i32 %t && ret i32 %e => ret i32 %x", "proved"),
            ("%t, 1023 => %t, 511", "unsupported"),
            ("i32 %e) => i32 %x)", "unsupported"),
            ("ult i32 %x, 8 => ult i32 %x, 7", "unsupported"),
        ],
    );
}

#[test]
fn pointers_keep_their_base_and_gain_no_promise() {
    let gep = "getelementptr i8, ptr %p, i64 %d";
    expect(
        "define ptr @f(ptr %p, ptr %q) {| %a = ptrtoint ptr %p to i64| %b = ptrtoint ptr %q to i64\
         | %d = sub i64 %b, %a| %r = getelementptr i8, ptr %p, i64 %d| ret ptr %r|}",
        &[
            ("ret ptr %r => ret ptr %q", "unsupported: a pointer"),
            (&format!("{gep} => inttoptr i64 %b to ptr"), "unsupported: a pointer"),
        ],
    );
    expect(
        "define ptr addrspace(1) @f(ptr addrspace(1) %p, i64 %i) {\
         | %r = getelementptr nusw i8, ptr addrspace(1) %p, i64 %i| ret ptr addrspace(1) %r|}",
        &[("nusw => inbounds", "unsupported: `%r = get"), ("nusw => ", "proved")],
    );
    expect(
        "define ptr @f(ptr %p) {| %r = getelementptr inbounds [4 x i32], ptr %p, i64 0, i64 2| ret ptr %r|}",
        &[("[4 x i32], ptr %p, i64 0, i64 2 => i8, ptr %p, i64 8", "proved")],
    );
}

#[test]
fn a_global_has_one_address() {
    expect(
        "define i8 @f(i64 %i) {| %a = getelementptr inbounds i8, ptr @g, i64 %i| store i8 0, ptr %a\
         | br label %n|n:| %b = getelementptr inbounds i8, ptr @g, i64 %i| %r = load i8, ptr %b| ret i8 %r|}",
        &[
            ("%b = getelementptr inbounds i8, ptr @g, i64 %i| =>  && ptr %b => ptr %a", "proved"),
            ("@g, i64 %i| %r => @h, i64 %i| %r", "unsupported"),
        ],
    );
}

#[test]
fn one_freeze_is_one_value() {
    expect(
        "define void @f(i32 %x) {| %a = freeze i32 %x| call void @g(i32 %a)| call void @h(i32 %a)| ret void|}",
        &[
            ("%a => %z", "proved"),
            ("call void @h(i32 %a) => %b = freeze i32 %x| call void @h(i32 %b)", "tested"),
        ],
    );
    expect(
        "define void @f(i32 %x) {| %a = freeze i32 %x| br label %l|l:| call void @g(i32 %a)| br label %l|}",
        &[("%a = freeze i32 %x| =>  && call => %a = freeze i32 %x| call", "tested")],
    );
}

#[test]
fn floats_gain_no_freedom() {
    expect(
        "define float @f(i32 %x, float %y) {| %i = mul i32 %x, 2| %a = sitofp i32 %i to float\
         | %m = fmul contract float %a, %y| %r = fadd contract afn float %m, %y| ret float %r|}",
        &[
            ("mul i32 %x, 2 => shl i32 %x, 1", "proved"),
            ("contract afn => contract", "proved"),
            ("contract afn => contract afn nsz", "tested"),
            ("contract afn => contract afn nnan", "differs"),
        ],
    );
}
