// Describes a machine function to satsel. `src/llvm/plugin/protocol.rs` defines the format.

#pragma once

#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Support/JSON.h"
#include "llvm/Target/TargetMachine.h"

namespace satsel {

using namespace llvm;

/// The instructions that satsel sees, by their indexes in the protocol. Debug instructions are left
/// out, so they cannot change the code.
inline std::vector<MachineInstr *> visibleInstructions(MachineFunction &MF) {
  std::vector<MachineInstr *> Visible;
  for (MachineBasicBlock &MBB : MF)
    for (MachineInstr &MI : MBB.instrs())
      if (!MI.isDebugInstr())
        Visible.push_back(&MI);
  return Visible;
}

/// A module with nothing but the function's signature and attributes.
inline std::string printHeader(const MachineFunction &MF) {
  const Function &Original = MF.getFunction();
  const TargetMachine &TM = MF.getTarget();
  Module Header("", Original.getContext());
  Header.setTargetTriple(TM.getTargetTriple());
  Header.setDataLayout(MF.getDataLayout());
  Function *F = Function::Create(Original.getFunctionType(), Function::ExternalLinkage,
                                 Original.getAddressSpace(), "f", &Header);
  F->setCallingConv(Original.getCallingConv());
  F->setAttributes(Original.getAttributes());
  for (auto [Key, Default] : {std::pair("target-cpu", TM.getTargetCPU()),
                              std::pair("target-features", TM.getTargetFeatureString())})
    if (!F->hasFnAttribute(Key) && !Default.empty())
      F->addFnAttr(Key, Default);
  BasicBlock *Entry = BasicBlock::Create(F->getContext(), "", F);
  (new UnreachableInst(F->getContext()))->insertInto(Entry, Entry->end());

  std::string Text;
  raw_string_ostream OS(Text);
  Header.print(OS, nullptr);
  return Text;
}

/// What the target keeps about the function, such as its float mode, in YAML.
inline std::string printProperties(const MachineFunction &MF) {
  std::string Text;
  raw_string_ostream OS(Text);
  std::unique_ptr<yaml::MachineFunctionInfo> Info(MF.getTarget().convertFuncInfoToYAML(MF));
  if (Info) {
    yaml::Output Out(OS);
    Out << Info;
  }
  return Text;
}

/// `printMIR` numbers the whole module's metadata for each function, which takes quadratic time
/// with debug information. So instructions are printed singly, with one tracker for the module.
inline std::string printBody(const MachineFunction &MF, ModuleSlotTracker &Slots) {
  const TargetSubtargetInfo &STI = MF.getSubtarget();
  std::string Text;
  raw_string_ostream OS(Text);
  OS.SetBuffered();
  Slots.incorporateFunction(MF.getFunction());
  for (const MachineBasicBlock &MBB : MF) {
    OS << "bb." << MBB.getNumber() << ":\nsuccessors:";
    for (const MachineBasicBlock *Next : MBB.successors())
      OS << ' ' << printMBBReference(*Next);
    OS << "\nliveins:";
    for (const auto &LiveIn : MBB.liveins_dbg())
      OS << ' ' << printReg(LiveIn.PhysReg, STI.getRegisterInfo());
    OS << '\n';
    for (const MachineInstr &MI : MBB.instrs()) {
      if (!MI.isDebugInstr())
        MI.print(OS, Slots, /*IsStandalone=*/false, /*SkipOpers=*/false, /*SkipDebugLoc=*/true,
                 /*AddNewLine=*/false, STI.getInstrInfo());
      if (MI.isBundledWithSucc() != MI.isBundledWithPred())
        OS << (MI.isBundledWithSucc() ? " {" : "\n}");
      if (!MI.isDebugInstr())
        OS << '\n';
    }
  }
  OS.flush();
  return Text;
}

/// Names may hold any bytes, and JSON only UTF-8.
inline std::string asUTF8(StringRef Text) {
  return json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text);
}

inline json::Value describe(const MachineFunction &MF, size_t Instructions,
                            const MachineBlockFrequencyInfo &MBFI, ModuleSlotTracker &Slots) {
  json::Array Frequencies;
  for (const MachineBasicBlock &MBB : MF)
    Frequencies.push_back(MBFI.getBlockFreq(&MBB).getFrequency());
  return json::Object{
      {"file", asUTF8(MF.getFunction().getParent()->getSourceFileName())},
      {"name", asUTF8(GlobalValue::dropLLVMManglingEscape(MF.getName()))},
      {"header", asUTF8(printHeader(MF))},
      {"properties", asUTF8(printProperties(MF))},
      {"body", asUTF8(printBody(MF, Slots))},
      {"instructions", Instructions},
      {"registers", MF.getRegInfo().getNumVirtRegs()},
      {"frequencies", std::move(Frequencies)},
  };
}

} // namespace satsel
