//! The compiled table against the table itself.

use fastrand::Rng;

use super::compiled::{CompiledTable, Means};
use super::inverse::Blocked;
use super::kernel::Frame;
use super::row::{COLUMNS, ValueRow, WantedBits, ones};
use crate::ir::{Op, Type, arbitrary, mask};
use crate::machine::table::{Table, Weights};
use crate::machine::target::Target;

fn for_each_table(check: impl Fn(&Table, &CompiledTable)) {
    for name in ["gfx950", "aarch64"] {
        let machine = name.parse::<Target>().unwrap().load(&[]).unwrap();
        check(machine.table(), &CompiledTable::new(machine.table(), Weights::default(), &[]));
    }
}

fn row(ty: Type, rng: &mut Rng) -> ValueRow {
    std::array::from_fn(|_| arbitrary::bits(ty, rng) as u64)
}

#[test]
fn kernels_compute_what_their_meanings_do() {
    for_each_table(|table, compiled| {
        let (mut rng, mut frame) = (Rng::with_seed(0), Frame::default());
        assert!(compiled.operations.len() > 300);
        for operation in compiled.operations.iter().cycle().take(4 * compiled.operations.len()) {
            let Means::Instruction { entry, result } = operation.means else { continue };
            let (entry, columns) = (&table.entries[entry], 1 + usize::from(operation.is_wide()));
            let draw = |&ty: &Type| {
                (0..COLUMNS / columns).map(|_| arbitrary::bits(ty, &mut rng)).collect()
            };
            let inputs: Vec<Vec<u128>> = operation.types.iter().map(draw).collect();
            // An immediate is in both columns of a pair.
            let row = |(input, &kind): (&Vec<u128>, &usize)| -> ValueRow {
                let shift = if compiled.has_register(kind) { 64 } else { 0 };
                std::array::from_fn(|at| (input[at / columns] >> (at % columns * shift)) as u64)
            };
            let rows: Vec<ValueRow> = inputs.iter().zip(&operation.kinds).map(row).collect();
            let results = frame.run_on(&compiled.kernels[operation.kernel], &rows);
            for (vector, parts) in results.chunks(columns).enumerate() {
                let meaning = &entry.results[result].meanings[0];
                let expected = meaning.evaluate(|input| Some(inputs[input][vector])).unwrap();
                let actual = parts.iter().rev().fold(0, |all, &part| all << 64 | u128::from(part));
                assert_eq!(actual, expected & mask(operation.ty.size()), "{}", entry.mnemonic());
            }
        }
    });
}

#[test]
fn an_inverse_admits_exactly_the_operands_that_give_what_is_wanted() {
    for_each_table(|_, compiled| {
        let (mut rng, mut frame, mut answered) = (Rng::with_seed(0), Frame::default(), 0);
        for (round, kernel) in
            (0..12).flat_map(|round| compiled.kernels.iter().map(move |each| (round, each)))
        {
            let types = kernel.steps.iter().filter(|step| step.op == Op::Input).map(|step| step.ty);
            // With one value in all columns, a column that has no answer spoils no other.
            let mut draw = |ty| [row(ty, &mut rng)[0]; COLUMNS];
            let rows: Vec<ValueRow> = types.clone().map(&mut draw).collect();
            for (input, ty) in
                types.enumerate().filter(|(input, _)| kernel.invertible >> input & 1 != 0)
            {
                let care =
                    if round % 2 == 0 { ones(rng.u32(1..=64)) } else { rng.u64(..) & rng.u64(..) };
                let flipped = if round % 3 == 0 { 1 << rng.u32(..64) } else { 0 };
                let bits = (frame.run_on(kernel, &rows)[0] ^ flipped) & care;
                let mut inner = WantedBits { bits: [bits; COLUMNS], care: [care; COLUMNS] };
                let inverted = frame.invert(kernel, input, &mut inner);

                // The operands tried are the true one, its neighbours, and those the answer admits.
                let mut tried = rows.clone();
                tried[input] = std::array::from_fn(|column| match column {
                    0 => rows[input][0],
                    1..16 => rows[input][0] ^ 1 << rng.u32(..ty.size()),
                    _ => (inner.bits[0] | rng.u64(..) & !inner.care[0]) & ones(ty.size()),
                });
                let results = frame.run_on(kernel, &tried);
                for (operand, result) in tried[input].into_iter().zip(results) {
                    let is_admitted = inverted.is_ok() && operand & inner.care[0] == inner.bits[0];
                    let is_exact = is_admitted == (result & care == bits);
                    assert!(is_exact || inverted == Err(Blocked::Unknown), "{kernel:?} at {input}");
                }
                answered += usize::from(inverted.is_ok());
            }
        }
        assert!(answered > 500, "only {answered} inversions had an answer");
    });
}

/// Its meaning is a plain copy, so no proof would notice that threads differ.
#[test]
fn no_operation_reads_the_first_thread_for_all() {
    for_each_table(|table, compiled| {
        let mut mnemonics =
            compiled.operations.iter().filter_map(|each| Some(each.entry(table)?.mnemonic()));
        assert!(!mnemonics.any(|mnemonic| mnemonic == "v_readfirstlane_b32"));
    });
}
