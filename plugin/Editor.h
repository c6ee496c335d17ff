// Applies satsel's edits to a machine function. Opcodes, registers and classes are found by name.

#pragma once

#include "Response.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace satsel {

class Editor {
public:
  /// The names are the same for every subtarget of a target.
  explicit Editor(const TargetSubtargetInfo &STI) {
    const TargetInstrInfo &TII = *STI.getInstrInfo();
    const TargetRegisterInfo &TRI = *STI.getRegisterInfo();
    for (unsigned I = 0; I < TII.getNumOpcodes(); ++I)
      Opcodes[TII.getName(I)] = I;
    for (unsigned I = 1; I < TRI.getNumRegs(); ++I)
      Physicals[StringRef(TRI.getName(I)).lower()] = I;
    for (unsigned I = 1; I < TRI.getNumSubRegIndices(); ++I)
      Subregisters[TRI.getSubRegIndexName(I)] = I;
    for (const TargetRegisterClass *Class : TRI.regclasses())
      Classes[StringRef(TRI.getRegClassName(Class)).lower()] = Class;
  }

  /// Holds that all which the answer names exists, so that no edit can fail half way.
  Error check(const Response &Reply, const MachineFunction &MF, size_t Instructions) const {
    for (const std::string &Class : Reply.Registers)
      if (!Classes.contains(Class))
        return unknown("register class " + Class);
    for (const Remark &R : Reply.Remarks)
      if (R.At >= Instructions)
        return unknown("instruction " + Twine(R.At));
    const size_t Registers = MF.getRegInfo().getNumVirtRegs() + Reply.Registers.size();
    for (const Edit &E : Reply.Edits) {
      if (E.At >= Instructions)
        return unknown("instruction " + Twine(E.At));
      for (const Instruction &I : E.With)
        if (Error Unknown = check(I, MF, Registers))
          return Unknown;
    }
    return Error::success();
  }

  void apply(const Response &Reply, MachineFunction &MF, ArrayRef<MachineInstr *> Visible) const {
    MachineRegisterInfo &MRI = MF.getRegInfo();
    SmallVector<Register> Created, Removed;
    for (const std::string &Class : Reply.Registers)
      Created.push_back(MRI.createVirtualRegister(Classes.lookup(Class)));
    SetVector<Register> Read;
    for (const Edit &E : Reply.Edits) {
      MachineInstr &Old = *Visible[E.At];
      const auto Next = std::next(Old.getIterator());
      const uint64_t Before = E.KeptAt.value_or(E.With.size());
      for (const auto &[Index, I] : enumerate(E.With)) {
        MachineInstr &New = build(I, Old);
        Old.getParent()->insert(Index < Before ? Old.getIterator() : Next, &New);
        for (const MachineOperand &Use : New.all_uses())
          Read.insert(Use.getReg());
      }
      if (E.KeptAt)
        continue;
      for (const MachineOperand &Def : Old.all_defs())
        Removed.push_back(Def.getReg());
      Old.eraseFromParent();
    }
    // New code may read a register after what was its last use.
    for (Register Reg : Read)
      if (Reg.isVirtual())
        for (MachineOperand &Mention : MRI.reg_nodbg_operands(Reg))
          Mention.isDef() ? Mention.setIsDead(false) : Mention.setIsKill(false);
    // Only debuggers, and lanes that nothing reads, can still mention a register that is gone.
    for (Register Reg : Removed) {
      if (!Reg.isVirtual() || !MRI.def_empty(Reg))
        continue;
      MRI.markUsesInDebugValueAsUndef(Reg);
      for (MachineOperand &Use : MRI.use_nodbg_operands(Reg))
        Use.setIsUndef();
    }
    for (Register Reg : Created)
      foldCopy(Reg, MRI);
  }

private:
  /// A copy that only narrows a class gives way to its source. The coalescer would do the same, but
  /// by renaming all of the source's uses for each copy.
  static void foldCopy(Register Reg, MachineRegisterInfo &MRI) {
    MachineInstr *Copy = MRI.getVRegDef(Reg);
    if (!Copy || !Copy->isFullCopy())
      return;
    const MachineOperand &Source = Copy->getOperand(1);
    if (Source.getReg().isVirtual() && !Source.isUndef() &&
        MRI.constrainRegClass(Source.getReg(), MRI.getRegClass(Reg))) {
      const Register Narrowed = Source.getReg();
      Copy->eraseFromParent();
      MRI.replaceRegWith(Reg, Narrowed);
    }
  }

  static Error unknown(const Twine &What) {
    return createStringError("satsel's answer names the " + What + ", which LLVM does not have");
  }

  Error check(const Instruction &I, const MachineFunction &MF, size_t Registers) const {
    if (!Opcodes.contains(I.Opcode))
      return unknown("opcode " + I.Opcode);
    for (const Operand &O : I.Operands) {
      if (O.Block && (*O.Block >= MF.getNumBlockIDs() || !MF.getBlockNumbered(*O.Block)))
        return unknown("block " + Twine(*O.Block));
      if (O.Virtual && *O.Virtual >= Registers)
        return unknown("register %" + Twine(*O.Virtual));
      if (!O.Physical.empty() && !Physicals.contains(O.Physical))
        return unknown("register $" + O.Physical);
      if (!O.Subregister.empty() && !Subregisters.contains(O.Subregister))
        return unknown("sub-register " + O.Subregister);
    }
    return Error::success();
  }

  MachineInstr &build(const Instruction &I, MachineInstr &Old) const {
    MachineFunction &MF = *Old.getMF();
    const MCInstrDesc &Desc = MF.getSubtarget().getInstrInfo()->get(Opcodes.lookup(I.Opcode));
    MachineInstr &New = *MF.CreateMachineInstr(Desc, Old.getDebugLoc(), /*NoImplicit=*/true);
    if (I.NoFPExcept)
      New.setFlag(MachineInstr::NoFPExcept);
    if (I.Inherits) {
      New.setFlags(Old.getFlags());
      New.cloneMemRefs(MF, Old);
    }
    for (const Operand &O : I.Operands) {
      New.addOperand(MF, operand(O, MF));
      if (O.TiedDef)
        New.tieOperands(*O.TiedDef, New.getNumOperands() - 1);
    }
    return New;
  }

  MachineOperand operand(const Operand &O, const MachineFunction &MF) const {
    if (O.Block)
      return MachineOperand::CreateMBB(MF.getBlockNumbered(*O.Block));
    const unsigned Subregister = Subregisters.lookup(O.Subregister);
    if (!O.Virtual && O.Physical.empty())
      return MachineOperand::CreateImm(O.Immediate.value_or(Subregister));
    const Register Reg =
        O.Virtual ? Register::index2VirtReg(*O.Virtual) : Register(Physicals.lookup(O.Physical));
    return MachineOperand::CreateReg(Reg, O.IsDef, O.IsImplicit, /*isKill=*/false, O.IsDead,
                                     O.IsUndef, /*isEarlyClobber=*/false, Subregister);
  }

  StringMap<unsigned> Opcodes, Physicals, Subregisters;
  StringMap<const TargetRegisterClass *> Classes;
};

} // namespace satsel
