//! What attributes and `llvm.assume` promise about values.
//!
//! A broken promise makes its value poison. If the value is also `noundef`, or the promise is an
//! `llvm.assume`, the behaviour is undefined, and the promise is one of the function's assumptions.

use super::attributes::{Attributes, Promises};
use super::reader::IrReader;
use super::value::TypedValue;
use crate::ir::{Attribute, Flags, Op};
use crate::read::build::Wide;
use crate::read::lex::{self, Cursor};
use crate::read::{Fault, literal};

/// The function attributes that stand for a flag on every operation on floats.
const FLOAT_OPTIONS: [(&str, Flags); 5] = [
    ("no-nans-fp-math", Flags::NO_NAN),
    ("no-infs-fp-math", Flags::NO_INF),
    ("no-signed-zeros-fp-math", Flags::NO_SIGNED_ZEROS),
    ("approx-func-fp-math", Flags::APPROXIMATE),
    ("unsafe-fp-math", Flags::FAST.intersection(Flags::FREEDOMS)),
];

impl<'a> IrReader<'a> {
    /// Takes note of the function's attributes that bear on what its instructions mean.
    pub(super) fn set_options(&mut self, attributes: &[Attribute]) {
        for Attribute { key, value, .. } in attributes {
            let option = FLOAT_OPTIONS.iter().find(|(name, _)| name == key && value == "true");
            self.builder.float_flags |= option.map_or(Flags::empty(), |(_, flags)| *flags);
            self.is_null_valid |= key.replace('-', "_") == "null_pointer_is_valid";
        }
    }

    /// A parameter as its attributes qualify it. `written` is at its type.
    pub(super) fn promised_parameter(
        &mut self,
        parameter: TypedValue,
        attributes: &Attributes,
        written: Cursor,
    ) -> TypedValue {
        let mut promises = attributes.promises;
        promises.is_nonnull |= promises.is_dereferenceable && self.excludes_null(written);
        if !attributes.is_noundef && !promises.is_dereferenceable {
            return self.promised(parameter, promises);
        }
        self.assume_kept(&parameter, promises);
        parameter
    }

    /// `value`, and poison where it breaks the `promises`.
    pub(super) fn promised(&mut self, value: TypedValue, promises: Promises) -> TypedValue {
        let Some((wide, is_kept)) = value.wide().zip(self.is_kept(&value, promises)) else {
            return value;
        };
        TypedValue::plain(value.ty, self.builder.op(Op::PoisonUnless, &[is_kept, wide]))
    }

    /// Reads the argument and the operand bundles of an `llvm.assume`.
    pub(super) fn assume(&mut self, cursor: &mut Cursor<'_, 'a>) -> Result<(), Fault> {
        let arguments = self.arguments(cursor.group())?;
        arguments.into_iter().flat_map(|(all, _)| all).for_each(|each| self.builder.assume(each));
        cursor.until(|token| token.text == "[");
        if cursor.is_empty() {
            return Ok(());
        }
        for mut bundle in cursor.group().items() {
            let tag = lex::unquote(bundle.take());
            if bundle.peek() != "(" {
                continue;
            }
            let operands: Vec<Cursor> = bundle.group().items().collect();
            let number = |operand: &Cursor| literal::integer(operand.rest().last()?.text);
            let mut promises = Promises::default();
            match (&*tag, &operands[..]) {
                ("nonnull", [_]) => promises.is_nonnull = true,
                ("align", [_, bytes]) => promises.alignment = number(bytes).unwrap_or(0),
                ("dereferenceable", [pointer, bytes]) if number(bytes).is_some_and(|n| n > 0) => {
                    promises.is_nonnull = self.excludes_null(*pointer);
                }
                _ => continue,
            }
            let pointer = self.operand(&mut operands[0].clone())?;
            self.assume_kept(&pointer, promises);
        }
        Ok(())
    }

    /// Whether no object can be at the null of the pointer type that `cursor` is at.
    pub(super) fn excludes_null(&self, mut cursor: Cursor) -> bool {
        !self.is_null_valid && cursor.eat("ptr") && cursor.peek() != "addrspace"
    }

    fn assume_kept(&mut self, value: &TypedValue, promises: Promises) {
        if let Some(is_kept) = self.is_kept(value, promises) {
            self.builder.assume(is_kept);
        }
    }

    /// Whether each lane of `value` keeps the `promises`, if there are any.
    fn is_kept(&mut self, value: &TypedValue, promises: Promises) -> Option<Wide> {
        let (wide, builder) = (value.wide()?, &mut self.builder);
        let mut conditions = Vec::new();
        if promises.is_nonnull {
            conditions.push(builder.with_constant(Op::Ne, wide, 0)?);
        }
        if promises.alignment > 1 && promises.alignment.is_power_of_two() {
            let offset = builder.with_constant(Op::And, wide, promises.alignment - 1)?;
            conditions.push(builder.with_constant(Op::Eq, offset, 0)?);
        }
        if promises.excluded_classes != 0 {
            let is_excluded =
                builder.is_in_class(wide, value.ty.kind(), promises.excluded_classes)?;
            conditions.push(builder.with_constant(Op::Xor, is_excluded, 1)?);
        }
        let first = conditions.pop()?;
        conditions.into_iter().try_fold(first, |all, each| builder.op(Op::And, &[all, each]))
    }
}
