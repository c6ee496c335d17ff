//! The entries that each mnemonic, or each opcode of MIR, may mean.

use rustc_hash::FxHashMap;

use crate::machine::table::{Entry, Form, Piece, Source, Table};

#[derive(Debug, Default)]
pub struct Mnemonics(FxHashMap<String, Vec<usize>>);

impl Mnemonics {
    pub fn of_assembly(table: &Table) -> Mnemonics {
        Mnemonics::new(table, |entry| vec![entry.mnemonic().to_owned()])
    }

    pub fn of_mir(table: &Table) -> Mnemonics {
        Mnemonics::new(table, |Entry { shape, .. }| {
            let starts = shape.mir_templates().flat_map(|template| {
                let after_results = template.results().unwrap_or(0);
                starts(table, shape, &template.0[after_results..])
            });
            starts.filter_map(|text| Some(text.split_whitespace().next()?.to_owned())).collect()
        })
    }

    fn new(table: &Table, names: impl Fn(&Entry) -> Vec<String>) -> Mnemonics {
        let mut all = Mnemonics::default();
        for (index, entry) in table.entries.iter().enumerate().filter(|it| !it.1.is_expansion()) {
            for name in names(entry) {
                let entries = all.0.entry(name).or_default();
                entries.extend((entries.last() != Some(&index)).then_some(index));
            }
        }
        all
    }

    pub fn entries(&self, mnemonic: &str) -> &[usize] {
        self.0.get(mnemonic).map_or(&[], Vec::as_slice)
    }
}

/// Each way in which `pieces` may start, as far as the first space. The form of an operand may be
/// part of an opcode, as in `ADDW{b:op}`.
fn starts(table: &Table, form: &Form, pieces: &[Piece]) -> Vec<String> {
    let mut texts = vec![String::new()];
    for piece in pieces {
        let ways = match piece {
            Piece::Text(text) => vec![text.rsplit(" = ").next().unwrap_or_default().to_owned()],
            Piece::Hole { index, style } => {
                match form.parameters.get(*index).map(|it| &it.source) {
                    Some(&Source::Mode(mode)) => (table.modes[mode].forms.iter())
                        .filter_map(|(form, _)| Some(starts(table, form, &form.field(style)?.0)))
                        .flatten()
                        .collect(),
                    _ => break,
                }
            }
            Piece::Optional { .. } => break,
        };
        texts = texts
            .iter()
            .flat_map(|text| ways.iter().map(move |way| format!("{text}{way}")))
            .collect();
        if texts.iter().all(|text| text.contains(' ')) {
            break;
        }
    }
    texts
}
