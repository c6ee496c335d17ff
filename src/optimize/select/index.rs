//! An index of the table's meanings by bank, type and operator, so that few are tried on each goal.

use smallvec::SmallVec;

use super::filter::Filter;
use super::searchers::SEARCHERS;
use super::subjects::SubjectOutline;
use crate::ir::{Op, Type, set_bits};
use crate::machine::expr::Head;
use crate::machine::table::{BankId, Form, Parameter, Source, Table};
use crate::optimize::egraph::TRUTH_TABLE;

#[derive(Debug, Default)]
pub struct Index {
    /// For each bank, the patterns that compute each shape of register.
    patterns: Vec<Vec<(Type, PatternBucket)>>,
    /// The operations that some instruction does on two lanes at once.
    packed: Vec<(Op, Type)>,
    /// For each mode, its selectable forms' meanings, by form and meaning.
    forms: Vec<Vec<(usize, usize, Filter)>>,
    /// The loads and stores with several results. They have no patterns, since they are made from
    /// two instructions after selection.
    pub compound_accesses: Vec<usize>,
}

/// Patterns, in the table's order.
#[derive(Debug)]
struct PatternBucket {
    patterns: Vec<Pattern>,
    /// For each operator, the patterns that a subject with it may match, as a bit set.
    by_op: Vec<Vec<u64>>,
}

/// One way in which an entry can compute a goal.
#[derive(Debug)]
pub struct Pattern {
    pub entry: usize,
    pub result: usize,
    pub by: By,
    /// Patterns in one bucket that have the same number here have the same matches.
    pub likeness: usize,
    pub filter: Filter,
    /// Whether it is the plain result of an entry that is worth having only for its flags.
    pub is_by_product: bool,
    pub reads: Reads,
}

/// The registers that an instruction reads however its operands are written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reads {
    pub is_any: bool,
    /// A bit for each bank.
    banks: u64,
}

impl Reads {
    fn of(form: &Form, modes: &[Reads]) -> Reads {
        let each = form.parameters.iter().map(|parameter| match parameter.source {
            Source::Register(place) => Reads { is_any: true, banks: 1 << place.bank.0 },
            Source::Mode(mode) => modes[mode],
            Source::Immediate(_) => Reads::default(),
        });
        each.fold(Reads::default(), |all, each| Reads {
            is_any: all.is_any | each.is_any,
            banks: all.banks | each.banks,
        })
    }

    fn either(self, other: Reads) -> Reads {
        Reads { is_any: self.is_any & other.is_any, banks: self.banks & other.banks }
    }

    /// `banks` has a bit for each.
    pub fn has_any(self, banks: u64) -> bool {
        self.banks & banks != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub enum By {
    /// The result's meaning with this index.
    Meaning(usize),
    Recipes,
    /// A `bitop3` node, whose operands and table are the entry's four operands.
    TruthTable,
    /// The one of [`SEARCHERS`] with this index.
    Searcher(usize),
}

impl Index {
    /// It leaves out the entries at `disabled`. `is_wanted` is asked with each searcher's name.
    pub fn new(table: &Table, disabled: &[usize], is_wanted: impl Fn(&str) -> bool) -> Index {
        let mut index = Index::default();
        let mut mode_reads = Vec::new();
        for mode in &table.modes {
            let forms = mode.forms.iter().enumerate().filter(|(_, (form, _))| form.is_selectable);
            let reads = forms.clone().map(|(_, (form, _))| Reads::of(form, &mode_reads));
            mode_reads.push(reads.reduce(Reads::either).unwrap_or_default());
            let meanings = forms.flat_map(|(form, (_, meanings))| {
                meanings
                    .iter()
                    .enumerate()
                    .map(move |(meaning, expr)| (form, meaning, Filter::of(expr)))
            });
            index.forms.push(meanings.collect());
        }
        index.patterns.resize_with(table.banks.len(), Vec::new);
        for (number, entry) in table.selectable(disabled) {
            if entry.address.is_some() && entry.results.len() > 1 {
                index.compound_accesses.push(number);
                continue;
            }
            let registers = entry.shape.parameters.iter().enumerate();
            let needed = registers.fold(0, |all, (index, each)| {
                let is_given = entry.address_operand() == Some(index);
                all | u32::from(!is_given && !matches!(each.source, Source::Immediate(_))) << index
            });
            let reads = Reads::of(&entry.shape, &mode_reads);
            for (result, output) in entry.results.iter().enumerate() {
                let is_by_product = result == 0 && table.has_trait(entry, "for-flags");
                let mut add = |by, filter| {
                    let half = output.ty.halved().filter(|_| entry.serves_low_half);
                    for ty in [output.ty].into_iter().chain(half) {
                        let pattern = Pattern {
                            entry: number,
                            result,
                            by,
                            filter,
                            is_by_product,
                            reads,
                            likeness: 0,
                        };
                        index.file(table, output.place.bank, ty, pattern);
                    }
                };
                match &entry.searcher {
                    Some(name) if name == TRUTH_TABLE => {
                        if result == 0 {
                            add(By::TruthTable, Filter::by_top(Op::Bitop3.bit()));
                        }
                    }
                    Some(name) => {
                        let searcher = SEARCHERS.iter().position(|each| each.name == name);
                        if let Some(searcher) = searcher.filter(|_| result == 0 && is_wanted(name))
                        {
                            add(By::Searcher(searcher), Filter::ANY);
                        }
                    }
                    None => {
                        for (meaning, expr) in output.meanings.iter().enumerate() {
                            if expr.variables() & needed == needed {
                                let filter = match entry.shape.starts_sums {
                                    true => Filter::by_top(Op::Add.bit()),
                                    false => Filter::of(expr),
                                };
                                add(By::Meaning(meaning), filter);
                            }
                        }
                    }
                }
                if result == 0 && !entry.recipes.is_empty() {
                    add(By::Recipes, Filter::by_top(Op::Const.bit()));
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
        let at = shapes.iter().position(|(shape, _)| *shape == container).unwrap_or_else(|| {
            shapes.push((
                container,
                PatternBucket { patterns: Vec::new(), by_op: vec![Vec::new(); Op::ALL.len()] },
            ));
            shapes.len() - 1
        });
        let PatternBucket { patterns, by_op } = &mut shapes[at].1;
        let like = patterns.last().filter(|last| match_alike(table, [last, &pattern]));
        pattern.likeness = like.map_or(patterns.len(), |last| last.likeness);
        for op in set_bits(pattern.filter.tops()) {
            by_op[op].resize(patterns.len() / 64 + 1, 0);
            by_op[op][patterns.len() / 64] |= 1 << (patterns.len() % 64);
        }
        patterns.push(pattern);
    }

    /// The patterns for a shape of register whose filters admit a subject. What computes a wider
    /// value serves its truncation by a view, so it is not matched again.
    pub fn patterns(
        &self,
        bank: BankId,
        container: Type,
        outline: SubjectOutline,
    ) -> SmallVec<[&Pattern; 32]> {
        let mut buckets = self.patterns[usize::from(bank.0)].iter();
        let mut admitted = SmallVec::<[&Pattern; 32]>::new();
        if let Some((_, PatternBucket { patterns, by_op })) =
            buckets.find(|each| each.0 == container)
        {
            let sets: SmallVec<[_; 8]> = set_bits(outline.own).map(|op| &by_op[op]).collect();
            for (word, patterns) in patterns.chunks(64).enumerate() {
                let set = sets.iter().fold(0, |all, set| all | set.get(word).unwrap_or(&0));
                let filed = set_bits(set).map(|bit| &patterns[bit]);
                admitted.extend(filed.filter(|pattern| pattern.filter.admits(&outline)));
            }
        }
        admitted
    }

    pub fn forms(&self, mode: usize) -> &[(usize, usize, Filter)] {
        &self.forms[mode]
    }

    /// Whether some instruction is selected from `bitop3` nodes.
    pub fn reads_truth_tables(&self) -> bool {
        let mut patterns = self.patterns.iter().flatten().flat_map(|(_, bucket)| &bucket.patterns);
        patterns.any(|pattern| matches!(pattern.by, By::TruthTable))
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
        (!entry.is_pinned && parameters.iter().all(takes_any))
            .then_some((parameters.len(), meaning))
    });
    a.is_some() && a == b
}
