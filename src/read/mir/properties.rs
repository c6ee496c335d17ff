//! What a MIR file says of a function outside its body.

use rustc_hash::FxHashMap;

use crate::read::build::Floats;
use crate::space::is_space;

/// The keys of a function's YAML document that bear on its instructions.
#[derive(Default)]
pub struct Properties<'a> {
    /// The class of each register under `registers:`, by its number.
    pub(super) classes: FxHashMap<&'a str, &'a str>,
    /// The floats that may be flushed, or rounded in another way than to nearest.
    pub(super) refused_floats: Floats,
    /// Whether it is past the legalizer, as it must be if its registers have banks.
    pub(in crate::read) is_legalized: bool,
}

impl<'a> Properties<'a> {
    /// Reads the YAML before and after a body, in flow or in block style. A YAML parser would not
    /// do, because pasted documents have often lost their indentation.
    pub(in crate::read) fn new(yaml: [&'a str; 2], refused_floats: Floats) -> Self {
        let (mut properties, mut id) = (Properties { refused_floats, ..Self::default() }, "");
        let items = yaml.into_iter().flat_map(|text| text.split(['\n', '\r', ',', '{', '}']));
        for (key, value) in items.filter_map(|item| item.split_once(':')) {
            let key = key.trim_matches(|c| is_space(c) || c == '-');
            match (key, value.trim_matches(is_space).trim_matches('\'')) {
                ("id", number) => id = number,
                ("class", class) => _ = properties.classes.entry(id).or_insert(class),
                ("legalized" | "regBankSelected", flag) if flag.starts_with("true") => {
                    properties.is_legalized = true;
                }
                (_, "false") if key.ends_with("-denormals") => {
                    let flushed =
                        if key.starts_with("fp32") { Floats::Single } else { Floats::All };
                    properties.refused_floats = properties.refused_floats.max(flushed);
                }
                _ => {}
            }
        }
        properties
    }
}
