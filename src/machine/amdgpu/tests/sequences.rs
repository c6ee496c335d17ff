//! The expansions of float division and square root, run beside llc's.
//!
//! The table gives the approximate instructions no meaning. Here they get stand-ins that are
//! inexact and tell their operands apart, so both sides agree only if they take the same steps.

use std::io::{Seek, Write};
use std::process::Command;

use crate::ir::mask;
use crate::machine::asm;
use crate::machine::rules::RuleFile;
use crate::machine::target::Machine;
use crate::machine::target::tests::target;
use crate::optimize;
use crate::optimize::region;
use crate::optimize::{Optimizer, Options};
use crate::read;

const STAND_INS: &str = r#"
(define (scaled) (xor a (xor (and b 1) (xor (and c 2) (shl (and (lshr (add a b) 2) 1) (sub width 9))))))
(for (N SOURCE ONE COARSE) ((32 32 0x3f800000 -2) (64 d 0x3ff0000000000000 -0x1000000))
  (vop1 v_rcp_f$N () $SOURCE i$N (and (fdiv $ONE a) $COARSE))
  (vop1 v_rsq_f$N () $SOURCE i$N (and (fdiv $ONE (sqrt a)) $COARSE))
  (vop1 v_sqrt_f$N () $SOURCE i$N (add (sqrt a) (sub (and a 1) (and (lshr a 1) 1))))
  (for SOURCES (((a fsrc$SOURCE) (b fsrc$SOURCE) (c fsrc$SOURCE)))
    (instruction "v_div_scale_f$N {d}, {k}, {a}, {b}, {c}" :in $SOURCES
      :out ((d vgpr i$N (scaled)) (k mask i1 (trunc a))))
    (instruction "v_div_scale_f$N {d}, null, {a}, {b}, {c}" :in $SOURCES :out ((d vgpr i$N (scaled))))
    (instruction "v_div_fmas_f$N {d}, {a}, {b}, {c}" :in $SOURCES :in ((k mask.vcc i1))
      :out ((d vgpr i$N (add (fma a b c) (zext k)))))
    (instruction "v_div_fixup_f$N {d}, {a}, {b}, {c}" :in $SOURCES
      :out ((d vgpr i$N (xor a (xor (and b 4) (and c 8))))))))"#;

fn llc(processor: &str, source: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(source.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let cpu = format!("-mcpu={processor}");
    let arguments = ["-O3", "-mtriple=amdgcn--", &cpu, "-amdgpu-enable-vopd=0"];
    let ran = Command::new("llc-22").args(arguments).stdin(file).output();
    String::from_utf8(ran.expect("llc-22 is installed").stdout).unwrap()
}

/// What `assembly` returns for each pair of `operands`.
fn results(machine: &Machine, source: &str, assembly: &str, operands: &[u128]) -> Vec<u128> {
    let function = read::functions("test.ll", source).parse(0, machine).unwrap();
    let (region, _) = region::frame(machine, &function, false).unwrap();
    let idlers = ["s_wait", "s_nop", "s_set", "s_delay", "v_nop"];
    let is_work = |text: &&str| !idlers.iter().any(|it| text.starts_with(it));
    // Of logic on the scalar unit, the last reading is the one on lane masks.
    let line = |text: &str| {
        let mut readings = asm::parse(machine, text).into_iter();
        if text.starts_with("s_xor") { readings.next_back() } else { readings.next() }.expect(text)
    };
    let lines: Vec<_> = crate::llvm::instructions(assembly).filter(is_work).map(line).collect();
    let claim = optimize::claim(machine, &region, &lines).unwrap();
    let types = claim.dag.input_types();
    let run = |(a, b): (u128, u128)| {
        // An argument is one input, or one for each of its registers.
        let mut bits = a | b << claim.dag[claim.pairs[0].actual].ty.size();
        let mut take = |size| (bits & mask(size), bits >>= size).0;
        let inputs: Vec<u128> = types.iter().map(|ty| take(ty.size())).collect();
        claim.dag.evaluate(&inputs)[claim.pairs[0].actual.index()]
    };
    operands.iter().flat_map(|&a| operands.iter().map(move |&b| (a, b))).map(run).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn division_and_roots_take_the_steps_of_llc() {
    ["gfx950", "gfx1250", "gfx600"].into_iter().for_each(takes_the_steps_of_llc);
}

fn takes_the_steps_of_llc(processor: &str) {
    let machine = target(processor).load(&[RuleFile::new("stand-ins.table", STAND_INS)]).unwrap();
    let optimizer = Optimizer::new(target(processor), Options::default()).unwrap();
    for (ty, bits, fraction) in [("float", 32, 23), ("double", 64, 52)] {
        let infinity = mask(bits - 1) & !mask(fraction);
        let corners = [0, 1, mask(fraction), 1 << fraction, infinity - 1, infinity, mask(bits - 1)];
        let spread = (1..100u64).map(|n| u128::from(n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
        let operands: Vec<u128> = (corners.into_iter().flat_map(|it| [it, it | 1 << (bits - 1)]))
            .chain(spread.map(|it| it >> (64 - bits)))
            .collect();
        for operation in
            [format!("fdiv {ty} %a, %b"), format!("call {ty} @llvm.sqrt.f{bits}({ty} %a)")]
        {
            let source =
                format!("define {ty} @f({ty} %a, {ty} %b) {{\n%r = {operation}\nret {ty} %r\n}}");
            let ours = optimizer.optimize_text("test.ll", &source).unwrap().remove(0).assembly;
            let [ours, theirs] = [ours, llc(processor, &source)]
                .map(|code| results(&machine, &source, &code, &operands));
            assert!(ours == theirs, "`{operation}` differs on {processor}");
            let distinct: std::collections::BTreeSet<_> = ours.into_iter().collect();
            assert!(distinct.len() > 40, "`{operation}` gives only {distinct:?}");
        }
    }
}
