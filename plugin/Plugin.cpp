// A pass that hands each function's selected MIR to satsel, and applies the edits that come back.
//
// `satsel plugin` builds this, and defines SATSEL_VERSION and SATSEL_PASSES: the passes, one of
// each target, after which it runs.

#include "Child.h"
#include "Editor.h"
#include "Request.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineOptimizationRemarkEmitter.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include <atomic>
#include <dlfcn.h>

using namespace llvm;
using namespace satsel;

namespace {

class SatselPass : public MachineFunctionPass {
public:
  static inline char ID = 0;

  SatselPass() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &AU) const override {
    AU.setPreservesCFG();
    AU.addRequired<MachineBlockFrequencyInfoWrapperPass>();
    AU.addRequired<MachineOptimizationRemarkEmitterPass>();
    MachineFunctionPass::getAnalysisUsage(AU);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    // A pass after which this one runs may run again once registers are allocated.
    if (HasFailed || !MF.getRegInfo().isSSA() || skipFunction(MF.getFunction()))
      return false;
    Expected<bool> Changed = improve(MF);
    if (Changed)
      return *Changed;
    // A diagnostic would end the build under -Werror. Link-time optimization has many threads.
    const std::string Cause = toString(Changed.takeError());
    if (!HasFailed.exchange(true))
      WithColor::warning(errs(), "satsel") << "the code is left as it is: " << Cause << '\n';
    return false;
  }

  bool doFinalization(Module &) override {
    Satsel.reset();
    Slots.reset();
    return false;
  }

private:
  /// The program is a link beside this library, so a build needs nothing on its PATH.
  static std::string program() {
    Dl_info Library{};
    dladdr(&ID, &Library);
    SmallString<256> Path(sys::path::parent_path(Library.dli_fname));
    sys::path::append(Path, "satsel");
    return Path.str().str();
  }

  Expected<Response> ask(const MachineFunction &MF, size_t Instructions) {
    if (!Satsel) {
      Slots = std::make_unique<ModuleSlotTracker>(MF.getFunction().getParent(),
                                                  /*ShouldInitializeAllMetadata=*/false);
      Satsel = std::make_unique<Child>();
      if (Error Failure = Satsel->start(program(), SATSEL_VERSION))
        return Failure;
    }
    const auto &MBFI = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    Expected<std::string> Line = Satsel->ask(describe(MF, Instructions, MBFI, *Slots));
    if (!Line)
      return Line.takeError();
    return json::parse<Response>(*Line, "satsel's answer");
  }

  Expected<bool> improve(MachineFunction &MF) {
    const std::vector<MachineInstr *> Visible = visibleInstructions(MF);
    Expected<Response> Reply = ask(MF, Visible.size());
    if (!Reply)
      return Reply.takeError();
    if (!Reply->Error.empty())
      return createStringError(Reply->Error);
    if (Reply->Edits.empty() && Reply->Remarks.empty())
      return false;
    if (!Edits)
      Edits = std::make_unique<Editor>(MF.getSubtarget());
    if (Error Unknown = Edits->check(*Reply, MF, Visible.size()))
      return Unknown;

    auto &ORE = getAnalysis<MachineOptimizationRemarkEmitterPass>().getORE();
    for (const Remark &R : Reply->Remarks) {
      const MachineInstr &At = *Visible[R.At];
      ORE.emit([&] {
        return MachineOptimizationRemark("satsel", "Replaced", At.getDebugLoc(), At.getParent())
               << R.Text;
      });
    }
    Edits->apply(*Reply, MF, Visible);
    return !Reply->Edits.empty();
  }

  static inline std::atomic<bool> HasFailed = false;
  std::unique_ptr<Child> Satsel;
  std::unique_ptr<ModuleSlotTracker> Slots;
  std::unique_ptr<Editor> Edits;
};

void insertPass(TargetMachine &TM, PassManagerBase &, TargetPassConfig *Config) {
  if (TM.getOptLevel() == CodeGenOptLevel::None)
    return;
  for (const char *Name : {SATSEL_PASSES})
    if (const PassInfo *After = PassRegistry::getPassRegistry()->getPassInfo(StringRef(Name)))
      Config->insertPass(After->getTypeInfo(), &SatselPass::ID);
}

const RegisterPass<SatselPass> Registration("satsel", "Saturate, then select");
const RegisterTargetPassConfigCallback Insertion(insertPass);

} // namespace

/// Loading the library has done all that is needed, but clang and lld look for this function.
extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "satsel", SATSEL_VERSION, [](PassBuilder &) {}};
}
