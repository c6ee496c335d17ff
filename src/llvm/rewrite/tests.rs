//! What an instruction's MIR means is trusted, so it is held against LLVM here.

use std::io::{Seek, Write};
use std::process::Command;

use crate::ir::mask;
use crate::machine::asm::{self, MachineInst, Register, mir};
use crate::machine::table::{Form, Holds, Instruction, Operand, Place, Source, Table};
use crate::machine::target::{Machine, Target};

/// How many lines are drawn for each entry.
const DRAWS: usize = 12;

#[test]
#[ignore = "needs LLVM 22"]
fn llc_encodes_our_mir_as_the_assembler_encodes_our_assembly() {
    let mut faults = Vec::new();
    for (name, pass) in [("gfx950", "branch-relaxation"), ("aarch64", "aarch64-expand-pseudo")] {
        let machine = name.parse::<Target>().unwrap().load(&[]).unwrap();
        let table = machine.table();
        let mut random = fastrand::Rng::with_seed(1);
        let mut pairs = Vec::new();
        for entry in (0..table.entries.len()).flat_map(|entry| [entry; DRAWS]) {
            let Some(line) = draw(&machine, entry, &mut random) else { continue };
            let assembly = asm::print(&machine, &line);
            // llc writes a short literal from -16 to -1 inline, where the assembler keeps it.
            if assembly.split([' ', ',']).any(|word| word.len() == 6 && word.starts_with("0xfff")) {
                continue;
            }
            let mir = mir::write(&machine, &line).map(|mir| physical(&machine, &line, &mir));
            // Only one of the encodings of a constant can be what llc chooses.
            pairs.extend(mir.filter(|mir| !mir.contains("imm ")).map(|mir| (mir, assembly)));
        }
        assert!(pairs.len() > 1_000, "{name}: {}", pairs.len());

        let llc = machine.family().backend();
        let cpu = if llc.names_cpu { name } else { "generic" };
        let (triple, cpu) =
            (format!("triple={}", (llc.triple)(&Default::default())), format!("-mcpu={cpu}"));
        let body: String = pairs.iter().map(|(mir, _)| format!("    {mir}\n")).collect();
        let mir = format!("---\nname: f\nbody: |\n  bb.0:\n{body}...\n");
        let start = format!("-start-before={pass}");
        let theirs = run("llc-22", &[&format!("-m{triple}"), &cpu, "-x=mir", "-O0", &start], &mir);
        let theirs: Vec<&str> = crate::llvm::instructions(&theirs).collect();
        let ours: Vec<&str> = pairs.iter().map(|(_, assembly)| &**assembly).collect();
        let [theirs, ours] = [theirs, ours].map(|lines| {
            let text = run(
                "llvm-mc-22",
                &[&format!("-{triple}"), &cpu, "-show-encoding"],
                &lines.join("\n"),
            );
            text.lines().filter(|it| it.contains("encoding")).map(String::from).collect::<Vec<_>>()
        });
        assert_eq!(theirs.len(), ours.len(), "{name}");
        let all = pairs.iter().zip(theirs.iter().zip(&ours));
        let wrong: Vec<_> = all.filter(|(_, (a, b))| a != b).map(|it| format!("{it:?}")).collect();
        faults.extend(wrong);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A line of an entry that splicing may read or write. Pairs are aligned.
fn draw(machine: &Machine, entry: usize, random: &mut fastrand::Rng) -> Option<MachineInst> {
    let table = machine.table();
    let (shape, results) = (&table.entries[entry].shape, &table.entries[entry].results);
    let is_float = table.entries[entry].has_floats();
    let is_read = !is_float || results.iter().all(|result| result.ty.size() == 1);
    (is_read && !table.entries[entry].is_expansion()).then_some(())?;
    let mut operands = (0..100).find_map(|_| operands(table, shape, random))?;
    let written = results.iter().map(|it| register(table, it.place, it.ty, random));
    let mut results_drawn: smallvec::SmallVec<[Register; 2]> = written.collect();
    if let Some(tied) = results[0].tied {
        // llc has several ways to write a bitwise select that overwrites two of its sources.
        let step = u32::from(results_drawn[0].numbers().len() == 1);
        results_drawn[0] = results_drawn[0].map(|number| number + step);
        operands[tied] = Operand::Register(results_drawn[0]);
    }
    let instruction = Instruction { entry, operands: operands.into() };
    table.permits(&instruction).then_some(MachineInst { instruction, results: results_drawn })
}

fn operands(
    table: &Table,
    form: &Form,
    random: &mut fastrand::Rng,
) -> Option<Vec<Operand<Register>>> {
    let operands = form.parameters.iter().map(|parameter| {
        Some(match &parameter.source {
            Source::Register(place) => {
                Operand::Register(register(table, *place, parameter.ty, random))
            }
            Source::Immediate(range) => {
                let run = (mask(random.u32(1..32)) << random.u32(0..32)) as i128;
                let number = range.clone().map_or(run, |range| random.i128(range));
                Operand::Immediate((number as u128 & mask(parameter.ty.size())) as u64)
            }
            Source::Mode(mode) => {
                let forms = &table.modes[*mode].forms;
                let choice = random.usize(..forms.len());
                Operand::Form(choice, operands(table, &forms[choice].0, random)?.into())
            }
        })
    });
    let operands: Vec<_> = operands.collect::<Option<_>>()?;
    let immediate = |index: usize| match operands[index] {
        Operand::Immediate(bits) => Some(bits.into()),
        _ => None,
    };
    form.admits(immediate).then_some(operands)
}

/// Each bank has numbers of its own, so that a number in MIR tells its bank.
fn register(
    table: &Table,
    place: Place,
    ty: crate::ir::Type,
    random: &mut fastrand::Rng,
) -> Register {
    let bank = table.bank(place.bank);
    let number = match bank.holds {
        Holds::Flags => place.pinned.map_or(random.u32(..bank.named.len() as u32), u32::from),
        _ => place.pinned.map_or(8 * u32::from(place.bank.0) + 2 * random.u32(..4), u32::from),
    };
    Register::new(place.bank, number, bank.units(ty))
}

/// The text with physical registers, and with every implicit operand that any opcode may want.
fn physical(machine: &Machine, line: &MachineInst, mir: &str) -> String {
    let (table, llc) = (machine.table(), machine.family().backend());
    let mut pieces = mir.split('%');
    let mut text = pieces.next().unwrap().to_owned();
    for (number, rest) in pieces.map(|piece| piece.split_once(':').unwrap()) {
        let (size, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let is_wide = size == "64";
        let bank = number.parse().map_or("gpr", |number: usize| &table.banks[number / 8].name);
        let bank = bank.replace("mask", "sgpr");
        text += &match (&*bank, is_wide) {
            ("gpr", _) => {
                format!("${}{}", if is_wide { 'x' } else { 'w' }, number.replace("zero", "zr"))
            }
            ("fpr", _) => format!("${}{number}", if is_wide { 'd' } else { 'q' }),
            (_, true) => format!("${bank}{number}_{bank}{}", number.parse::<u32>().unwrap() + 1),
            (_, false) => format!("${bank}{number}"),
        };
        text += rest;
    }
    let entry = &table.entries[line.instruction.entry];
    if let (Some(pinned), Some(_)) = (llc.pinned_mask, entry.results[0].place.pinned) {
        text += &format!(", implicit-def {pinned}");
    }
    text += &format!(", implicit-def {0}, implicit {0}", llc.flags);
    if table.has_trait(entry, llc.lanewise_trait) {
        text += if entry.has_floats() { ", implicit $mode" } else { "" };
        text += ", implicit $exec";
    }
    text
}

fn run(program: &str, arguments: &[&str], input: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let ran = Command::new(program).args(arguments).stdin(file).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}
