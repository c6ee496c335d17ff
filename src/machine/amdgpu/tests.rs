//! The table against LLVM's assembler, and the code chosen for cases that once went wrong.

mod generations;
mod sequences;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use crate::ir::{mask, set_bits};
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::table::{Form, Holds, Instruction, Operand, Place, Source, Table};
use crate::machine::target::tests::target;
use crate::machine::target::{Machine, Target};
use crate::optimize::report::{FunctionReport, Status, Verdict};
use crate::optimize::{Optimizer, Options};

/// Values for immediates. Those that need a literal come first, so that a literal's size is right.
const IMMEDIATES: [u64; 9] =
    [0x1234, 0x1234_0000_5678, 0x4000, 0x4000_0000, 0x4000_0000_0000_0000, 5, 3, 0x8_0004, 0x1235];

/// How the mnemonics start that some processor has and its table leaves out: accesses, a few
/// instructions that mean something else there or have a hazard, and encodings that are of no use.
const LEFT_OUT: [&str; 11] = [
    "global_",
    "flat_",
    "ds_",
    "buffer_",
    "s_load_",
    "v_dot4_i32_iu8",
    "v_dot8_i32_iu4",
    "v_sqrt_f16",
    "v_sat_pk_",
    "v_cvt_f16_",
    "v_subrev_f16",
];

fn compile(target: Target, source: &str) -> Vec<FunctionReport> {
    let optimizer = Optimizer::new(target, Options::default()).unwrap();
    let functions = optimizer.optimize_text("test.ll", source).unwrap();
    functions.into_iter().map(|function| function.report).collect()
}

#[track_caller]
fn proved(source: &str) -> String {
    let report = compile(target("gfx950"), source).remove(0);
    assert_eq!((report.status, report.verdict), (Status::Compiled, Verdict::Proved), "{report:?}");
    report.sequence.join("; ")
}

/// A function of three values that has this truth table, as a sum of its rows.
fn sum_of_rows(table: u8, ty: &str) -> String {
    let mut text = format!("define {ty} @f{table}({ty} %a, {ty} %b, {ty} %c) {{\n");
    for name in ["a", "b", "c"] {
        let _ = writeln!(text, "%not.{name} = xor {ty} %{name}, -1");
    }
    let mut sum = "0".to_owned();
    for row in (0..8).filter(|row| table >> row & 1 != 0) {
        let [a, b, c] = [4, 2, 1].map(|bit| if row & bit == 0 { "%not." } else { "%" });
        let _ = writeln!(text, "%x{row} = and {ty} {a}a, {b}b\n%y{row} = and {ty} %x{row}, {c}c");
        let _ = writeln!(text, "%sum{row} = or {ty} {sum}, %y{row}");
        sum = format!("%sum{row}");
    }
    text + &format!("ret {ty} {sum}\n}}\n")
}

/// The truth table over v0, v1 and v2 of a `v_bitop3_b32`, read from its text alone.
fn table_of(instruction: &str) -> Option<u8> {
    let (operands, table) =
        instruction.strip_prefix("v_bitop3_b32 v0, ")?.split_once(" bitop3:0x")?;
    let table = u8::from_str_radix(table, 16).unwrap();
    let column = |name| match name {
        "v0" => 0xf0,
        "v1" => 0xcc,
        "v2" => 0xaa,
        _ => name.parse::<i8>().unwrap_or_else(|_| panic!("{instruction}")) as u8,
    };
    let columns: Vec<u8> = operands.split(", ").map(column).collect();
    let row_of = |bit: u8| columns.iter().fold(0u8, |row, column| row << 1 | column >> bit & 1);
    Some((0..8).map(|bit| (table >> row_of(bit) & 1) << bit).sum())
}

#[test]
fn cuts_over_inner_terms_do_not_crowd_out_the_cut_over_the_inputs() {
    let code = proved(
        "define i32 @f(i32 %x, i32 %y, i32 %z) {
           %either = or i32 %y, %z
           %neither = xor i32 %either, -1
           %wider = or i32 %neither, %x
           %r = xor i32 %neither, %wider
           ret i32 %r
         }",
    );
    assert_eq!(table_of(&code), Some(0xf0 & (0xcc | 0xaa)), "{code}");
}

#[test]
fn every_bitwise_function_of_three_values_takes_one_instruction_a_word() {
    for (ty, most) in [("i16", 1), ("i32", 1), ("i64", 2)] {
        let source: String = (0..=u8::MAX).map(|table| sum_of_rows(table, ty)).collect();
        let (reports, mut fused) = (compile(target("gfx950"), &source), 0);
        for (table, report) in (0..=u8::MAX).zip(&reports) {
            let is_right = report.verdict == Verdict::Proved && report.sequence.len() <= most;
            assert!(is_right, "{ty} {table:#x}: {:?} {:?}", report.sequence, report.error);
            let only = report.sequence.first().filter(|_| most == 1);
            if let Some(found) = only.and_then(|each| table_of(each)) {
                assert_eq!(found, table, "{:?}", report.sequence);
                fused += 1;
            }
        }
        assert!(reports.len() == 256 && (most > 1 || fused > 200), "{fused} of {ty} are fused");
    }
}

#[test]
fn one_instruction_never_reads_two_conditions_from_scc() {
    let code = proved(
        "define amdgpu_ps i32 @f(i32 inreg %a, i32 inreg %b, i32 inreg %c) {
           %p = icmp slt i32 %a, %b
           %q = icmp ne i32 %b, %c
           %both = and i1 %p, %q
           %r = zext i1 %both to i32
           ret i32 %r
         }",
    );
    assert!(!code.contains("src_scc, src_scc"), "{code}");
}

#[test]
fn a_choice_does_not_extend_a_sign() {
    let code = proved(
        "define i32 @f(i8 %a, i32 %b, i32 %c) {
           %p = icmp ult i32 %b, %c
           %wide = sext i8 %a to i32
           %r = select i1 %p, i32 %wide, i32 %b
           ret i32 %r
         }",
    );
    assert!(!code.contains("sext("), "{code}");
}

#[test]
fn a_mixed_product_takes_no_inline_constant_that_a_half_would_change() {
    for constant in ["0x3FC45F3060000000", "0x36A0000000000000"] {
        let code = proved(&format!(
            "define float @f(half %a, half %b) {{
               %x = fpext half %a to float
               %y = fpext half %b to float
               %r = call float @llvm.fma.f32(float %x, float %y, float {constant})
               ret float %r
             }}"
        ));
        let mut mixed = code.split("; ").filter(|line| line.starts_with("v_fma_mix"));
        assert!(!mixed.any(|line| line.contains(", 0.159") || line.contains(", 1 ")), "{code}");
    }
}

#[test]
fn what_no_source_vouches_for_is_not_relied_on() {
    let code = proved(
        "define i32 @f(half %a) {
           %short = fptoui half %a to i16
           %r = zext i16 %short to i32
           ret i32 %r
         }",
    );
    assert!(!code.starts_with("v_cvt_u16_f16_e") || code.contains("; "), "{code}");
    let machine = target("gfx950").load(&[]).unwrap();
    let shifted = |by| asm::parse(&machine, &format!("v_lshl_add_u64 v[0:1], v[0:1], {by}, 1"));
    assert!(!shifted(4).is_empty() && shifted(5).is_empty());
}

fn register(table: &Table, place: Place, ty: crate::ir::Type, position: usize) -> Register {
    let bank = table.bank(place.bank);
    let free = if bank.holds == Holds::Flags { 0 } else { 2 * position as u32 };
    Register::new(place.bank, place.pinned.map_or(free, u32::from), bank.units(ty))
}

/// Operands for `form` in which each of its modes' forms occurs, with every form of one other.
fn samples(table: &Table, form: &Form, position: Option<usize>) -> Vec<Vec<Operand<Register>>> {
    let choices = form.parameters.iter().enumerate().map(|(index, parameter)| {
        let position = position.unwrap_or(index);
        match parameter.source {
            Source::Register(place) => {
                vec![Operand::Register(register(table, place, parameter.ty, position))]
            }
            Source::Immediate(_) => (IMMEDIATES.into_iter())
                .filter(|&bits| u128::from(bits) <= mask(parameter.ty.size()))
                .map(Operand::Immediate)
                .collect(),
            Source::Mode(mode) => (table.modes[mode].forms.iter().enumerate())
                .flat_map(|(choice, (form, _))| {
                    let operands = samples(table, form, Some(position)).into_iter();
                    operands.map(move |operands| Operand::Form(choice, operands.into()))
                })
                .collect(),
        }
    });
    let mut all = vec![Vec::new()];
    for choices in choices {
        // A second and third mode go through their forms together, which keeps the count down.
        let is_large = all.len() > 40 && matches!(choices[0], Operand::Form(..));
        let extend = |(index, earlier): (usize, &Vec<_>)| {
            let (skipped, taken) = if is_large { (index % choices.len(), 1) } else { (0, !0) };
            let later = choices.iter().skip(skipped).take(taken);
            later.map(|each| [earlier, std::slice::from_ref(each)].concat()).collect::<Vec<_>>()
        };
        all = all.iter().enumerate().flat_map(extend).collect();
    }
    let immediates = |operands: &[Operand<Register>]| -> Vec<Option<u128>> {
        let value =
            |each: &_| if let Operand::Immediate(n) = *each { Some(n.into()) } else { None };
        operands.iter().map(value).collect()
    };
    all.retain(|operands| form.admits(|index| immediates(operands)[index]));
    let first = all.first().map(|operands| immediates(operands));
    all.retain(|operands| Some(immediates(operands)) == first);
    all
}

/// The text and size of every entry, with each way of writing its operands.
fn listing(machine: &Machine) -> Vec<(String, u32)> {
    let table = machine.table();
    let mut listing = Vec::new();
    for (number, entry) in table.entries.iter().enumerate() {
        let before = listing.len();
        for operands in samples(table, &entry.shape, None) {
            let results = entry.results.iter().enumerate().map(|(index, result)| {
                let position = result.tied.unwrap_or(operands.len() + index);
                register(table, result.place, result.ty, position)
            });
            let results = results.collect();
            let instruction = Instruction { entry: number, operands: operands.into() };
            if table.permits(&instruction) {
                let mut literals = 0;
                let (cost, _) = table.walk(&instruction, |leaf| {
                    let is_literal = |bit| table.traits[bit] == "literal";
                    literals += u32::from(set_bits(leaf.traits).any(is_literal));
                });
                let text = asm::print(machine, &MachineInst { instruction, results });
                // Sources that are the same literal share it, and each is counted.
                let size = if text.contains("0x123400005678") { 8 } else { 4 };
                listing.push((text, cost.bytes - size * literals.saturating_sub(1)));
            }
        }
        assert!(listing.len() > before, "no operands suit {}", entry.mnemonic());
    }
    listing
}

fn gpus() -> impl Iterator<Item = Target> {
    Target::all().filter(|target| target.processor.family == "amdgpu")
}

/// The mnemonic and size of each line that `llvm-mc` accepts, and its complaints about the others.
fn assemble(target: Target, text: String) -> (Vec<(String, u32)>, String) {
    let mut child = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={target}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("llvm-mc-22 is installed");
    // Every branch among the samples goes to this label.
    child.stdin.take().unwrap().write_all((text + "2:\n").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [encodings, complaints] = [output.stdout, output.stderr].map(String::from_utf8);
    let size = |line: &str| {
        let (text, bytes) = line.split_once("encoding: [")?;
        Some((text.split_whitespace().next()?.to_owned(), bytes.split(',').count() as u32))
    };
    (encodings.unwrap().lines().filter_map(size).collect(), complaints.unwrap())
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_entry_assembles_to_its_size() {
    for target in gpus() {
        let listing = listing(&target.load(&[]).unwrap());
        let (sizes, complaints) =
            assemble(target, listing.iter().map(|(text, _)| format!("{text}\n")).collect());
        assert!(complaints.is_empty(), "on {target}:\n{complaints}");
        let (mut sizes, mut faults) = (sizes.into_iter(), String::new());
        for (text, bytes) in &listing {
            let lines: Vec<_> = sizes.by_ref().take(text.lines().count()).collect();
            let size: u32 = lines.iter().map(|(_, size)| size).sum();
            if let [(mnemonic, _)] = &lines[..]
                && text.split(' ').next() != Some(mnemonic)
            {
                let _ = writeln!(faults, "`{mnemonic}` is the name of {text}");
            }
            if size != *bytes {
                let _ = writeln!(faults, "{size} bytes, not {bytes}: {}", text.replace('\n', "; "));
            }
        }
        assert!(faults.is_empty(), "on {target}:\n{faults}");
    }
}

/// An assembler may take another processor's name for an instruction, and then prints its own.
#[test]
#[ignore = "needs LLVM 22"]
fn what_a_processor_is_said_to_lack_is_refused() {
    let machines: Vec<_> = gpus().map(|target| target.load(&[]).unwrap()).collect();
    let mut examples = BTreeMap::new();
    for machine in &machines {
        let is_plain = |text: &String| !text.contains('\n');
        for text in listing(machine).into_iter().map(|(text, _)| text).filter(is_plain) {
            let mnemonic = text.split(' ').next().unwrap().to_owned();
            examples.entry((mnemonic, machine.target.name())).or_insert(text);
        }
    }
    let mut faults = BTreeSet::new();
    for machine in &machines {
        let (target, entries) = (machine.target, &machine.table().entries);
        let has = |mnemonic: &str| entries.iter().any(|entry| entry.mnemonic() == mnemonic);
        let lacking = examples.iter().filter(|((mnemonic, _), _)| !has(mnemonic));
        let (accepted, complaints) =
            assemble(target, lacking.map(|it| format!("{}\n", it.1)).collect());
        assert!(!complaints.is_empty(), "{target} lacks nothing");
        let is_left_out = |mnemonic: &str| LEFT_OUT.iter().any(|it| mnemonic.starts_with(it));
        let unclaimed = accepted.into_iter().filter(|(it, _)| !has(it) && !is_left_out(it));
        faults.extend(unclaimed.map(|(mnemonic, _)| format!("{target} has {mnemonic}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
