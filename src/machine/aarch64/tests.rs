//! Holds the table against LLVM's assembler and against QEMU.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;
use std::process::Command;

use fastrand::Rng;

use crate::ir::{Dag, Op, Type, arbitrary, is_nan};
use crate::machine::asm::{self, Lifter, MachineInst, Register};
use crate::machine::table::{Holds, Operand};
use crate::machine::target::Machine;
use crate::machine::target::tests::target;
use crate::read::Subtarget;

/// The registers that samples use, in each bank. The second of a list, v1, is given what v2 has.
const REGISTERS: [u32; 5] = [0, 2, 4, 6, 8];
/// A state is the general registers, NZCV, the vector registers, whether a branch was taken, and
/// some memory, in slots of 16 bytes.
const SLOTS: usize = MEMORY + 4;
const TAKEN: usize = 2 * REGISTERS.len() + 1;
const MEMORY: usize = TAKEN + 1;
/// The slot that loads and stores are aimed at. Those around it show a store that is too wide.
const ACCESSED: usize = MEMORY + 1;
/// Where the linker puts the states.
const STATES_ADDRESS: usize = 0x1000_0000;
const STATES_PER_SAMPLE: usize = 24;

type State = [u128; SLOTS];

fn fullest() -> Machine {
    target("aarch64").with_every_extension().load(&[]).unwrap()
}

fn all_samples(machine: &Machine) -> Vec<MachineInst> {
    let mut rng = Rng::with_seed(1);
    let entries = 0..machine.table().entries.len();
    entries.flat_map(|entry| asm::samples(machine.table(), entry, &mut rng)).collect()
}

#[test]
fn what_is_printed_can_be_read() {
    let machine = fullest();
    for line in all_samples(&machine) {
        let text = asm::print(&machine, &line);
        let readings = asm::parse(&machine, &text);
        assert!(!readings.is_empty(), "`{text}` is not read");
        let apples = super::apple::write(&text);
        assert_eq!(asm::parse(&machine, &apples), readings, "`{apples}` is not `{text}`");
    }
}

/// What llvm-mc prints for some lines, and the indexes of those that it refuses.
fn assembled(lines: &[String], options: &[&str]) -> (String, BTreeSet<usize>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n") + "\n1:\n").unwrap();
    let output = Command::new("llvm-mc-22").args(options).arg(file.path()).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    let errors = errors.lines().filter(|line| line.contains(": error: "));
    let refused = errors.map(|line| line.split(':').nth(1).unwrap().parse::<usize>().unwrap() - 1);
    (String::from_utf8(output.stdout).unwrap(), refused.collect())
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn apples_dialect_is_llvms() {
    let machine = fullest();
    let lines = all_samples(&machine).into_iter().map(|line| asm::print(&machine, &line));
    let arms: Vec<_> = lines.filter(|line| line.contains(" v") && !line.contains('=')).collect();
    let apples: Vec<_> = arms.iter().map(|line| super::apple::write(line)).collect();
    let options = ["-triple=arm64-apple-macos", "-mattr=+all"];
    let [(expected, _), (got, refused)] = [&arms, &apples].map(|it| assembled(it, &options));
    assert_eq!(Vec::from_iter(refused.iter().map(|&at| &apples[at])), [""; 0]);
    assert!(expected == got, "some line means another instruction");
    let printed = expected.lines().filter(|it| it.starts_with('\t') && !it.starts_with("\t."));
    let printed = printed.map(|it| it.split(';').next().unwrap().trim().replace('\t', " "));
    // LLVM prints a dot product by one lane with no arrangement at all, which it cannot read itself.
    let printed = printed.filter(|it| !it.contains("dot v"));
    let unread: Vec<_> = printed.filter(|it| asm::parse(&machine, it).is_empty()).collect();
    assert_eq!(unread, [""; 0]);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn an_entry_assembles_on_exactly_the_subtargets_that_have_it() {
    let (machine, plain) = (fullest(), target("aarch64"));
    let needed = |line: &MachineInst| &machine.table().entries[line.instruction.entry].extension;
    let mut lines = all_samples(&machine);
    lines.retain(|line| needed(line).is_some());
    let texts: Vec<_> = lines.iter().map(|line| asm::print(&machine, line)).collect();
    let cores = plain.core_names().map(|it| (format!("-mcpu={it}"), plain.with_cpu(it).unwrap()));
    let features = machine.processor().extensions.iter().flat_map(|it| {
        let all_but = format!("+v9.7a,+sha3,-{}", it.name);
        [format!("+{}", it.name), all_but].into_iter().take(1 + usize::from(it.directive.is_some()))
    });
    let own = |features| plain.for_function(&Subtarget { cpu: None, features });
    for (option, target) in cores.chain(features.map(|it| (format!("-mattr={it}"), own(it)))) {
        let refused = assembled(&texts, &["-triple=aarch64", &option]).1;
        for (index, line) in lines.iter().enumerate() {
            let has_it = target.extensions().any(|it| Some(it) == needed(line).as_deref());
            assert_eq!(has_it, !refused.contains(&index), "`{}` with {option}", texts[index]);
        }
    }
}

#[test]
#[ignore = "needs llvm-mc-22, ld.lld-22 and qemu-aarch64"]
fn every_entry_has_its_size_and_does_what_it_says() {
    let machine = fullest();
    let lines = all_samples(&machine);
    let mut rng = Rng::with_seed(2);
    let aimed = |index: usize| {
        let address = STATES_ADDRESS + 16 * (index * SLOTS + ACCESSED);
        aim(&machine, &lines[index / STATES_PER_SAMPLE], state(&mut rng), address as u128)
    };
    let states: Vec<State> = (0..lines.len() * STATES_PER_SAMPLE).map(aimed).collect();
    let results = execute(&machine, &lines, &states);
    let mut faults = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut runs =
            states.iter().zip(&results).skip(index * STATES_PER_SAMPLE).take(STATES_PER_SAMPLE);
        let fault = runs.find_map(|(before, after)| disagreement(&machine, line, before, after));
        faults.extend(fault.map(|fault| format!("`{}` {fault}", asm::print(&machine, line))));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn state(rng: &mut Rng) -> State {
    let bits = [8, 16, 32, 64][rng.usize(..4)];
    let ty = Type::new(bits, 128 / bits).unwrap();
    // Equal and small operands are what comparisons and shifts tell apart.
    let shared = arbitrary::bits(ty, rng);
    let mut state = [0; SLOTS].map(|_| match rng.u8(..5) {
        0 => shared,
        1 => ty.pack(|_| rng.i8(-40..70) as u128),
        _ => arbitrary::bits(ty, rng),
    });
    state[REGISTERS.len()] = u128::from(rng.u8(..16)) << 28;
    state
}

/// `state` with the base register of a load or a store moved so that it accesses `address`.
fn aim(machine: &Machine, line: &MachineInst, mut state: State, address: u128) -> State {
    let mut dag = Dag::default();
    let Some(now) = lifter(machine, &mut dag, &state).address(&mut dag, line) else { return state };
    let distance = address.wrapping_sub(dag.as_constant(now).unwrap());
    let mut base = None;
    machine.table().walk(&line.instruction, |leaf| {
        if let (Operand::Register(register), "x") = (leaf.operand, &*leaf.parameter.name) {
            base = Some(register.first() as usize / 2);
        }
    });
    // The address is the last operand, and its base is called `x`.
    let base = base.unwrap();
    state[base] = state[base].wrapping_add(distance);
    state
}

/// Runs each line on its states, in one program that also asserts each line's size.
fn execute(machine: &Machine, lines: &[MachineInst], states: &[State]) -> Vec<State> {
    let (mut load, mut store) = (String::new(), String::new());
    for (index, number) in REGISTERS.iter().enumerate() {
        let [general, vector] = [index, index + REGISTERS.len() + 1].map(|slot| 16 * slot);
        for (text, op) in [(&mut load, "ldr"), (&mut store, "str")] {
            writeln!(text, "{op} x{number}, [x20, #{general}]\n{op} q{number}, [x20, #{vector}]")
                .unwrap();
        }
    }
    let (flags, size, total) = (16 * REGISTERS.len(), 16 * SLOTS, 16 * SLOTS * states.len());
    let taken = 16 * TAKEN;
    let mut text = format!(
        "load: {load} mov v1.16b, v2.16b\nldr x9, [x20, #{flags}]\nmsr nzcv, x9\nret\n\
         store: {store} mrs x9, nzcv\nstr x9, [x20, #{flags}]\nstr x22, [x20, #{taken}]\n\
         add x20, x20, #{size}\nret\n\
         .globl _start\n_start: adrp x20, states\nadd x20, x20, :lo12:states\nmov x19, x20\n"
    );
    for line in lines {
        let instruction = asm::print(machine, line);
        let (instruction, words) = match instruction.split_once(", =") {
            Some((load, words)) => {
                (format!("{load}, 3f"), format!(".quad {}", words.replace(':', ",")))
            }
            None => (instruction, String::new()),
        };
        let bytes = machine.table().walk(&line.instruction, |_| {}).0.bytes;
        writeln!(
            text,
            "mov x21, #{STATES_PER_SAMPLE}\n5: bl load\nmov x22, #1\n\
             2: {instruction}\nmov x22, #0\nb 1f\n3: {words}\n1:\n\
             .if 1b - 2b != {bytes} + 8\n.error \"the size of {instruction}\"\n.endif\n\
             bl store\nsubs x21, x21, #1\nb.ne 5b"
        )
        .unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    write!(
        text,
        "mov x0, #1\nmov x1, x19\nldr x2, ={total}\nmov x8, #64\nsvc #0\nmov x0, #0\nmov x8, #93\n\
         svc #0\n.ltorg\n.data\n.p2align 4\nstates: .incbin \"states\"\n"
    )
    .unwrap();
    let bytes: Vec<u8> = states.iter().flatten().flat_map(|slot| slot.to_le_bytes()).collect();
    std::fs::write(folder.path().join("states"), bytes).unwrap();
    std::fs::write(folder.path().join("all.s"), text).unwrap();
    let run = |line: &str| {
        let mut words = line.split(' ');
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&folder).output();
        let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    run("llvm-mc-22 -triple=aarch64-linux-gnu -mattr=+all -filetype=obj all.s -o all.o");
    run(&format!("ld.lld-22 all.o -Tdata={STATES_ADDRESS:#x} -o all"));
    let bytes = run("qemu-aarch64 all");
    assert_eq!(bytes.len(), total);
    let slot =
        |bytes: &[u8], at: usize| u128::from_le_bytes(bytes[16 * at..][..16].try_into().unwrap());
    bytes.chunks(size).map(|bytes| std::array::from_fn(|at| slot(bytes, at))).collect()
}

/// What a register holds in a state, and the type of all of it.
fn content(machine: &Machine, state: &State, register: Register) -> (u128, Type) {
    let (bank, index) = (machine.table().bank(register.bank), register.first() as usize);
    match bank.holds {
        Holds::Data { unit: 64, .. } => (state[index / 2] & u128::from(u64::MAX), Type::int(64)),
        Holds::Data { .. } => (state[REGISTERS.len() + 1 + index.div_ceil(2)], Type::int(128)),
        Holds::Branches => (state[TAKEN] & 1, Type::BOOL),
        _ => {
            let [n, z, c, v] = [31, 30, 29, 28].map(|bit| state[REGISTERS.len()] >> bit & 1 == 1);
            let holds = [z, c, n, v, c && !z, n == v, !z && n == v][index / 2];
            ((holds == (index % 2 == 0)).into(), Type::BOOL)
        }
    }
}

fn lifter<'m>(machine: &'m Machine, dag: &mut Dag, state: &State) -> Lifter<'m> {
    let mut lifter = Lifter::new(machine.table());
    for name in ["gpr", "fpr", "nzcv"] {
        let bank = machine.table().bank_named(name).unwrap();
        let numbers =
            if name == "nzcv" { (0..14).collect() } else { [&REGISTERS[..], &[1]].concat() };
        for register in numbers.into_iter().map(|number| Register::new(bank, number, 1)) {
            let (bits, ty) = content(machine, state, register);
            let value = dag.constant(ty, bits);
            lifter.write(dag, register, value);
        }
    }
    lifter
}

fn memory(state: &State) -> Vec<u8> {
    state[MEMORY..].iter().flat_map(|slot| slot.to_le_bytes()).collect()
}

/// Which of the [`memory`] a register stands for.
fn bytes_of(register: Register, ty: Type) -> Range<usize> {
    let size = ty.size() as usize / 8;
    let start = 16 * (ACCESSED - MEMORY) + size * register.first() as usize;
    start..start + size
}

fn disagreement(
    machine: &Machine,
    line: &MachineInst,
    before: &State,
    after: &State,
) -> Option<String> {
    let (table, mut dag) = (machine.table(), Dag::default());
    let (mut lifter, mut bytes) = (lifter(machine, &mut dag, before), memory(before));
    table.walk(&line.instruction, |leaf| {
        if let Operand::Register(register) = *leaf.operand
            && table.bank(register.bank).is_memory()
        {
            let own = bytes[bytes_of(register, leaf.parameter.ty)].iter();
            let bits = own.rfold(0, |high, &byte| high << 8 | u128::from(byte));
            let value = dag.constant(leaf.parameter.ty, bits);
            lifter.write(&mut dag, register, value);
        }
    });
    lifter.execute(&mut dag, line).unwrap();
    let entry = &table.entries[line.instruction.entry];
    let (stored, written): (Vec<_>, Vec<_>) =
        line.results.iter().zip(&entry.results).partition(|it| table.bank(it.0.bank).is_memory());
    for (&register, result) in stored {
        let value = lifter.read(&mut dag, register, result.ty).unwrap();
        let range = bytes_of(register, result.ty);
        let data = &dag.as_constant(value).unwrap().to_le_bytes()[..range.len()];
        bytes[range].copy_from_slice(data);
    }
    if bytes != memory(after) {
        return Some(format!("leaves {:x?} for {bytes:x?} from {before:x?}", memory(after)));
    }
    written.into_iter().find_map(|(&register, result)| {
        let (got, whole) = content(machine, after, register);
        let read = if entry.keeps_upper_bits { result.ty } else { whole };
        let value = lifter.read(&mut dag, register, read).unwrap();
        let expected = dag.evaluate(&vec![0; dag.input_types().len()])[value.index()];
        let mut makes_float = false;
        result.meanings[0].for_each(&mut |each| {
            makes_float |=
                matches!(each.head, crate::machine::expr::Head::Op(op) if Op::makes_float(op));
        });
        let (ty, got) = (result.ty, got & crate::ir::mask(read.size()));
        let is_float = makes_float && ty.bits() >= 16;
        let differs = |lane| {
            let [a, b] = [expected, got].map(|bits| ty.lane(bits, lane));
            a != b && !(is_float && is_nan(a, ty.bits()) && is_nan(b, ty.bits()))
        };
        let above = |bits: u128| bits.checked_shr(ty.size());
        ((0..ty.lanes()).any(differs) || above(expected) != above(got))
            .then(|| format!("gives {got:#x} for {expected:#x} in {register:?} from {before:x?}"))
    })
}
