//! Reads a function's first line: its linkage, convention, attributes and parameters.

use super::Globals;
use super::attributes::Attributes;
use super::globals::attribute_list;
use super::reader::IrReader;
use super::statements::Numbering;
use super::types::{self, Plain, Ty};
use super::value::TypedValue;
use crate::ir::{Attribute, Dialect, Function, InputFacts, Passed, Signature};
use crate::read::Fault;
use crate::read::build::Members;
use crate::read::lex::{self, Cursor, Token, TokenKind};

/// The words before the result's type that speak of the symbol, and not of the result.
const SYMBOL_KEYWORDS: [&str; 15] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "external",
    "dso_local",
    "dso_preemptable",
    "default",
    "hidden",
    "protected",
    "dllimport",
    "dllexport",
];

/// The signature alone of the function whose header this is. Its results are inputs too.
pub fn interface<'a>(
    line: &'a str,
    globals: &'a Globals<'a>,
    dialect: &'a dyn Dialect,
) -> Option<Function> {
    let mut reader = IrReader::new(globals, dialect);
    let tokens = lex::fragment(line);
    reader.header(&tokens, &mut Numbering::default()).ok()?;
    let mut cursor = Cursor::new(&tokens);
    Attributes::take(&mut cursor);
    let result = match reader.ty(&mut cursor) {
        Ty::Void => TypedValue::new(Ty::Void, Some(Members::new())),
        ty => reader.inputs(ty, &Attributes::default(), InputFacts::default()),
    };
    reader.pass_result(&result);
    Some(Function { signature: reader.signature, ..reader.builder.function })
}

impl<'a> IrReader<'a> {
    pub(super) fn header(
        &mut self,
        tokens: &[Token<'a>],
        numbering: &mut Numbering,
    ) -> Result<(), Fault> {
        let mut cursor = Cursor::new(tokens);
        cursor.eat("define");
        let leading;
        (self.returned, leading) = taking(&mut cursor, Attributes::take);
        let (result, written) = taking(&mut cursor, |cursor| self.ty(cursor));
        cursor.until(|token| token.kind == TokenKind::Global);
        let name = cursor.take();
        if cursor.peek() != "(" {
            return cursor.expected("the function's parameters");
        }
        let parameters = cursor.group();
        let attributes = self.globals.attributes(cursor.rest());
        let missing = |group| format!("the attribute group {group} is missing, and taken as empty");
        self.builder.function.notes.extend(attributes.missing_groups.iter().map(missing));
        self.builder.refused_floats = attributes.unusual_floats;
        self.set_options(&attributes.all);
        self.attributes.clone_from(&attributes.all);
        let convention = self.returned.convention.take().unwrap_or_else(|| "ccc".into());
        let mut signature = Signature {
            is_unnamed: name.bytes().skip(1).all(|byte| byte.is_ascii_digit()),
            triple: self.globals.triple.map(str::to_owned),
            data_layout: self.globals.data_layout.map(str::to_owned),
            attributes: attributes.all,
            ..Signature::default()
        };
        for attribute in attribute_list(leading) {
            if SYMBOL_KEYWORDS.contains(&attribute.key.as_str()) {
                signature.attributes.push(attribute);
            } else if [&*attribute.key, &attribute.value].concat() != convention {
                signature.value_attributes.push(attribute);
            }
        }
        self.resolve_comdat(&mut signature.attributes, name);
        add_type(&mut signature, &result, written);

        let is_kernel = convention == "amdgpu_kernel";
        for (index, mut item) in parameters.items().enumerate() {
            if item.eat("...") {
                signature.opaque_type.get_or_insert_with(|| "...".into());
                continue;
            } else if !types::starts_type(&item) {
                return item.expected("a parameter's type");
            }
            let at_type = item;
            let (ty, written) = taking(&mut item, |item| self.ty(item));
            add_type(&mut signature, &ty, written);
            let (attributes, written) = taking(&mut item, Attributes::take);
            signature.value_attributes.extend(attribute_list(written));
            let name = numbering.name(item.rest().last().map(|token| token.text));
            let facts =
                InputFacts { uniform: is_kernel || attributes.inreg, ..InputFacts::default() };
            let parameter = self.inputs(ty, &attributes, facts);
            signature.parameters.extend(self.passed(&parameter, &attributes, index));
            self.declare(name.clone(), item.offset())?;
            self.name(&name, &parameter, &attributes, 0);
            let parameter = self.promised_parameter(parameter, &attributes, at_type);
            self.define(&name, parameter, &attributes, 0);
            self.parameters.push(name);
        }
        self.signature = Some(Signature { convention, ..signature });
        Ok(())
    }

    /// Completes the signature with what the function returns.
    pub(super) fn pass_result(&mut self, result: &TypedValue) {
        let results = self.passed(result, &self.returned, 0);
        // A constant that is not understood has a type that could be held, and yet no value.
        let is_unread = result.members.is_none();
        self.signature.take_if(|signature| is_unread && signature.opaque_type.is_none());
        if let Some(signature) = &mut self.signature {
            signature.results = results;
        }
    }

    /// Names the group of a bare `comdat`, which is the function's own, and adds the group's kind.
    fn resolve_comdat(&self, attributes: &mut Vec<Attribute>, function: &str) {
        let is_comdat = |each: &&mut Attribute| each.key == "comdat" && !each.is_string;
        let Some(comdat) = attributes.iter_mut().find(is_comdat) else { return };
        let group = if comdat.value.is_empty() { function } else { &comdat.value };
        comdat.value = lex::unquote(group.get(1..).unwrap_or_default()).into_owned();
        let value = self.globals.comdat_kind(&comdat.value).to_owned();
        attributes.push(Attribute { key: "comdat-kind".into(), value, is_string: false });
    }

    /// The pieces of a parameter or result, or none if it cannot be held.
    fn passed(
        &self,
        value: &TypedValue,
        attributes: &Attributes,
        source_index: usize,
    ) -> Vec<Passed> {
        let &Attributes {
            extension,
            inreg,
            is_sret,
            is_swift_self,
            is_noalias,
            dereferenceable,
            ..
        } = attributes;
        let types = value.ty.members().unwrap_or_default();
        let is_in_homogeneous_array = value.ty.array_element().is_some()
            && types
                .windows(2)
                .all(|pair| Plain { address_space: pair[1].address_space, ..pair[0] } == pair[1]);
        let members = value.members.iter().flatten().zip(types);
        let pieces = members.flat_map(|(&member, &Plain { kind, is_vector, lanes, .. })| {
            self.builder.pieces(member).iter().enumerate().map(move |(index, &value)| Passed {
                value,
                source_index,
                kind,
                is_vector,
                lanes,
                is_first_piece: index == 0,
                is_in_homogeneous_array,
                extension,
                inreg,
                is_sret,
                is_swift_self,
                is_noalias,
                dereferenceable,
            })
        });
        pieces.collect()
    }
}

fn add_type(signature: &mut Signature, ty: &Ty, written: &[Token]) {
    match ty.members() {
        Some(members) => {
            // A convention treats all pointers alike.
            let plain = |ty: &Plain| Plain { address_space: ty.address_space.and(Some(0)), ..*ty };
            signature.types.extend(members.iter().map(|ty| plain(ty).to_string()));
        }
        None => _ = signature.opaque_type.get_or_insert_with(|| lex::one_line(written)),
    }
}

/// What `take` returns, and the tokens that it took.
fn taking<'t, 'a, T>(
    cursor: &mut Cursor<'t, 'a>,
    take: impl FnOnce(&mut Cursor<'t, 'a>) -> T,
) -> (T, &'t [Token<'a>]) {
    let before = cursor.rest();
    let taken = take(cursor);
    (taken, &before[..before.len() - cursor.rest().len()])
}
