//! Pairs the boundaries of two versions, which must be the same but for their operands.

use rustc_hash::FxHashMap;

use super::flow::{ControlFlow, is_boundary};
use super::reason::Unverifiable;
use crate::ir::Type;
use crate::read::{BareStatement, BareWord, Correspondence, Skeleton, StatementId};

/// For each boundary of the second version, that of the first.
pub type Partners = FxHashMap<StatementId, StatementId>;

pub fn partners<'a>(
    [first, second]: [&Skeleton<'a>; 2],
    mut names: Correspondence<'a>,
) -> Result<Partners, Unverifiable> {
    if !names.has_one_layout() {
        return Err(Unverifiable::Layout);
    } else if first.successors.len() != second.successors.len() {
        return Err(Unverifiable::Blocks(first.successors.len(), second.successors.len()));
    }
    let [ours, theirs] =
        [first, second].map(|it| it.statements.iter().filter(|(_, it)| is_boundary(it)));
    // Each block ends in a boundary, so one list cannot be the start of the other.
    let pairs: Vec<_> = ours.zip(theirs).collect();
    let partners: Partners = pairs.iter().map(|((a, _), (b, _))| (*b, *a)).collect();
    for ((_, a), (_, b)) in pairs {
        if !are_alike([a, b], &partners) || piece_types(first, a).ne(piece_types(second, b)) {
            return Err(Unverifiable::Boundaries(a.text.clone(), b.text.clone()));
        }
        let differ = || Unverifiable::Definitions(b.text.clone());
        let new = |promise: &str| Unverifiable::Promise {
            statement: b.text.clone(),
            promise: promise.into(),
        };
        if !names.agree(&tokens(a), &tokens(b)) {
            return Err(differ());
        } else if let Some((_, promise)) = b.promises.iter().find(|it| !a.promises.contains(it)) {
            return Err(new(promise));
        }
        for attachment in &b.metadata {
            let old = a.metadata.iter().find(|old| old[0] == attachment[0]);
            if !old.is_some_and(|old| names.agree(old, attachment)) {
                return Err(new(&attachment.join(" ")));
            }
        }
    }
    Ok(partners)
}

fn are_alike([a, b]: [&BareStatement; 2], partners: &Partners) -> bool {
    let is_alike = |pair: (&BareWord, &BareWord)| match pair {
        (BareWord::Token(x), BareWord::Token(y)) => x == y || x.starts_with(['!', '#']),
        (BareWord::Unheld(x), BareWord::Unheld(y)) => partners.get(y) == Some(x),
        (x, y) => x == y,
    };
    (a.block, a.opcode, a.words.len()) == (b.block, b.opcode, b.words.len())
        && a.words.iter().zip(&b.words).all(is_alike)
}

fn tokens<'a>(statement: &BareStatement<'a>) -> Vec<&'a str> {
    let token =
        |word: &BareWord<'a>| if let BareWord::Token(text) = word { Some(*text) } else { None };
    statement.words.iter().filter_map(token).collect()
}

fn piece_types(skeleton: &Skeleton, statement: &BareStatement) -> impl Iterator<Item = Vec<Type>> {
    let values = statement.operands.iter().map(|operand| &operand.value).chain([&statement.result]);
    values.map(|value| value.pieces.iter().map(|&piece| skeleton.function.dag[piece].ty).collect())
}

/// Values are compared as functions of the boundaries' latest results, which is right only if each
/// definition dominates its uses.
pub fn require_dominance(skeleton: &Skeleton, flow: &ControlFlow) -> Result<(), Unverifiable> {
    for (id, statement) in &skeleton.statements {
        for operand in &statement.operands {
            let Some(definition) = operand.definition else { continue };
            let block = operand.incoming.unwrap_or(statement.block);
            if !flow.dominates(skeleton.statements[definition].block, block)
                || operand.incoming.is_none() && definition >= id
            {
                return Err(Unverifiable::Undominated(statement.text.clone()));
            }
        }
    }
    Ok(())
}
