//! Which values of a function of IR all threads share.

use cranelift_entity::SecondaryMap;

use crate::ir::{Function, Op};
use crate::machine::table::Table;
use crate::read::{LocalId, Outline, StatementId, TextStatement};

/// An estimate, which ignores control flow: a local is uniform unless it depends on a parameter or
/// on a call that is not known to be. It may steer costs, and nothing else. Where the target
/// has no registers for uniform values, none is.
pub fn uniform_locals(
    table: &Table,
    function: &Function,
    outline: &Outline,
) -> SecondaryMap<LocalId, bool> {
    if !table.banks.iter().any(|bank| bank.is_uniform) {
        return SecondaryMap::new();
    }
    let is_shared = |callee: &str| {
        table.producers.iter().any(|it| it.is_uniform && callee[1..].starts_with(&it.name))
    };
    let is_settled = |id: StatementId| outline.statements[id].global.is_some_and(is_shared);
    // Generic MIR names a value's bank, or the register in which it arrives.
    let place = |local: LocalId| {
        outline.generic.as_ref().and_then(|it| it.banks[local].or(it.origins[local]))
    };
    let is_shared_place = |name: &str| {
        let mut classes = table.banks.iter().filter(|it| it.is_uniform).flat_map(|it| &it.classes);
        classes.any(|class| name.trim_start_matches('$').starts_with(class.as_str()))
    };
    let is_source = |local: &LocalId| match outline.locals[*local].definition {
        _ if place(*local).is_some() => !place(*local).is_some_and(is_shared_place),
        Some(id) => {
            let TextStatement { opcode, is_pure, .. } = outline.statements[id];
            opcode == "call" && !is_pure && !is_settled(id)
        }
        None => {
            // A parameter's attributes may put operations around its input.
            let mut pieces = outline.locals[*local].pieces.iter().map(|&it| function.dag[it]);
            let mut node = pieces.next();
            while let Some(&inner) = node.as_ref().and_then(|node| node.operands().last()) {
                node = Some(function.dag[inner]);
            }
            node.is_none_or(|it| {
                it.op != Op::Input || !function.inputs[it.payload as usize].uniform
            })
        }
    };
    let mut is_uniform = SecondaryMap::with_default(true);
    let mut pending: Vec<LocalId> = outline.locals.keys().filter(is_source).collect();
    while let Some(local) = pending.pop() {
        if std::mem::take(&mut is_uniform[local]) {
            let users = outline.locals[local].users.iter().filter(|&&id| !is_settled(id));
            pending.extend(users.filter_map(|&id| outline.statements[id].result));
        }
    }
    is_uniform
}
