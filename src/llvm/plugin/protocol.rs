//! What the plug-in and satsel say to each other, in one line of JSON each.
//!
//! An instruction is known by its index in the function, where debug instructions do not count. The
//! parts of a response are arrays of their fields, since an object takes kilobytes in LLVM's reader.

use serde::{Deserialize, Serialize};
use serde_tuple::{Deserialize_tuple, Serialize_tuple};

use crate::digest::Digest;

/// A function in selected SSA form.
#[derive(Deserialize)]
pub struct Request {
    /// The name of its source file, as the compiler was given it.
    pub file: String,
    pub name: String,
    /// A module of IR whose one function, [`Request::FUNCTION`], has its signature and attributes.
    pub header: String,
    /// The YAML of its `machineFunctionInfo`.
    pub properties: String,
    /// Its blocks, without debug information.
    pub body: String,
    /// How many instructions the body has, and how many virtual registers the function has.
    pub instructions: usize,
    pub registers: u32,
    /// How often each block runs, in a unit of the function's own.
    pub frequencies: Vec<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Response {
    /// Why nothing can be done for this function, or for any later one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The classes of the new virtual registers, which are numbered on from the function's own.
    pub registers: Vec<String>,
    pub edits: Vec<InstEdit>,
    pub remarks: Vec<Remark>,
}

/// Puts instructions, or none, in the place of one, or around it.
#[derive(Clone, Serialize_tuple, Deserialize_tuple)]
pub struct InstEdit {
    pub at: usize,
    pub with: Vec<NewInst>,
    /// If the old instruction stays, how many of the new ones come before it.
    pub kept_at: Option<usize>,
}

#[derive(Clone, Serialize_tuple, Deserialize_tuple)]
pub struct NewInst {
    pub opcode: String,
    pub nofpexcept: bool,
    /// Whether it is the access or the branch that it replaces, and has its flags and memory operands.
    pub inherits: bool,
    /// With the results first, and the implicit ones last.
    pub operands: Vec<NewOperand>,
}

/// An immediate, a block, a register or a part of one, or a sub-register's index alone. A name may
/// be empty.
#[derive(Clone, Default, Serialize_tuple, Deserialize_tuple)]
pub struct NewOperand {
    pub immediate: Option<i64>,
    pub block: Option<u32>,
    /// That of a virtual register.
    pub number: Option<u32>,
    pub physical: String,
    pub subregister: String,
    pub def: bool,
    pub implicit: bool,
    pub dead: bool,
    pub undef: bool,
    pub tied_def: Option<u32>,
}

/// An optimization remark, at the source line of an instruction.
#[derive(Clone, Serialize_tuple, Deserialize_tuple)]
pub struct Remark {
    pub at: usize,
    pub text: String,
}

impl Request {
    pub const FUNCTION: &str = "f";

    /// A file of MIR with all that is said of the function but its body.
    pub(super) fn document(&self) -> String {
        let header: String = self.header.lines().flat_map(|line| ["  ", line, "\n"]).collect();
        let keys = self.properties.lines().filter(|line| !["---", "..."].contains(line));
        let keys: String = keys.flat_map(|line| ["  ", line, "\n"]).collect();
        let name = Request::FUNCTION;
        format!(
            "--- |\n{header}...\n---\nname: {name}\nmachineFunctionInfo:\n{keys}\
             body: |\n  bb.0:\n...\n"
        )
    }

    /// Stands for all that an answer relies on. Memory operands are left out, since they may print
    /// addresses, and so are the registers that a call keeps, which depend on the callee's code.
    pub fn key(&self) -> Digest {
        let relied_on = |line| {
            let operands = str::split(line, " :: ").next().unwrap_or_default();
            let Some((before, mask)) = operands.split_once("<regmask") else {
                return (operands, "");
            };
            (before, mask.split_once('>').unwrap_or_default().1)
        };
        let lines: Vec<_> = self.body.lines().map(relied_on).collect();
        Digest::of((&self.name, &self.header, self.registers, lines))
    }
}

impl Response {
    pub fn failure(why: impl ToString) -> Response {
        Response { error: Some(why.to_string()), ..Response::default() }
    }
}
