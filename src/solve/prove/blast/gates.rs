//! The operators that are only gates and wires.

use crate::ir::Op;
use crate::solve::prove::circuit::{Bit, Circuit};
use crate::solve::prove::words::{self, Word, constant, not, resize, sign, with_sign};

/// The circuit of an operator about which algebra has nothing to say.
pub fn gates(circuit: &mut Circuit, op: Op, width: usize, operands: &[Word]) -> Word {
    let [a, b, c] = [0, 1, 2].map(|i| operands.get(i).map_or(&[][..], |word| word));
    match op {
        Op::And => circuit.zip(a, b, Circuit::and),
        Op::Or => circuit.zip(a, b, Circuit::or),
        Op::Xor => circuit.zip(a, b, Circuit::xor),
        Op::Shl => circuit.shift_left(a, b),
        Op::LShr => circuit.shift_right(a, b, Bit::FALSE),
        Op::AShr => circuit.shift_right(a, b, sign(a)),
        Op::Fshl | Op::Fshr => {
            let amount = match width.is_power_of_two() {
                true => c[..width.ilog2() as usize].to_vec(),
                false => circuit.divide(c, &constant(width as u128, width)).1,
            };
            match op {
                Op::Fshl => circuit.shift_left(&[b, a].concat(), &amount).split_off(width),
                _ => resize(
                    &circuit.shift_right(&[b, a].concat(), &amount, Bit::FALSE),
                    width,
                    false,
                ),
            }
        }
        Op::Ctpop => circuit.count_ones(a),
        Op::Ctlz => circuit.leading_zeros(a),
        Op::Cttz => circuit.leading_zeros(&words::reverse(a)),
        Op::Bswap => a.rchunks(8).flatten().copied().collect(),
        Op::Bitreverse => words::reverse(a),
        Op::SAddO => vec![circuit.overflows(a, b, Bit::FALSE)],
        Op::SSubO => vec![circuit.overflows(a, &not(b), Bit::TRUE)],
        Op::ZExt | Op::SExt | Op::Trunc | Op::Bitcast => resize(a, width, op == Op::SExt),
        Op::Concat => [a, b].concat(),
        Op::Hi => a[width..].to_vec(),
        Op::FNeg => with_sign(a, !sign(a)),
        Op::FAbs => with_sign(a, Bit::FALSE),
        Op::CopySign => with_sign(a, sign(b)),
        _ => unreachable!("{op:?} does not survive lowering to scalars without flags"),
    }
}
