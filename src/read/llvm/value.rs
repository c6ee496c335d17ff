//! A value of LLVM IR with its type.

use smallvec::smallvec;

use super::types::Ty;
use crate::read::build::{Members, Wide};

/// A value with its type.
#[derive(Clone, Default)]
pub struct TypedValue {
    pub ty: Ty,
    /// One for each of the type's members, unless the value is unknown.
    pub members: Option<Members>,
}

impl TypedValue {
    pub fn unknown(ty: Ty) -> TypedValue {
        TypedValue { ty, members: None }
    }

    /// A value of type `ty`, which is unknown unless `members` fit that type.
    pub fn new(ty: Ty, members: Option<Members>) -> TypedValue {
        let members = members.filter(|members| fit(members, &ty));
        TypedValue { ty, members }
    }

    pub fn plain(ty: Ty, value: Option<Wide>) -> TypedValue {
        TypedValue::new(ty, value.map(|value| smallvec![value]))
    }

    /// The value, if it is a known scalar or vector.
    pub fn wide(&self) -> Option<Wide> {
        self.ty.plain().and(self.members.as_ref()?.first().copied())
    }
}

fn fit(members: &[Wide], ty: &Ty) -> bool {
    let found = members.iter().map(|member| Some(member.ty));
    ty.members().is_some_and(|wanted| wanted.iter().map(|plain| plain.wide()).eq(found))
}
