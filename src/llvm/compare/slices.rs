//! Small functions cut out of a large one, in which a win may show again.
//!
//! A slice starts from the statements that a win's instructions came from, and takes in some of
//! their operands and users. What lies beyond becomes its parameters and results. Statements of
//! different blocks stay in different blocks, since llc selects one block at a time, and
//! some slices are loops, in which it selects otherwise.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::Function;
use crate::llvm::uniformity::uniform_locals;
use crate::machine::table::Table;
use crate::read::{LocalId, Outline, StatementId, TextStatement};

/// How many levels of operands, and of users, a slice may take in.
const OPERAND_LEVELS: [usize; 7] = [0, 1, 2, 3, 4, 6, 9];
const USER_LEVELS: [usize; 3] = [0, 1, 3];
/// A slice stops growing at this many statements.
const MAX_STATEMENTS: usize = 40;

/// How much of the statements' surroundings a slice imitates.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Setting {
    /// Its results are the values that none of its statements reads.
    Bare,
    /// So are those that other statements read, which llc then cannot fold away.
    AllUses,
    /// It is also a loop, which loads anew the operands that are not from an earlier block.
    Loop,
}

const SETTINGS: [Setting; 3] = [Setting::Bare, Setting::AllUses, Setting::Loop];

/// Slices by their text, shortest first.
pub type Slices = BTreeMap<SliceText, SliceOrigin>;

/// A function without its name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SliceText {
    pub length: usize,
    result: String,
    /// From its parameters on.
    rest: String,
}

pub struct SliceOrigin {
    /// The number of the function that it is cut from.
    pub function: usize,
    kept: BTreeSet<StatementId>,
    setting: Setting,
}

impl SliceText {
    pub fn named(&self, name: &str) -> String {
        format!("define {} @{name}{}", self.result, self.rest)
    }
}

pub struct Slicer<'a> {
    number: usize,
    outline: &'a Outline<'a>,
    /// The locals that all threads share, where the target keeps those in registers of their own.
    is_uniform: SecondaryMap<LocalId, bool>,
}

impl<'a> Slicer<'a> {
    pub fn new(
        table: &Table,
        number: usize,
        function: &Function,
        outline: &'a Outline<'a>,
    ) -> Self {
        let is_uniform = uniform_locals(table, function, outline);
        Slicer { number, outline, is_uniform }
    }

    /// The slices around `seeds`.
    pub fn around(&self, seeds: &[StatementId]) -> Slices {
        let outline = self.outline;
        let operands = |id| {
            outline.operands(id).filter_map(|local| outline.locals[local].definition).collect()
        };
        let seeds = seeds.iter().copied().filter(|&id| self.can_stand_alone(id)).collect();
        let mut slices = Slices::new();
        for up in USER_LEVELS {
            let with_users = self.grown(&seeds, up, |id| outline.users(id).to_vec());
            for down in OPERAND_LEVELS {
                let kept = &self.grown(&with_users, down, operands);
                slices.extend(SETTINGS.into_iter().filter_map(|it| self.slice(kept, it)));
            }
        }
        slices
    }

    /// The slices that lack a half, a quarter or an eighth of the statements of `slice`.
    pub fn within(&self, slice: &SliceOrigin) -> Slices {
        let all = Vec::from_iter(slice.kept.iter().copied());
        let parts = [2, 4, 8].into_iter().flat_map(|count| all.chunks(all.len().div_ceil(count)));
        let without = |part: &[_]| all.iter().copied().filter(|id| !part.contains(id)).collect();
        parts.filter_map(|part| self.slice(&without(part), slice.setting)).collect()
    }

    fn grown(
        &self,
        start: &BTreeSet<StatementId>,
        levels: usize,
        neighbours: impl Fn(StatementId) -> Vec<StatementId>,
    ) -> BTreeSet<StatementId> {
        let mut kept = start.clone();
        for _ in 0..levels {
            let more = kept.iter().flat_map(|&id| neighbours(id));
            let more = more.filter(|&id| self.can_stand_alone(id) && !kept.contains(&id));
            let more: Vec<_> = more.take(MAX_STATEMENTS.saturating_sub(kept.len())).collect();
            kept.extend(more);
        }
        kept
    }

    /// Whether a statement needs nothing of its function and module but its operands and types.
    fn can_stand_alone(&self, id: StatementId) -> bool {
        let TextStatement { opcode, global, is_pure, .. } = self.outline.statements[id];
        match (opcode, global) {
            ("call", Some(callee)) => callee.starts_with("@llvm."),
            (_, Some(_)) => false,
            _ => is_pure || matches!(opcode, "load" | "store" | "extractvalue"),
        }
    }

    /// The function of the `kept` statements.
    fn slice(
        &self,
        kept: &BTreeSet<StatementId>,
        setting: Setting,
    ) -> Option<(SliceText, SliceOrigin)> {
        let outline = self.outline;
        let is_result = |&id: &StatementId| {
            let inside = outline.users(id).iter().filter(|&user| kept.contains(user)).count();
            outline.statements[id].result.is_some()
                && (inside == 0 || setting > Setting::Bare && inside < outline.users(id).len())
        };
        let results: Vec<_> = kept.iter().copied().filter(is_result).collect();
        let blocks: BTreeSet<_> = kept.iter().map(|&id| outline.statements[id].block).collect();
        let is_returned = results.len() == 1 && blocks.len() == 1 && setting != Setting::Loop;

        let mut names = FxHashMap::<LocalId, String>::default();
        let (mut parameters, mut lines) = (Vec::new(), Vec::new());
        let (mut result, mut end) = ("void".to_owned(), "ret void".to_owned());
        let mut block = *blocks.first()?;
        let is_reloaded = |local: LocalId| {
            let block = outline.locals[local].definition.map(|id| outline.statements[id].block);
            setting == Setting::Loop && block >= blocks.first().copied()
        };
        if setting == Setting::Loop {
            parameters.extend(["ptr %in", "i1 inreg %again"].map(str::to_owned));
            lines.extend(["  br label %loop", "loop:"].map(str::to_owned));
        }
        for (number, &id) in kept.iter().enumerate() {
            let statement = &outline.statements[id];
            if std::mem::replace(&mut block, statement.block) != block {
                parameters.push(format!("i1 inreg %c{number}"));
                lines.push(format!("  br i1 %c{number}, label %b{number}, label %exit"));
                lines.push(format!("b{number}:"));
            }
            for local in outline.operands(id) {
                if names.contains_key(&local) {
                    continue;
                }
                let (name, ty) = (format!("%a{}", names.len()), outline.locals[local].ty?);
                let shared = if self.is_uniform[local] { " inreg" } else { "" };
                match is_reloaded(local) {
                    true => lines.push(format!("  {name} = load volatile {ty}, ptr %in")),
                    false => parameters.push(format!("{ty}{shared} {name}")),
                }
                names.insert(local, name);
            }
            let operation = outline.renamed(id, |local| names[&local].clone());
            let Some(local) = statement.result else {
                lines.push(format!("  {operation}"));
                continue;
            };
            names.insert(local, format!("%v{number}"));
            lines.push(format!("  %v{number} = {operation}"));
            if results.contains(&id) {
                let ty = outline.locals[local].ty?;
                match is_returned {
                    true => (result, end) = (ty.to_string(), format!("ret {ty} %v{number}")),
                    false => lines.push(format!("  store volatile {ty} %v{number}, ptr %out")),
                }
            }
        }
        parameters.extend((!is_returned && !results.is_empty()).then(|| "ptr %out".to_owned()));
        if blocks.len() > 1 {
            lines.extend(["  br label %exit", "exit:"].map(str::to_owned));
        }
        if setting == Setting::Loop {
            lines.extend(["  br i1 %again, label %loop, label %end", "end:"].map(str::to_owned));
        }
        let length = lines.iter().filter(|line| line.starts_with(' ')).count() + 1;
        let mut rest = format!("({})", parameters.join(", "));
        for attribute in
            outline.signature.attributes.iter().filter(|it| it.key.starts_with("target-"))
        {
            let _ = write!(rest, " \"{}\"=\"{}\"", attribute.key, attribute.value);
        }
        let _ = writeln!(rest, " {{\n{}\n  {end}\n}}", lines.join("\n"));
        let origin = SliceOrigin { function: self.number, kept: kept.clone(), setting };
        Some((SliceText { length, result, rest }, origin))
    }
}

#[cfg(test)]
mod tests {
    use cranelift_entity::EntityRef;

    use super::*;
    use crate::machine::target::Target;

    #[test]
    fn a_slice_keeps_loads_blocks_and_which_values_are_uniform() {
        let text = "define amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %n, i1 %c) {
              %id = call i32 @llvm.amdgcn.workitem.id.x()
              %q = getelementptr i32, ptr addrspace(1) %p, i32 %id
              %x = load i32, ptr addrspace(1) %q, align 4, !dbg !7
              br i1 %c, label %then, label %end
            then:
              %y = tail call i32 @llvm.umin.i32(i32 %x, i32 %n) #2
              call void @g(i32 %x, i32 %y)
              br label %end
            end:
              ret void\n}";
        let machine = "gfx950".parse::<Target>().unwrap().load(&[]).unwrap();
        let dump = crate::read::functions("", text);
        let (function, outline) = dump.outline(0, &machine).unwrap();
        let slices =
            Slicer::new(machine.table(), 0, &function, &outline).around(&[StatementId::new(4)]);
        let texts: Vec<_> = slices.keys().map(|slice| slice.named("s")).collect();
        assert_eq!(
            texts[0],
            "define i32 @s(i32 %a0, i32 inreg %a1) {
  %v0 = tail call i32 @llvm.umin.i32(i32 %a0, i32 %a1)
  ret i32 %v0\n}\n"
        );
        let with_the_load =
            "define void @s(ptr addrspace(1) %a0, i1 inreg %c1, i32 inreg %a2, ptr %out) {
  %v0 = load i32, ptr addrspace(1) %a0, align 4
  store volatile i32 %v0, ptr %out
  br i1 %c1, label %b1, label %exit
b1:
  %v1 = tail call i32 @llvm.umin.i32(i32 %v0, i32 %a2)
  store volatile i32 %v1, ptr %out
  br label %exit
exit:
  ret void\n}\n";
        assert!(texts.iter().any(|text| text == with_the_load), "{}", texts.concat());
    }
}
