//! What an instruction's MIR means is trusted, so it is read back, and held against LLVM.

use std::fmt::Write as _;
use std::io::{Seek, Write};
use std::process::Command;

use fastrand::Rng;

use super::decode::readings;
use super::{EncodedInst, EncodedOperand, Slot, encode, low_bits};
use crate::ir::{Dag, Selected, SelectedOperand, SelectedRegister, Type, Value, arbitrary};
use crate::machine::asm::{self, Lifter, MachineInst, Register};
use crate::machine::table::{Entry, Holds, Operand, Table};
use crate::machine::target::{Machine, Target};

/// How many times each entry's samples are drawn, for other immediates.
const DRAWS: u64 = 3;
const LAST_BLOCK: &str = "%bb.9999";

fn machine(name: &str) -> Machine {
    name.parse::<Target>().unwrap().with_every_extension().load(&[]).unwrap()
}

/// Samples of every entry that has MIR, with that. Whatever can be selected must be among them,
/// unless the table says why it cannot.
fn encoded_samples(machine: &Machine, draws: u64) -> Vec<(MachineInst, EncodedInst)> {
    let (table, mut all, mut missing) = (machine.table(), Vec::new(), Vec::new());
    // Only in its loads does gfx900 have what gfx950 lacks.
    let is_new = |entry: &Entry| entry.is_pinned || machine.target.name() != "gfx900";
    let entries = table.entries.iter().enumerate();
    for (index, entry) in entries.filter(|it| !it.1.is_expansion() && is_new(it.1)) {
        let before = all.len();
        for inst in
            (0..draws).flat_map(|seed| asm::samples(table, index, &mut Rng::with_seed(seed)))
        {
            match encode(table, &inst) {
                Some(encoded) => all.push((inst, encoded)),
                None if is_excused(table, &inst) => {}
                None => missing.push(asm::print(machine, &inst)),
            }
        }
        let is_needed = entry.shape.is_selectable && !table.has_trait(entry, "assembly-only");
        missing.extend((is_needed && all.len() == before).then(|| entry.mnemonic().to_owned()));
    }
    assert!(missing.is_empty(), "no MIR for:\n{}", missing.join("\n"));
    all
}

/// Whether an instruction is never selected, is marked, or is SDWA with a constant.
fn is_excused(table: &Table, inst: &MachineInst) -> bool {
    let entry = &table.entries[inst.instruction.entry];
    let mut forms = vec![(&entry.shape, &inst.instruction.operands[..])];
    let mut has_constant = false;
    while let Some((form, operands)) = forms.pop() {
        let is_marked = |bit: usize| table.traits[bit] == "assembly-only";
        if !form.is_selectable || crate::ir::set_bits(form.traits).any(is_marked) {
            return true;
        }
        for (parameter, operand) in form.parameters.iter().zip(operands) {
            has_constant |= matches!(operand, Operand::Immediate(_));
            if let Operand::Form(index, inner) = operand {
                forms.push((&table.form(parameter, *index).0, inner));
            }
        }
    }
    has_constant && entry.mnemonic().ends_with("_sdwa")
}

#[test]
fn whatever_can_be_selected_is_written_and_read_back_with_its_meaning() {
    for name in ["gfx950", "gfx900", "gfx1250", "gfx600", "aarch64"] {
        let (machine, mut faults) = (machine(name), String::new());
        let samples = encoded_samples(&machine, 1);
        assert!(
            samples.len() > if name.ends_with("00") { 200 } else { 2_000 },
            "{}",
            samples.len()
        );
        for (inst, encoded) in &samples {
            if let Err(fault) = read_back(&machine, inst, encoded) {
                let _ = writeln!(faults, "`{}` {fault}", asm::print(&machine, inst));
            }
        }
        assert!(faults.is_empty(), "{faults}");
    }
}

/// Decodes `encoded`, and runs each reading beside `inst` on the same registers.
fn read_back(machine: &Machine, inst: &MachineInst, encoded: &EncodedInst) -> Result<(), String> {
    let table = machine.table();
    let is_register = |it: &&_| !matches!(it, EncodedOperand::Immediate(_) | EncodedOperand::Label);
    let sources = encoded.operands.iter().chain(&encoded.preserved).map(shown);
    let sources: Vec<_> = sources.filter(is_register).collect();
    let decoded = readings(machine, &selected(machine, encoded));
    let (mut dag, mut lifter) = (Dag::default(), Lifter::new(table));
    let is_mask_bank = |register: Register| table.bank(register.bank).holds == Holds::Masks;
    let mut masks = Vec::<(Register, Value)>::new();
    let memory = [0, 1].map(|_| dag.input(Type::int(128)));
    let mut contents = |dag: &mut Dag, register: Register, ty: Type| {
        match table.bank(register.bank).holds {
            Holds::Data { unit, .. } => {
                let whole = Type::int(unit * register.numbers().len() as u32);
                return lifter.read(dag, register, whole).map(|whole| low_bits(dag, whole, ty));
            }
            // Each condition is followed by its opposite.
            Holds::Flags => {
                let even = lifter.read(dag, register.map(|number| number & !1), ty)?;
                return Some(if register.first().is_multiple_of(2) { even } else { dag.not(even) });
            }
            // Readings may take the same bytes in other lanes, or from another bank.
            Holds::Memory { .. } => {
                let bytes = register.first() as usize;
                return Some(low_bits(dag, memory[bytes], ty));
            }
            _ => {}
        }
        let known = masks.iter().find(|it| it.0 == register).map(|it| it.1);
        masks.extend(known.is_none().then(|| (register, dag.input(ty))));
        known.or(masks.last().map(|it| it.1))
    };
    let mut is_dense = true;
    let original = &mut |dag: &mut Dag, register: &Register, ty: Type| {
        is_dense &= !ty.is_vector() || table.bank(register.bank).is_dense(ty);
        contents(dag, *register, ty)
    };
    let expected = asm::meanings(table, &mut dag, &inst.instruction, original).unwrap();
    let address = asm::address(table, &mut dag, &inst.instruction, original);
    let implicit = |bank_holds: &dyn Fn(Holds) -> bool| {
        let read = encoded.implicit.iter().filter(|it| !it.is_def).filter_map(|it| it.register);
        read.into_iter().find(|it| bank_holds(table.bank(it.bank).holds))
    };
    let mut pairs = Vec::new();
    for reading in &decoded {
        let read = &mut |dag: &mut Dag, slot: &Slot, ty: Type| match *slot {
            Slot::Register { index, is_mask } => match sources[index] {
                EncodedOperand::Register { register, .. } if is_mask == is_mask_bank(*register) => {
                    contents(dag, *register, ty)
                }
                EncodedOperand::Physical(name) if name.ends_with("zr") => Some(dag.constant(ty, 0)),
                _ => None,
            },
            Slot::Condition(number) => {
                contents(dag, implicit(&|it| it == Holds::Flags)?.map(|_| number.into()), ty)
            }
            Slot::Fixed => contents(dag, implicit(&|it| it != Holds::Flags)?, ty),
            Slot::Pinned(number) => Some(low_bits(dag, memory[usize::from(number)], ty)),
            Slot::Opaque(_) => None,
        };
        pairs.extend(address.zip(asm::address(table, &mut dag, &reading.instruction, read)));
        let Some(actual) = asm::meanings(table, &mut dag, &reading.instruction, read) else {
            continue;
        };
        let results = &table.entries[reading.instruction.entry].results;
        let own = &table.entries[inst.instruction.entry];
        for (position, (result, expected)) in own.results.iter().zip(&expected).enumerate() {
            let same = results.iter().position(|it| it.place == result.place);
            let same = if own.is_pinned { Some(position) } else { same };
            pairs.extend(expected.zip(same.and_then(|position| actual[position])));
        }
    }
    if pairs.is_empty() {
        return Err("is not read back".to_owned());
    }
    // The lanes of a sparse vector are not where `contents` takes them from.
    let mut rng = Rng::with_seed(1);
    for _ in (0..8).filter(|_| is_dense) {
        let inputs: Vec<_> =
            dag.input_types().iter().map(|&ty| arbitrary::bits(ty, &mut rng)).collect();
        let bits = dag.evaluate(&inputs);
        for &(expected, actual) in &pairs {
            let shared = crate::ir::mask(dag[expected].ty.size().min(dag[actual].ty.size()));
            let [expected, actual] = [expected, actual].map(|it| bits[it.index()] & shared);
            if expected != actual {
                return Err(format!("gives {expected:#x}, and is read back as giving {actual:#x}"));
            }
        }
    }
    Ok(())
}

/// The operand that the assembly has.
fn shown(operand: &EncodedOperand) -> &EncodedOperand {
    if let EncodedOperand::Kept(shown) = operand { shown } else { operand }
}

/// `encoded` as the reader of MIR would describe it.
fn selected<'a>(machine: &'a Machine, encoded: &'a EncodedInst) -> Selected<'a> {
    let table = machine.table();
    let describe = |operand: &'a EncodedOperand| {
        let (class, size, fixed) = match operand {
            EncodedOperand::Immediate(_) | EncodedOperand::Label | EncodedOperand::Kept(_) => {
                return None;
            }
            EncodedOperand::Register { register, size } => {
                (&*table.bank(register.bank).classes[0], *size, None)
            }
            EncodedOperand::Physical(name) => {
                let ty = machine.family().register_class_type(&format!("${name}"));
                (&**name, ty.map_or(0, Type::size), Some(&**name))
            }
            EncodedOperand::Undefined => ("", 0, Some("undef")),
        };
        let is_implicit = encoded.preserved.as_ref().is_some_and(|it| std::ptr::eq(it, operand));
        Some(SelectedRegister { class, size, fixed, is_implicit, held: None })
    };
    let source = |operand: &'a EncodedOperand| match *operand {
        EncodedOperand::Immediate(number) => SelectedOperand::Immediate(number.into()),
        EncodedOperand::Label => SelectedOperand::Label,
        _ => SelectedOperand::Register(describe(operand).unwrap()),
    };
    let mut read = encoded.implicit.iter().filter(|it| !it.is_def).filter_map(|it| it.register);
    Selected {
        opcode: &encoded.opcode,
        results: encoded.defs.iter().filter_map(describe).collect(),
        sources: encoded.operands.iter().chain(&encoded.preserved).map(shown).map(source).collect(),
        reads_flags: read.any(|it| table.bank(it.bank).holds == Holds::Flags),
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llc_verifies_our_mir_and_encodes_it_as_the_assembler_encodes_our_assembly() {
    let mut faults = String::new();
    for (name, cpu, pass) in [
        ("gfx950", "gfx950", "branch-relaxation"),
        ("gfx90a", "gfx90a", "branch-relaxation"),
        ("gfx900", "gfx900", "branch-relaxation"),
        ("gfx1250", "gfx1250", "branch-relaxation"),
        ("gfx600", "gfx600", "branch-relaxation"),
        ("aarch64", "ampere1b", "aarch64-expand-pseudo"),
    ] {
        let (machine, mut pairs) = (machine(name), Vec::new());
        for (inst, encoded) in encoded_samples(&machine, DRAWS) {
            let assembly = asm::print(&machine, &inst);
            // llc writes a short literal from -16 to -1 inline, where the assembler keeps it. And
            // it chooses among the encodings of a constant.
            let is_short = |word: &str| word.len() == 6 && word.starts_with("0xfff");
            if !assembly.split([' ', ',']).any(is_short) && !encoded.opcode.ends_with("imm") {
                pairs.push((physical(&machine, &encoded), assembly));
            }
        }
        let triple = (machine.family().backend().triple)(&Default::default());
        let (triple, cpu) = (format!("triple={triple}"), format!("-mcpu={cpu}"));
        // Each branch ends a block, near the last one, to which they all go.
        pairs.sort_by_key(|(mir, _)| mir.contains(LAST_BLOCK));
        let (mut body, mut blocks) = (String::new(), 1..);
        for (mir, _) in &pairs {
            let _ = writeln!(body, "    {mir}");
            if mir.contains(LAST_BLOCK) {
                let _ = writeln!(body, "  bb.{}:", blocks.next().unwrap());
            }
        }
        let _ = writeln!(body, "  {}:", &LAST_BLOCK[1..]);
        let mir =
            format!("---\nname: f\nnoVRegs: true\nisSSA: false\nbody: |\n  bb.0:\n{body}...\n");
        let start = format!("-start-before={pass}");
        let theirs = run(
            "llc-22",
            &[&format!("-m{triple}"), &cpu, "-x=mir", "-O0", "-verify-machineinstrs", &start],
            &mir,
        );
        let theirs = theirs.lines().filter(|it| it.starts_with('\t') && !it.starts_with("\t."));
        let ours = pairs.iter().map(|(_, assembly)| &**assembly);
        let [theirs, ours] = [theirs.collect::<Vec<_>>(), ours.collect()].map(|lines| {
            let arguments = [&format!("-{triple}"), &cpu, "-show-encoding"];
            let to_end = |line: &&str| match line.split_once(".LBB") {
                Some((branch, _)) => format!("{branch}1f\n"),
                None => format!("{line}\n"),
            };
            let text = lines.iter().map(to_end).collect::<String>() + "1:\n";
            let text = run("llvm-mc-22", &arguments, &text);
            let encodings = text.lines().filter_map(|line| line.split_once("encoding"));
            encodings.map(|(_, bytes)| bytes.to_owned()).collect::<Vec<_>>()
        });
        assert_eq!(theirs.len(), ours.len(), "{name}");
        for ((mir, assembly), _) in
            pairs.iter().zip(theirs.iter().zip(&ours)).filter(|it| it.1.0 != it.1.1)
        {
            let _ = writeln!(faults, "`{mir}` is not `{assembly}`");
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

/// The line of MIR with the physical registers that the assembly has.
fn physical(machine: &Machine, encoded: &EncodedInst) -> String {
    let name = |operand: &EncodedOperand, _| {
        let operand =
            if *operand == EncodedOperand::Undefined { &encoded.defs[0] } else { operand };
        let (register, size) = match shown(operand) {
            &EncodedOperand::Register { register, size } => (register, size),
            EncodedOperand::Immediate(number) => return Some(number.to_string()),
            EncodedOperand::Physical(name) => return Some(format!("${name}")),
            _ => return Some(LAST_BLOCK.to_owned()),
        };
        let (bank, number) = (&*machine.table().bank(register.bank).name, register.first());
        Some(match (bank.replace("mask", "sgpr").as_str(), size) {
            ("gpr", _) => format!("${}{number}", if size == 64 { 'x' } else { 'w' }),
            ("fpr", _) => {
                format!("${}{number}", ['b', 'h', 's', 'd', 'q'][size.ilog2() as usize - 3])
            }
            (bank, 64) => format!("${bank}{number}_{bank}{}", number + 1),
            (bank, _) => format!("${bank}{number}"),
        })
    };
    encoded.text(name, |_| false).unwrap()
}

fn run(program: &str, arguments: &[&str], input: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let ran = Command::new(program).args(arguments).stdin(file).output().unwrap();
    assert!(ran.status.success(), "{}", complaints(&String::from_utf8_lossy(&ran.stderr)));
    String::from_utf8(ran.stdout).unwrap()
}

/// What llc says, without the dump of the function that its verifier starts with.
fn complaints(text: &str) -> &str {
    text.find("*** Bad machine code").map_or(text, |start| &text[start..])
}
