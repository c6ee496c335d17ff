//! Reads a function's first line: its convention, attributes and parameters.

use super::attributes::Attributes;
use super::operands::Operand;
use super::statements::Numbering;
use super::types::{self, Ty};
use super::{Module, Reader};
use crate::ir::{Dialect, Function, InputFacts, Passed, Signature};
use crate::read::Fault;
use crate::read::build::Members;
use crate::read::lex::{self, Cursor, Kind, Token};

/// The signature alone of the function whose first line this is. Its results are inputs too.
pub fn interface<'a>(
    line: &'a str,
    module: &'a Module<'a>,
    dialect: &'a dyn Dialect,
) -> Option<Function> {
    let (tokens, mut reader) = (lex::fragment(line), Reader::new(module, dialect));
    reader.header(&tokens, &mut Numbering::default()).ok()?;
    let mut cursor = Cursor::new(&tokens);
    Attributes::take(&mut cursor);
    let result = match reader.ty(&mut cursor) {
        Ty::Void => Operand::new(Ty::Void, Some(Members::new())),
        ty => reader.inputs(ty, &Attributes::default(), InputFacts::default()),
    };
    let results = reader.passed(&result, &reader.returned, 0)?;
    let signature = Some(Signature { results, ..reader.signature? });
    Some(Function { signature, ..reader.builder.function })
}

impl<'a> Reader<'a> {
    pub(super) fn header(
        &mut self,
        tokens: &[Token<'a>],
        numbering: &mut Numbering,
    ) -> Result<(), Fault> {
        let mut cursor = Cursor::new(tokens);
        self.returned = Attributes::take(&mut cursor);
        cursor.until(|token| token.kind == Kind::Global);
        cursor.take();
        if cursor.peek() != "(" {
            return cursor.expected("the function's parameters");
        }
        let parameters = cursor.group();
        let attributes = self.module.attributes(cursor.rest());
        self.builder.refused_floats = attributes.unusual_floats;
        let convention = self.returned.convention.take().unwrap_or_else(|| "ccc".into());
        let is_kernel = convention == "amdgpu_kernel";
        let attributes = attributes.strings;
        self.signature = Some(Signature { convention, attributes, ..Signature::default() });

        for (index, mut item) in parameters.items().enumerate() {
            if item.eat("...") {
                self.signature = None;
                continue;
            } else if !types::starts_type(&item) {
                return item.expected("a parameter's type");
            }
            let ty = self.ty(&mut item);
            let attributes = Attributes::take(&mut item);
            let name = numbering.name(item.rest().last().map(|token| token.text));
            let facts =
                InputFacts { uniform: is_kernel || attributes.inreg, ..InputFacts::default() };
            let parameter = self.inputs(ty, &attributes, facts);
            let passed = self.passed(&parameter, &attributes, index);
            match (&mut self.signature, passed) {
                (Some(signature), Some(passed)) => signature.parameters.extend(passed),
                _ => self.signature = None,
            }
            self.declare(name.clone(), item.offset())?;
            self.define(&name, parameter, &attributes, 0);
        }
        Ok(())
    }

    /// Completes the signature with what the function returns.
    pub(super) fn pass_result(&mut self, result: &Operand) {
        let passed = self.passed(result, &self.returned, 0);
        match (&mut self.signature, passed) {
            (Some(signature), Some(passed)) => signature.results = passed,
            _ => self.signature = None,
        }
    }

    /// How a parameter or result is passed, if it is known and is passed like any other.
    fn passed(
        &self,
        value: &Operand,
        attributes: &Attributes,
        index: usize,
    ) -> Option<Vec<Passed>> {
        let &Attributes { extension, inreg, is_special: false, .. } = attributes else {
            return None;
        };
        let members = value.members.as_ref()?.iter().zip(value.ty.members()?);
        let pieces = members.flat_map(|(&member, &types::Plain { kind, is_vector, .. })| {
            let passed = move |&value| Passed {
                value,
                source_index: index,
                kind,
                is_vector,
                extension,
                inreg,
            };
            self.builder.pieces(member).iter().map(passed)
        });
        Some(pieces.collect())
    }
}
