// Reads what satsel answers. `src/llvm/plugin/protocol.rs` defines the format.

#pragma once

#include "llvm/Support/JSON.h"

namespace satsel {

using namespace llvm;

struct Operand {
  std::optional<int64_t> Immediate;
  /// A virtual register's number.
  std::optional<uint64_t> Virtual;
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
  std::vector<Operand> Operands;
};

/// Puts instructions, or none, in the place of the one at an index.
struct Edit {
  uint64_t At = 0;
  std::vector<Instruction> With;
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

inline bool fromJSON(const json::Value &V, Operand &Out, json::Path P) {
  json::ObjectMapper O(V, P);
  return O && O.map("immediate", Out.Immediate) && O.map("virtual", Out.Virtual) &&
         O.mapOptional("physical", Out.Physical) && O.mapOptional("subregister", Out.Subregister) &&
         O.mapOptional("def", Out.IsDef) && O.mapOptional("implicit", Out.IsImplicit) &&
         O.mapOptional("dead", Out.IsDead) && O.mapOptional("undef", Out.IsUndef) &&
         O.map("tied_def", Out.TiedDef);
}

inline bool fromJSON(const json::Value &V, Instruction &Out, json::Path P) {
  json::ObjectMapper O(V, P);
  return O && O.map("opcode", Out.Opcode) && O.map("nofpexcept", Out.NoFPExcept) &&
         O.map("operands", Out.Operands);
}

inline bool fromJSON(const json::Value &V, Edit &Out, json::Path P) {
  json::ObjectMapper O(V, P);
  return O && O.map("at", Out.At) && O.map("with", Out.With);
}

inline bool fromJSON(const json::Value &V, Remark &Out, json::Path P) {
  json::ObjectMapper O(V, P);
  return O && O.map("at", Out.At) && O.map("text", Out.Text);
}

inline bool fromJSON(const json::Value &V, Response &Out, json::Path P) {
  json::ObjectMapper O(V, P);
  return O && O.mapOptional("error", Out.Error) && O.map("registers", Out.Registers) &&
         O.map("edits", Out.Edits) && O.map("remarks", Out.Remarks);
}

} // namespace satsel
