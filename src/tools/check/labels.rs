//! The statements of a file, with the labels and sections that they stand under.

use rustc_hash::{FxHashMap, FxHashSet};

use super::statements::{AsmStatement, Item};
use crate::machine::table::{Category, Known};

/// The directives that pad, with idle instructions unless they are given a filling.
pub const ALIGNMENTS: [&str; 3] = [".align", ".balign", ".p2align"];
/// The directives that change the section.
const SWITCHES: [&str; 7] =
    [".section", ".pushsection", ".popsection", ".previous", ".text", ".data", ".bss"];
/// The directives after which a symbol may be defined by another file.
const EXPORTS: [&str; 5] = [".globl", ".global", ".weak", ".weak_definition", ".weak_reference"];
/// What ends the name of a directive that opens a block of YAML, and of the one that closes it.
const METADATA: &str = "_metadata";
/// What starts a label that is no symbol.
const LOCAL: &str = ".L";

/// A place in the file is the index of the statement that follows it.
#[derive(Default)]
pub struct Statements {
    pub all: Vec<AsmStatement>,
    /// Where each label is defined, in order.
    labels: FxHashMap<String, Vec<usize>>,
    /// The places of all labels, and of those that are symbols.
    pub labelled: FxHashSet<usize>,
    pub symbols: FxHashSet<usize>,
    exported: FxHashSet<String>,
    /// The directives that change the section, in order.
    switches: Vec<usize>,
    /// The first directive that is not known.
    pub unknown: Option<usize>,
}

impl Statements {
    pub fn new(items: Vec<Item>, known: &Known) -> Statements {
        let (mut found, mut is_in_metadata) = (Statements::default(), false);
        for item in items {
            match item {
                Item::Statement(statement) if is_in_metadata => {
                    is_in_metadata = !statement.text.starts_with(".end_");
                }
                Item::Label(_) if is_in_metadata => {}
                Item::Label(name) => found.define(name),
                Item::Statement(statement) if statement.text == ".end" => break,
                Item::Statement(statement) => {
                    if let Some(name) = statement.directive() {
                        is_in_metadata = name.ends_with(METADATA) && name == statement.text;
                        found.note_directive(name, statement.operands(), known);
                    }
                    found.all.push(statement);
                }
            }
        }
        found
    }

    pub fn definitions(&self, label: &str) -> &[usize] {
        self.labels.get(label).map_or(&[], Vec::as_slice)
    }

    /// The place that `label` is certain to mean in the statement `user`. `1f` and `1b` are the
    /// nearest `1` in each direction.
    pub fn resolve(&self, label: &str, user: usize) -> Option<usize> {
        if label.starts_with(|c: char| c.is_ascii_digit()) {
            let (number, direction) = label.split_at_checked(label.len() - 1)?;
            let mut places = self.definitions(number).iter().copied();
            return match direction {
                "f" => places.find(|&place| place > user),
                "b" => places.rfind(|&place| place <= user),
                _ => None,
            };
        }
        match *self.definitions(label) {
            [place] if !self.exported.contains(label) => Some(place),
            _ => None,
        }
    }

    /// The name of the section that a place is in. After `.previous` and the like it is no real one.
    pub fn section(&self, place: usize) -> &str {
        let before = &self.switches[..self.switches.partition_point(|&switch| switch < place)];
        match before.last().map(|&switch| &self.all[switch]) {
            None => ".text",
            Some(switch) if switch.operands().contains("\"aw") => ".data",
            Some(switch) if switch.mnemonic() == ".section" => {
                switch.operands().split(',').next().unwrap_or_default().trim_matches(['"', ' '])
            }
            Some(switch) => &switch.text,
        }
    }

    /// Whether a function that runs on to this place has come to its end.
    pub fn ends_function(&self, place: usize) -> bool {
        self.all.get(place).is_none_or(|it| it.closes_function() || it.text == ".cfi_endproc")
    }

    fn define(&mut self, label: String) {
        let place = self.all.len();
        if !label.starts_with(LOCAL) {
            self.symbols.insert(place);
        }
        self.labelled.insert(place);
        self.labels.entry(label).or_default().push(place);
    }

    fn note_directive(&mut self, name: &str, operands: &str, known: &Known) {
        let lists = [Category::InertDirective, Category::Directive];
        if !lists.iter().any(|&list| known.has(list, name)) {
            self.unknown.get_or_insert(self.all.len());
        } else if SWITCHES.contains(&name) {
            self.switches.push(self.all.len());
        } else if EXPORTS.contains(&name) {
            let names = operands.split(',').map(|it| it.trim_matches(['"', ' ']).to_owned());
            self.exported.extend(names);
        } else if let (".set" | ".equ", Some((label, value))) = (name, operands.split_once(',')) {
            // This is how GCC names the start of a section's data.
            if value.replace(' ', "") == ".+0" {
                self.define(label.to_owned());
            } else {
                self.exported.insert(label.trim().to_owned());
            }
        }
    }
}

/// Whether a statement is a directive that emits nothing but idle instructions.
pub fn is_inert(statement: &AsmStatement, known: &Known) -> bool {
    let has_filling = || statement.text.split(',').nth(1).is_some_and(|it| !it.trim().is_empty());
    statement.directive().is_some_and(|name| {
        known.has(Category::InertDirective, name) && !(ALIGNMENTS.contains(&name) && has_filling())
    })
}
