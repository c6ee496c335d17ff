//! Seeded random programs and parallel moves, held against a checker that shares no code with the
//! scheduler or the allocator.

mod checker;
mod programs;

use fastrand::Rng;

use super::allocate::allocate;
use super::moves::{self, Move};
use super::{AllocationError, Strategy, schedule};
use crate::machine::table::{BankId, Table};
use crate::machine::target::{Machine, Target};
use checker::{RegisterFile, check};
use programs::{data_banks, random_program, templates};

fn for_each_machine(test: impl Fn(&Machine)) {
    for name in ["gfx950", "aarch64"] {
        test(&name.parse::<Target>().unwrap().load(&[]).unwrap());
    }
}

#[test]
fn every_operand_and_result_gets_its_value() {
    for_each_machine(|machine| {
        let (table, mut copies, mut rematerialized) = (machine.table(), 0, 0);
        let templates = templates(table);
        for seed in 0..300 {
            let program = random_program(table, &templates, &mut Rng::with_seed(seed));
            let strategy = Strategy::nth(seed % 12);
            let scheduled = schedule(table, &program, strategy);
            let allocated = allocate(machine, &program, &scheduled, strategy)
                .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(check(table, &program, &allocated), Ok(()), "seed {seed}");
            copies += allocated.iter().filter(|each| each.is_copy).count();
            rematerialized += scheduled.rematerialized.len();
        }
        assert!(copies > 300 && rematerialized > 0, "{copies} copies, {rematerialized} repeats");
    });
}

#[test]
fn the_checker_notices_a_missing_copy() {
    for_each_machine(|machine| {
        let (table, mut dropped, mut noticed) = (machine.table(), 0, 0);
        let templates = templates(table);
        for seed in 0..40 {
            let program = random_program(table, &templates, &mut Rng::with_seed(seed));
            let scheduled = schedule(table, &program, Strategy::IN_ORDER);
            let mut code = allocate(machine, &program, &scheduled, Strategy::IN_ORDER).unwrap();
            if let Some(last) = code.iter().rposition(|each| each.is_copy) {
                code.remove(last);
                dropped += 1;
                noticed += usize::from(check(table, &program, &code).is_err());
            }
        }
        // A few copies are idle: they move a result that nothing reads, or one that is there.
        assert!(dropped > 30 && 10 * noticed >= 9 * dropped, "{noticed} of {dropped}");
    });
}

/// Moves among a bank's first eight registers: a permutation, in which some sources are replaced
/// so that one value goes to several places, and some moves are left out.
fn random_moves(table: &Table, bank: BankId, rng: &mut Rng) -> Vec<Move> {
    let registers = &table.bank(bank).scratch[..8];
    let mut sources = registers.to_vec();
    rng.shuffle(&mut sources);
    let moves = registers.iter().zip(sources).filter_map(|(&to, from)| {
        let from = if rng.u8(..5) == 0 { registers[rng.usize(..8)] } else { from };
        (rng.u8(..8) > 0).then_some(Move { bank, to, from, action: None })
    });
    moves.collect()
}

#[test]
fn moves_in_sequence_do_what_they_do_at_once() {
    for_each_machine(|machine| {
        let (table, mut rng, mut cycles) = (machine.table(), Rng::with_seed(0), 0);
        for bank in data_banks(table).into_iter().cycle().take(400) {
            let moves = random_moves(table, bank, &mut rng);
            let (kept, spare) = (&table.bank(bank).scratch[..8], table.bank(bank).scratch[9]);
            let mut file = RegisterFile::new(table);
            kept.iter().for_each(|&number| file.write(bank, number.into(), number.into()));
            let is_free = |_, number| number == spare;
            for copy in moves::sequence(machine, moves.iter().copied(), 0, &is_free).unwrap() {
                let written = copy.inst.results[0];
                let is_target = |&n: &u32| moves.iter().any(|each| u32::from(each.to) == n);
                let uses_spare = written.numbers() == [u32::from(spare)];
                assert!(uses_spare || written.numbers().iter().all(is_target), "{moves:?}");
                cycles += usize::from(uses_spare);
                file.copy(&copy.inst);
            }
            for &number in kept {
                let from = moves.iter().find(|each| each.to == number).map_or(number, |it| it.from);
                assert!(file.holds(bank, number.into(), from.into()), "{number} in {moves:?}");
            }
        }
        assert!(cycles > 40, "only {cycles} cycles were broken");
    });
}

#[test]
fn a_cycle_needs_a_free_register() {
    for_each_machine(|machine| {
        let bank = data_banks(machine.table())[0];
        let scratch = &machine.table().bank(bank).scratch;
        let swap = [[0, 2], [2, 0]].map(|[to, from]| Move {
            bank,
            to: scratch[to],
            from: scratch[from],
            action: None,
        });
        let result = moves::sequence(machine, swap.into_iter(), 0, &|_, _| false);
        assert_eq!(result.err(), Some(AllocationError::NoSpareRegister));
    });
}
