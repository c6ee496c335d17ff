//! Holds a signature against the lists of what is known, before a convention is applied to it.

use super::convention::{Callee, Layout};
use super::declined::Declined;
use super::machine::Machine;
use super::symbol::Symbol;
use crate::ir::{Function, Signature};
use crate::machine::table::{Category, Platform, Restriction};

impl Machine {
    /// How a function is called, if all that bears on that is known.
    pub fn layout(&self, function: &Function, signature: &Signature) -> Result<Layout, Declined> {
        self.admitted_layout(function, signature, &[])
    }

    /// The same for code that others wrote, which may honour more attributes than ours does.
    pub fn layout_to_check(
        &self,
        function: &Function,
        signature: &Signature,
    ) -> Result<Layout, Declined> {
        self.admitted_layout(function, signature, &[Category::CheckedAttribute])
    }

    /// A string attribute may also be on one of the `further` lists.
    fn admitted_layout(
        &self,
        function: &Function,
        signature: &Signature,
        further: &[Category],
    ) -> Result<Layout, Declined> {
        let platform = self.platform(signature)?;
        self.admit(signature, further)?;
        let restrictions = self.restrictions(signature)?;
        let (processor, table) = (self.processor(), self.table());
        let callee = Callee { processor, table, platform, function, signature };
        let layout = self.family().layout(callee)?;
        // Without its usual registers, llc passes a value in some other way.
        for slot in layout.parameters.iter().chain(&layout.results) {
            let bank = self.table().bank_named(slot.bank).expect("conventions name real banks");
            let forbids = |each: &&Restriction| {
                each.banks.contains(&bank)
                    || slot.registers.iter().any(|&number| each.registers.contains(&(bank, number)))
            };
            if let Some(restriction) = restrictions.iter().find(forbids) {
                return Err(Declined::Restricted(restriction.cause.clone()));
            }
        }
        let symbol = Symbol::new(&function.name, signature, platform.object_format)?;
        Ok(Layout { symbol, restrictions, ..layout })
    }

    /// What a function's triple, attributes and `"target-features"` forbid it to use. A triple or
    /// a feature that is not known might forbid anything, and is an error.
    pub fn restrictions(&self, signature: &Signature) -> Result<Vec<Restriction>, Declined> {
        let (known, platform) = (&self.table().known, self.platform(signature)?);
        let mut restrictions = Vec::new();
        if !platform.reserved.is_empty() {
            let cause = signature.triple.clone().unwrap_or_default();
            let registers = platform.reserved.clone();
            restrictions.push(Restriction { cause, registers, ..Restriction::default() });
        }
        for feature in signature.features() {
            if !platform.is_foreign && self.restriction(feature).is_none() {
                self.require(Category::Feature, feature)?;
            }
        }
        let applies = |Restriction { cause, .. }: &&Restriction| {
            signature.features().any(|feature| feature == cause)
                || signature.attributes.iter().any(|attribute| attribute.key == *cause)
        };
        restrictions.extend(known.restrictions.iter().filter(applies).cloned());
        Ok(restrictions)
    }

    fn platform(&self, signature: &Signature) -> Result<&Platform, Declined> {
        let triple = signature.triple.as_deref();
        let unknown = || Declined::Triple(triple.unwrap_or_default().to_owned());
        self.table().known.platform(triple).ok_or_else(unknown)
    }

    fn admit(&self, signature: &Signature, further: &[Category]) -> Result<(), Declined> {
        for specification in signature.data_layout.iter().flat_map(|layout| layout.split('-')) {
            self.require(Category::DataLayout, specification)?;
        }
        self.require(Category::Convention, &signature.convention)?;
        for attribute in &signature.attributes {
            let list =
                if attribute.is_string { Category::StringAttribute } else { Category::Keyword };
            let name = attribute.to_string();
            let is_further = further.iter().any(|&it| self.table().known.has(it, &name));
            if self.restriction(&attribute.key).is_none() && !(attribute.is_string && is_further) {
                self.require(list, &name)?;
            }
        }
        for attribute in &signature.value_attributes {
            self.require(Category::ValueAttribute, &attribute.to_string())?;
        }
        if let Some(ty) = &signature.opaque_type {
            return Err(Declined::Unknown(Category::Type, ty.clone()));
        }
        signature.types.iter().try_for_each(|ty| self.require(Category::Type, ty))
    }

    fn restriction(&self, cause: &str) -> Option<&Restriction> {
        self.table().known.restrictions.iter().find(|each| each.cause == cause)
    }

    fn require(&self, category: Category, name: &str) -> Result<(), Declined> {
        let is_known = self.table().known.has(category, name);
        is_known.then_some(()).ok_or_else(|| Declined::Unknown(category, name.to_owned()))
    }
}
