//! Instances of every entry of a table, for the tests that hold it against other tools.

use fastrand::Rng;

use super::instruction::{MachineInst, Register};
use crate::ir::{Type, mask};
use crate::machine::table::{Form, Holds, Instruction, Operand, Place, Source, Table};

/// How many guesses are made at immediates that a form admits.
const GUESSES: usize = 20_000;

/// Lines of one entry, in which each form of each operand occurs. Registers are numbered below
/// `2 * MAX_VARIABLES`, in even steps so that pairs are aligned. The second of a list is number 1.
pub fn samples(table: &Table, entry: usize, rng: &mut Rng) -> Vec<MachineInst> {
    let described = &table.entries[entry];
    let sample = |variant: usize| {
        let mut sampler = Sampler { table, rng: &mut *rng, next: 0 };
        let mut operands = sampler.operands(&described.shape, variant);
        if let (true, [_, Operand::Register(second), ..]) =
            (described.reads_list, &mut operands[..])
        {
            *second = second.map(|number| number - 1);
        }
        let results =
            described.results.iter().map(|result| match result.tied.map(|at| &operands[at]) {
                Some(Operand::Register(tied)) => {
                    Register::new(tied.bank, tied.first(), table.bank(tied.bank).units(result.ty))
                }
                _ => sampler.register(result.place, result.ty),
            });
        MachineInst {
            results: results.collect(),
            instruction: Instruction { entry, operands: operands.into() },
        }
    };
    let lines = (0..variants(table, &described.shape).max(2)).map(sample);
    lines.filter(|line| table.permits(&line.instruction)).collect()
}

fn variants(table: &Table, form: &Form) -> usize {
    let of_mode =
        |mode: usize| table.modes[mode].forms.iter().map(|each| variants(table, &each.0)).sum();
    let counts = form.parameters.iter().map(|each| match each.source {
        Source::Mode(mode) => of_mode(mode),
        _ => 1,
    });
    counts.max().unwrap_or(1)
}

struct Sampler<'a> {
    table: &'a Table,
    rng: &'a mut Rng,
    next: u32,
}

impl Sampler<'_> {
    fn register(&mut self, place: Place, ty: Type) -> Register {
        let bank = self.table.bank(place.bank);
        let number = match (place.pinned, bank.holds) {
            (Some(number), _) => number.into(),
            (None, Holds::Flags) => self.rng.u32(..bank.named.len() as u32),
            (None, Holds::Memory { .. }) => 0,
            (None, Holds::Branches) => 1,
            (None, _) => {
                self.next += 2;
                self.next - 2
            }
        };
        Register::new(place.bank, number, bank.units(ty))
    }

    fn operands(&mut self, form: &Form, variant: usize) -> Vec<Operand<Register>> {
        let mut guess = || -> Vec<u128> {
            let guesses = form.parameters.iter().map(|each| match &each.source {
                Source::Immediate(Some(range)) => self.rng.i128(range.clone()) as u128,
                _ => patterned(self.rng, each.ty.size()),
            });
            guesses.zip(&form.parameters).map(|(bits, each)| bits & mask(each.ty.size())).collect()
        };
        let admitted =
            (0..GUESSES).map(|_| guess()).find(|values| form.admits(|i| Some(values[i])));
        let values = admitted.unwrap_or_else(|| panic!("no immediates suit {:?}", form.fields));
        let operand =
            |(parameter, bits): (&crate::machine::table::Parameter, u128)| match parameter.source {
                Source::Immediate(_) => Operand::Immediate(bits as u64),
                Source::Register(place) => Operand::Register(self.register(place, parameter.ty)),
                Source::Mode(mode) => {
                    let forms = &self.table.modes[mode].forms;
                    let each = forms.iter().enumerate().flat_map(|(index, (form, _))| {
                        (0..variants(self.table, form)).map(move |inner| (index, inner))
                    });
                    let (index, inner) = each.cycle().nth(variant).expect("a mode has a form");
                    Operand::Form(index, self.operands(&forms[index].0, inner).into())
                }
            };
        form.parameters.iter().zip(values).map(operand).collect()
    }
}

/// Bits of the kinds that immediates encode: a few anywhere, a repeated run, or whole bytes.
fn patterned(rng: &mut Rng, size: u32) -> u128 {
    let bits = match rng.u8(..4) {
        0 => u128::from(rng.u16(..) >> rng.u32(..16)) << rng.u32(..size),
        1 => {
            u128::from(rng.u16(..)) << size.saturating_sub(16)
                & !mask(size.saturating_sub(rng.u32(8..16)))
        }
        2 => {
            let period = size >> rng.u32(..3).min(size.ilog2());
            let lanes = Type::new(period, size / period).expect("it is as large as the immediate");
            lanes.splat(mask(rng.u32(..=period)) << rng.u32(..period))
        }
        _ => {
            (0..size / 8).fold(0, |all, byte| all | if rng.bool() { 0xff << (8 * byte) } else { 0 })
        }
    };
    if rng.u8(..4) == 0 { !bits } else { bits }
}
