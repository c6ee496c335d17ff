//! Answers the readers' questions from a machine's table.

use super::decode::{Slot, decode};
use super::views::low_bits;
use crate::ir::{
    Dag, DagFacts, Dialect, Facts, PhysicalRegister, Selected, SelectedOperand, Type, Value,
};
use crate::machine::asm::meanings;
use crate::machine::table::{Category, Holds};
use crate::machine::target::Machine;

impl Dialect for Machine {
    fn pointer_bits(&self, address_space: u32) -> u32 {
        self.family().pointer_bits(address_space)
    }

    fn knows_layout(&self, triple: Option<&str>, data_layout: Option<&str>) -> bool {
        let known = &self.table().known;
        match data_layout {
            Some(layout) => layout.split('-').all(|each| known.has(Category::DataLayout, each)),
            None => known.platform(triple).is_some(),
        }
    }

    fn intrinsic(&self, dag: &mut Dag, name: &str, operands: &[Value], ty: Type) -> Option<Value> {
        let intrinsic = self.table().intrinsics.iter().find(|each| {
            let suffix = name.strip_prefix(&each.name);
            suffix.is_some_and(|suffix| suffix.split('.').skip(1).all(is_type_suffix))
                && suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
                && each.meaning.fixed_type() == ty
                && each.parameters.iter().copied().eq(operands.iter().map(|&each| dag[each].ty))
        })?;
        Some(intrinsic.meaning.build(dag, operands))
    }

    fn register_class_type(&self, class: &str) -> Option<Type> {
        self.family().register_class_type(class)
    }

    fn subregister(&self, name: &str) -> Option<(u32, u32)> {
        self.family().subregister(name)
    }

    fn physical_register(&self, name: &str) -> PhysicalRegister {
        let backend = self.family().backend();
        match self.bank_of_class(name).map(|bank| self.table().bank(bank)) {
            Some(bank) if bank.holds == Holds::Flags => {
                PhysicalRegister::Flags { conditions: bank.named.len() }
            }
            _ if backend.zero_registers.contains(&name) => PhysicalRegister::Zero,
            _ if backend.exec_mask.contains(&name) => PhysicalRegister::ExecMask,
            _ if backend.float_mode == name => PhysicalRegister::FloatMode,
            _ => PhysicalRegister::Other,
        }
    }

    fn clears_upper_bits(&self, opcode: &str, class: &str) -> bool {
        self.bank_of_class(class).is_some_and(|bank| self.table().bank(bank).clears_upper_bits)
            && !self.entries_with_opcode(opcode).is_empty()
    }

    fn instruction(
        &self,
        dag: &mut Dag,
        selected: &Selected,
        sources: &[Value],
        conditions: &[Value],
    ) -> Option<Vec<Value>> {
        if let Some(bits) = self.constant(selected) {
            return Some(vec![dag.constant(Type::new(selected.results[0].size, 1)?, bits)]);
        }
        let decoded = decode(self, selected)?;
        let read = &mut |dag: &mut Dag, slot: &Slot, ty: Type| match *slot {
            Slot::Register { index, is_mask } => {
                let held = dag[sources[index]].ty;
                let fits = if is_mask { held == Type::BOOL } else { ty.size() <= held.size() };
                fits.then(|| low_bits(dag, sources[index], ty))
            }
            Slot::Condition(number) => conditions.get(usize::from(number)).copied(),
            Slot::Fixed | Slot::Pinned(_) | Slot::Opaque(_) => None,
        };
        let values = meanings(self.table(), dag, &decoded.instruction, read)?;
        let value_of = |is_it: &dyn Fn(Slot) -> bool| {
            values[decoded.results.iter().position(|&slot| is_it(slot))?]
        };
        let mut results = Vec::new();
        for (position, result) in selected.results.iter().enumerate() {
            let is_it = |slot| matches!(slot, Slot::Register { index, .. } if index == position);
            results.push(match result.fixed {
                Some(_) => dag.constant(Type::BOOL, 0),
                None => value_of(&is_it)?,
            });
        }
        results.extend((0..).map_while(|number| value_of(&|slot| slot == Slot::Condition(number))));
        Some(results)
    }
}

impl Machine {
    /// What is known of the one result, of type `ty`, of a load with this opcode, at any address.
    pub fn loaded_facts(&self, opcode: &str, ty: Type) -> Option<Facts> {
        let mut entries =
            self.entries_with_opcode(opcode).iter().map(|&it| &self.table().entries[it]);
        let entry = entries.find(|it| it.address.is_some() && it.results.len() == 1)?;
        let (result, mut dag) = (Some(&entry.results[0]).filter(|it| it.ty == ty)?, Dag::default());
        let operands: Vec<_> = entry.shape.parameters.iter().map(|it| dag.input(it.ty)).collect();
        let value = result.meanings.first()?.build(&mut dag, &operands);
        let mut facts = DagFacts::new(&dag, []);
        facts.forward(|_, _| true);
        Some(facts.into_vec()[value.index()]).filter(|&it| it != Facts::unknown(ty))
    }

    /// The bits that an instruction makes, if it is one of llc's pseudo-instructions for that.
    pub fn constant(&self, selected: &Selected) -> Option<u128> {
        let is_constant = self.family().backend().constants.contains(&selected.opcode);
        match (&selected.results[..], &selected.sources[..]) {
            ([_], &[SelectedOperand::Immediate(bits)]) if is_constant => Some(bits as u128),
            _ => None,
        }
    }
}

/// Whether a part of an intrinsic's name is a type, as `v8i16` and `f32` are.
fn is_type_suffix(part: &str) -> bool {
    part.replacen('f', "i", 1).parse::<Type>().is_ok()
}
