//! The table's meanings, filed so that few are tried on each goal.

use super::matcher::is_comparison;
use super::searchers::SEARCHERS;
use crate::ir::{Op, Type};
use crate::rules::{BankId, Expr, Head, Parameter, Source, Table};

#[derive(Debug, Default)]
pub struct Index {
    /// For each bank, the patterns that compute each shape of register.
    patterns: Vec<Vec<(Type, Vec<Pattern>)>>,
    /// The operations that some instruction does on two lanes at once.
    packed: Vec<(Op, Type)>,
}

/// One way in which an entry can compute a goal.
#[derive(Debug)]
pub struct Pattern {
    pub entry: usize,
    pub result: usize,
    pub by: By,
    /// A class can match only if it has one of these operators. All ones admits any class.
    pub ops: u128,
    /// Whether its matches are those of the pattern filed before it.
    pub is_like_last: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum By {
    /// The result's meaning with this index.
    Meaning(usize),
    Recipes,
    /// The one of [`SEARCHERS`] with this index.
    Searcher(usize),
}

impl Index {
    /// `is_wanted` is asked with each searcher's name.
    pub fn new(table: &Table, is_wanted: impl Fn(&str) -> bool) -> Index {
        let mut index = Index::default();
        index.patterns.resize_with(table.banks.len(), Vec::new);
        for (number, entry) in
            table.entries.iter().enumerate().filter(|(_, e)| e.shape.is_selectable)
        {
            let registers = entry.shape.parameters.iter().enumerate();
            let needed = registers.fold(0, |all, (index, each)| {
                all | u32::from(!matches!(each.source, Source::Immediate(_))) << index
            });
            for (result, output) in entry.results.iter().enumerate() {
                let mut add = |by, ops| {
                    let half = output.ty.halved().filter(|_| entry.serves_low_half);
                    for ty in [output.ty].into_iter().chain(half) {
                        let pattern =
                            Pattern { entry: number, result, by, ops, is_like_last: false };
                        index.file(table, output.place.bank, ty, pattern);
                    }
                };
                match &entry.searcher {
                    Some(name) => {
                        let searcher = SEARCHERS.iter().position(|each| each.name == name);
                        if let Some(searcher) = searcher.filter(|_| result == 0 && is_wanted(name))
                        {
                            add(By::Searcher(searcher), u128::MAX);
                        }
                    }
                    None => {
                        for (meaning, expr) in output.meanings.iter().enumerate() {
                            if expr.variables() & needed == needed {
                                add(By::Meaning(meaning), top_ops(expr));
                            }
                        }
                    }
                }
                if result == 0 && !entry.recipes.is_empty() {
                    add(By::Recipes, 1 << Op::Const as u32);
                }
                for meaning in output.meanings.iter().filter(|_| output.ty.lanes() == 2) {
                    index.packed.extend(match meaning.head {
                        Head::Op(op) if op.is_lanewise() => Some((op, output.ty)),
                        _ => None,
                    });
                }
            }
        }
        index
    }

    fn file(&mut self, table: &Table, bank: BankId, ty: Type, mut pattern: Pattern) {
        let Some(container) = table.bank(bank).container(ty) else { return };
        let shapes = &mut self.patterns[usize::from(bank.0)];
        match shapes.iter_mut().find(|(shape, _)| *shape == container) {
            Some((_, patterns)) => {
                let is_like = |last| match_alike(table, [last, &pattern]);
                pattern.is_like_last = patterns.last().is_some_and(is_like);
                patterns.push(pattern);
            }
            None => shapes.push((container, vec![pattern])),
        }
    }

    pub fn patterns(&self, bank: BankId, container: Type) -> &[Pattern] {
        let mut shapes = self.patterns[usize::from(bank.0)].iter();
        shapes.find(|(shape, _)| *shape == container).map_or(&[], |(_, patterns)| patterns)
    }

    pub fn is_packed(&self, op: Op, ty: Type) -> bool {
        self.packed.contains(&(op, ty))
    }
}

/// Whether two patterns have the same matches, as the encodings of one instruction do.
fn match_alike(table: &Table, patterns: [&Pattern; 2]) -> bool {
    let [a, b] = patterns.map(|each| {
        let (By::Meaning(index), entry) = (each.by, &table.entries[each.entry]) else {
            return None;
        };
        let takes_any = |parameter: &Parameter| match parameter.source {
            Source::Register(place) => {
                !parameter.ty.is_vector()
                    && table.bank(place.bank).container(parameter.ty) == Some(parameter.ty)
                    && table.bank(place.bank).units(parameter.ty) == 1
            }
            Source::Mode(_) => true,
            Source::Immediate(_) => false,
        };
        let parameters = &entry.shape.parameters;
        let meaning = &entry.results[each.result].meanings[index];
        parameters.iter().all(takes_any).then_some((parameters.len(), meaning))
    });
    a.is_some() && a == b
}

/// The operators by way of which the matcher can get into `pattern`, once it has looked through
/// any truncation of the subject.
fn top_ops(pattern: &Expr) -> u128 {
    let bit = |op: Op| 1u128 << op as u32;
    match (pattern.head, &pattern.operands[..]) {
        _ if pattern.is_constant => bit(Op::Const),
        (Head::Op(Op::Lo), [inner]) if !inner.fixed_type().is_vector() => {
            bit(Op::Trunc) | top_ops(inner)
        }
        (Head::Op(Op::Hi), [Expr { head: Head::Variable(_), .. }]) => u128::MAX,
        (Head::Op(op @ (Op::ZExt | Op::SExt | Op::Trunc)), [inner]) => bit(op) | top_ops(inner),
        (Head::Op(Op::And), [inner, mask]) if mask.variables() == 0 => {
            bit(Op::And) | bit(Op::ZExt) | top_ops(inner)
        }
        (Head::Op(Op::And), _) => bit(Op::And) | bit(Op::ZExt),
        (Head::Op(op @ (Op::Bitcast | Op::Splat | Op::Concat | Op::Xor)), _) => {
            bit(op) | bit(Op::Const)
        }
        (Head::Op(Op::Select), [condition, yes, no]) if is_comparison(condition) => {
            let arms = [yes, no].into_iter().filter(|arm| !arm.is_constant);
            arms.fold(bit(Op::Select), |all, arm| all | top_ops(arm))
        }
        (Head::Op(op), _) => bit(op),
        _ => u128::MAX,
    }
}
