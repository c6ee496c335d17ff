//! The text of an instruction, with holes for its operands.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Piece {
    Text(String),
    /// `{name}` or `{name:style}`. The index counts operands, then results.
    Hole {
        index: usize,
        style: String,
    },
    /// `<<inner=default>>` is left out when `inner` reads as `default`.
    Optional {
        inner: Template,
        default: String,
    },
}

impl Template {
    /// The index of the piece that has the `=` after the results, if it names them.
    pub fn results(&self) -> Option<usize> {
        self.0.iter().position(|piece| matches!(piece, Piece::Text(text) if text.contains(" = ")))
    }

    /// Its text with `_` for each hole.
    pub fn outline(&self) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Hole { .. } => "_".to_owned(),
            Piece::Optional { inner, .. } => inner.outline(),
        };
        self.0.iter().map(piece).collect()
    }

    /// The index of each hole, and each number that stands as an operand, in their order.
    pub fn items(&self) -> Vec<Result<usize, i128>> {
        let items = |piece: &Piece| match piece {
            Piece::Text(text) => {
                text.split(',').filter_map(|it| it.trim().parse().ok()).map(Err).collect()
            }
            Piece::Hole { index, .. } => vec![Ok(*index)],
            Piece::Optional { inner, .. } => inner.items(),
        };
        self.0.iter().flat_map(items).collect()
    }

    /// The first word.
    pub fn mnemonic(&self) -> &str {
        match self.0.first() {
            Some(Piece::Text(text)) => text.split_whitespace().next().unwrap_or(""),
            _ => "",
        }
    }

    /// The first word of each line.
    pub fn mnemonics(&self) -> impl Iterator<Item = &str> {
        let texts = self.0.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(text),
            _ => None,
        });
        let later_lines = texts.flat_map(|text| text.split('\n').skip(1));
        [self.mnemonic()]
            .into_iter()
            .chain(later_lines.filter_map(|it| it.split_whitespace().next()))
    }
}
