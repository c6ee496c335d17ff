//! Reads the declaration of a processor.

use super::syntax::{Arguments, Parsed, Sexp, Span};
use crate::machine::table::Processor;

/// `(processor NAME :family NAME :features NAMES :costs NAMES OPTION...)`. `check_feature` refuses
/// a feature that is not declared.
pub fn parse(
    items: &[Sexp],
    span: Span,
    check_feature: impl Fn(&Sexp) -> Parsed<()>,
) -> Parsed<Processor> {
    const KEYS: &[&str] = &["family", "features", "costs", "architectures", "is", "node-percent"];
    let arguments = Arguments::new(items, KEYS)?;
    let ([name], Some(family)) = (arguments.positional, arguments.get("family")) else {
        return span.fail("expected `(processor NAME :family NAME OPTION...)`");
    };
    arguments.check_properties(&["vector-machine"])?;
    arguments.items("features").try_for_each(check_feature)?;
    let names = |key| -> Parsed<Vec<String>> {
        arguments.items(key).map(|each| each.atom().map(str::to_owned)).collect()
    };
    Ok(Processor {
        name: name.atom()?.to_owned(),
        span,
        family: family.atom()?.to_owned(),
        features: names("features")?,
        costs: names("costs")?,
        architectures: names("architectures")?,
        has_vectors: arguments.is("vector-machine"),
        node_percent: arguments.number::<u8>("node-percent", 100)?.into(),
    })
}
