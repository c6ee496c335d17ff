// Reads what satsel answers. `src/llvm/plugin/protocol.rs` defines the format.

#pragma once

#include "llvm/Support/JSON.h"

namespace satsel {

using namespace llvm;

struct Operand {
  std::optional<int64_t> Immediate;
  /// A block's number, and a virtual register's.
  std::optional<uint64_t> Block, Virtual;
  std::string Physical;
  /// Without a register, the operand is this sub-register's index.
  std::string Subregister;
  bool IsDef = false, IsImplicit = false, IsDead = false, IsUndef = false;
  /// The index of the result whose register it must share.
  std::optional<uint64_t> TiedDef;
};

struct Instruction {
  std::string Opcode;
  bool NoFPExcept = false;
  /// Whether it has the flags and the memory operands of the instruction that it replaces.
  bool Inherits = false;
  std::vector<Operand> Operands;
};

/// Puts instructions, or none, in the place of the one at an index, or around it.
struct Edit {
  uint64_t At = 0;
  std::vector<Instruction> With;
  /// If the old instruction stays, how many of the new ones come before it.
  std::optional<uint64_t> KeptAt;
};

struct Remark {
  uint64_t At = 0;
  std::string Text;
};

struct Response {
  /// Why satsel can do nothing for this function, or for any later one.
  std::string Error;
  /// The classes of the new virtual registers, which are numbered on from the function's own.
  std::vector<std::string> Registers;
  std::vector<Edit> Edits;
  std::vector<Remark> Remarks;
};

/// Reads an array that holds the fields in order.
template <typename... Ts> bool fromArray(const json::Value &V, json::Path P, Ts &...Fields) {
  const json::Array *Items = V.getAsArray();
  if (!Items || Items->size() != sizeof...(Fields)) {
    P.report("expected an array of the fields");
    return false;
  }
  const json::Value *Next = Items->data();
  return (fromJSON(*Next++, Fields, P) && ...);
}

inline bool fromJSON(const json::Value &V, Operand &O, json::Path P) {
  return fromArray(V, P, O.Immediate, O.Block, O.Virtual, O.Physical, O.Subregister, O.IsDef,
                   O.IsImplicit, O.IsDead, O.IsUndef, O.TiedDef);
}

inline bool fromJSON(const json::Value &V, Instruction &I, json::Path P) {
  return fromArray(V, P, I.Opcode, I.NoFPExcept, I.Inherits, I.Operands);
}

inline bool fromJSON(const json::Value &V, Edit &E, json::Path P) {
  return fromArray(V, P, E.At, E.With, E.KeptAt);
}

inline bool fromJSON(const json::Value &V, Remark &R, json::Path P) {
  return fromArray(V, P, R.At, R.Text);
}

inline bool fromJSON(const json::Value &V, Response &Out, json::Path P) {
  json::ObjectMapper O(V, P);
  return O && O.mapOptional("error", Out.Error) && O.map("registers", Out.Registers) &&
         O.map("edits", Out.Edits) && O.map("remarks", Out.Remarks);
}

} // namespace satsel
