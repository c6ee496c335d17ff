//! MIR: its syntax, generic opcodes, and selected instructions with their registers.

use super::{Mock, boundaries, named, outcomes, read, used_bits};
use crate::ir::Function;
use crate::read::mir::syntax::{self, MirOperand, RegisterFlags};
use crate::read::mir::{self, InstId, RegKind};

fn body(instructions: &str) -> Function {
    read(&format!("name: f\nbody: |\nbb.0:\n{instructions}\n"))
}

#[test]
fn instructions_keep_their_parts_and_their_places() {
    let line = "dead %1:c = nsw OP killed %0.sub1(tied-def 0), -3, @g + 4, implicit-def $scc, \
        debug-location !4 :: (load (s8) from %ir.p, align 2), (store 1)";
    let text = format!("bb.3.x (align 4):\n  successors: %bb.3(0x80000000)\n  {line} ; note\n");
    let blocks = syntax::parse(&text, 0..text.len()).unwrap();
    let instruction = &blocks[0].instructions[0];
    assert_eq!((blocks[0].number, &blocks[0].successors[..]), (3, &[3][..]));
    assert_eq!(&text[instruction.span.clone()], line);
    assert_eq!((&instruction.flags[..], instruction.opcode), (&["nsw"][..], "OP"));
    assert_eq!(instruction.defs[0].flags, RegisterFlags::DEF | RegisterFlags::DEAD);
    let source = instruction.operands[0].register().unwrap();
    assert_eq!((source.name, source.subregister), ("%0", Some("sub1")));
    assert!(matches!(instruction.operands[1], MirOperand::Immediate(-3)));
    assert!(matches!(instruction.operands[2], MirOperand::Other));
    assert_eq!(instruction.annotations, ["debug-location !4"]);
    assert_eq!(instruction.memory_operands, ["(load (s8) from %ir.p, align 2)", "(store 1)"]);
}

#[test]
fn registers_have_their_definitions_and_uses_and_blocks_their_successors() {
    let text = "bb.0:\n%0:reg_32 = COPY $r0\nLESS %0, %0, implicit-def $scc\nJUMP %bb.1
        bb.1:\n%7:reg_32 = PICK %0, 8, implicit $scc\nDBG_VALUE %0\nRETURN implicit %7";
    let function = mir::read(text, 0..text.len(), &Default::default(), &Mock).unwrap();
    let opcodes = |insts: &[InstId]| -> Vec<&str> {
        insts.iter().map(|&inst| function.insts[inst].syntax.opcode).collect()
    };
    let reg = &function.regs[function.reg("%0").unwrap()];
    assert_eq!(opcodes(reg.definition.as_slice()), ["COPY"]);
    assert_eq!(opcodes(&reg.uses), ["LESS", "PICK"]);
    let [first, second] = [0, 1].map(|index| function.blocks.iter().nth(index).unwrap());
    assert_eq!((&first.1.successors[..], &second.1.successors[..]), (&[second.0][..], &[][..]));
    assert_eq!(function.regs[first.1.flags[1]].kind, RegKind::Flags { is_live_out: true });
    assert_eq!(function.first_free_number, 8);
}

#[test]
fn generic_opcodes_compute_what_llvm_says() {
    let cases = [
        ("%r:_(s32) = G_SEXT_INREG %a, 8", 0xffff_ff84),
        ("%r:_(s32) = G_UBFX %a, %b, %b", 8),
        ("%r:_(s32) = G_SBFX %a, %b, %b", 0xffff_fff8),
        ("%r:_(s32) = G_ROTR %a, %b", 0x4000_0128),
        ("%r:_(s8) = G_CTLZ_ZERO_UNDEF %b", 29),
        ("%r:_(s32) = G_USUBSAT %b, %a", 0),
        ("%r:_(s32) = G_ICMP intpred(ugt), %a(s32), %b", 1),
        ("%r:_(s32) = G_SELECT %b, %a, %b", 4),
        ("%r:_(s96) = G_MERGE_VALUES %a, %b, %b", 0x4_0000_0004_0000_1284),
        ("%0:_(s8), %r:_(s8), %1:_(s8), %2:_(s8) = G_UNMERGE_VALUES %a", 0x12),
        ("%r:_(<2 x s8>) = G_BUILD_VECTOR_TRUNC %a, %b", 0x0484),
        ("%0:_(s1) = G_CONSTANT i1 true\n%1:_(s32), %r:_(s1) = G_USUBE %b, %b, %0", 1),
        ("%0:_(s32) = G_FCONSTANT float -1.5\n%r:_(s32) = G_FFLOOR %0", 0xc000_0000),
        ("%r:_(s32) = G_INTRINSIC intrinsic(@llvm.mock.not), %b", 0xffff_fffb),
    ];
    for (case, expected) in cases {
        let function =
            body(&format!("%a:_(s32) = COPY $r0\n%b:_(s32) = COPY $r1\n{case}\n$r0 = COPY %r"));
        assert_eq!(function.inputs.len(), 2, "{case}");
        assert_eq!(used_bits(&function, &[0x1284, 4]), [expected], "{case}");
    }
}

#[test]
fn boundaries_say_what_is_known_of_their_results() {
    let function = body(
        "%p:_(p3) = COPY $r0
         %0:_(s32) = G_ZEXTLOAD %p :: (volatile load 2, align 1)
         %1:_(s16) = G_SEXTLOAD %p :: (load (s8) from %ir.p, addrspace 3)
         %2:_(s32) = G_INTRINSIC intrinsic(@llvm.mock.size)",
    );
    let ranges = function.inputs.iter().map(|input| input.range);
    assert_eq!(Vec::from_iter(ranges), [None, Some((0, 0xffff)), Some((0xff80, 0x7f)), None]);
    assert_eq!(function.inputs[3].producer.as_deref(), Some("llvm.mock.size"));
    assert_eq!(function.register_classes[&named(&function, "%p")], "$r0");
}

#[test]
fn copies_are_transparent_unless_they_read_exec() {
    let function = body(
        "%0:sreg_32 = COPY $s0
         %1:vreg_32 = COPY %0
         %2:vreg_32 = COPY %1, implicit $exec, debug-location !1
         DBG_VALUE %1, $noreg
         $v0 = COPY %2
         $exec = ADD %0, %0",
    );
    assert_eq!(
        boundaries(&function),
        [
            "%0:sreg_32 = COPY $s0 | | %0",
            "%2:vreg_32 = COPY %1, implicit $exec | %0:vreg_32 | %2",
            "$v0 = COPY %2 | %2:$v0 |",
            "$exec = ADD %0, %0 | %0:sreg_32 %0:sreg_32 |",
        ]
    );
    let barriers = function.blocks[0].boundaries.iter().map(|each| each.is_barrier);
    assert_eq!(Vec::from_iter(barriers), [false, false, false, true]);
}

#[test]
fn sub_registers_are_bit_fields() {
    let function = body(
        "%0:reg_128 = COPY $q0
         %1:reg_64 = REG_SEQUENCE %0.sub2, %subreg.sub1, %0.sub3, %subreg.sub0
         %2:reg_128 = INSERT_SUBREG %0, $zero, %subreg.sub1
         %4:reg_32 = ADD %1.sub1, 0
         %3:reg_64 = SUBREG_TO_REG 0, %4, %subreg.sub0
         RETURN implicit %1, implicit %2, implicit %3",
    );
    let input = 4 << 96 | 3 << 64 | 2 << 32 | 1;
    assert_eq!(used_bits(&function, &[input]), [3 << 32 | 4, input - (2 << 32), 3]);
}

#[test]
fn a_widened_copy_has_no_known_upper_half() {
    for source in ["%1", "%0.sub0"] {
        let function = body(&format!(
            "%0:reg_64 = COPY $x0
             %1:reg_32 = COPY %0.sub0
             %2:reg_64 = SUBREG_TO_REG 0, {source}, %subreg.sub0
             RETURN implicit %2"
        ));
        assert!(function.blocks[0].boundaries[1].text.contains("SUBREG_TO_REG"));
    }
}

#[test]
fn flags_are_followed_until_a_boundary_writes_them() {
    let function = body(
        "%0:reg_32 = COPY $r0
         LESS %0, 5, implicit-def $scc
         %1:reg_32 = PICK 7, 8, implicit $scc, implicit $exec
         UNKNOWN %1, implicit-def $scc, implicit $scc
         %2:reg_32 = PICK 7, 8, implicit $scc
         %3:reg_32 = ADD %2, -1, implicit-def $scc
         bb.1:
         liveins: $scc
         RETURN",
    );
    assert_eq!(
        boundaries(&function)[1..4],
        [
            "UNKNOWN %1, implicit-def $scc, implicit $scc | ?:$scc %1:reg_32 |",
            "%2:reg_32 = PICK 7, 8, implicit $scc | | %2",
            "live-out $scc | ?:$scc |",
        ]
    );
    assert_eq!(used_bits(&function, &[4, 0]), [1, 7, 0]);
}

#[test]
fn equal_instructions_in_different_blocks_are_different_nodes() {
    let function =
        body("%0:reg_32 = COPY $r0\nbb.1:\n%1:reg_32 = ADD %0, 1\nbb.2:\n%2:reg_32 = ADD %0, 1");
    assert!(function.blocks[2].values.contains(&named(&function, "%2").index()));
}

#[test]
fn an_embedded_module_gives_the_float_mode_and_no_functions() {
    let text = "--- |\n  ; ModuleID = 'm'\n  define void @f() #0 {\n  name:\n    ret void\n  }
        attributes #0 = { strictfp }\n...\n---\nname: f\nbody: |\n bb.0:
        %0:_(s32) = COPY $r0\n%1:_(s32) = G_FADD %0, %0\n...\n";
    assert_eq!(outcomes(text), ["f"]);
    assert_eq!(boundaries(&read(text)).len(), 2);
}

#[test]
fn late_mir_is_all_boundaries_and_says_what_to_dump() {
    let allocated = body("$r0 = ADD $zero, 1\nLESS 1, 2, implicit-def $scc");
    let rewritten = body("%0:reg_32 = ADD 1, 2\n%0:reg_32 = ADD %0, 2");
    for function in [allocated, rewritten] {
        assert_eq!(boundaries(&function).len(), 2);
        assert!(function.notes[0].contains("-stop-after"));
    }
}

#[test]
fn blocks_without_listed_successors_follow_their_branches() {
    let function = body("JUMP %bb.2\nbb.1:\nRETURN\nbb.2:\nNOP\nbb.3:\nJUMP %bb.1");
    let names = function.blocks.iter().map(|block| block.name.as_str());
    assert_eq!(Vec::from_iter(names), ["bb.0", "bb.2", "bb.3", "bb.1"]);
}
