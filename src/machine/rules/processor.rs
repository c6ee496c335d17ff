//! Reads the declarations of a processor, and of its extensions and cores.

use super::syntax::{Arguments, Parsed, Sexp, Span, atoms};
use crate::diagnostic::suggestion;
use crate::machine::table::{Core, ExtensionSet, IsaExtension, Processor};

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
    let names = |key| atoms(arguments.items(key));
    Ok(Processor {
        name: name.atom()?.to_owned(),
        span,
        family: family.atom()?.to_owned(),
        features: names("features")?,
        costs: names("costs")?,
        architectures: names("architectures")?,
        has_vectors: arguments.is("vector-machine"),
        node_percent: arguments.number::<u8>("node-percent", 100)?.into(),
        extensions: Vec::new(),
        cores: Vec::new(),
    })
}

impl Processor {
    /// `(extension NAME... :implies NAMES :directive TEXT)`
    pub(super) fn add_extensions(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["implies", "directive"])?;
        let others = self.implied_by(arguments.items("implies"))?;
        let directive = arguments.get("directive").map(Sexp::text).transpose()?;
        for name in atoms(arguments.positional)? {
            let Some(own) = ExtensionSet::checked_shl(1, self.extensions.len() as u32) else {
                return span.fail(format!("more than {} extensions", ExtensionSet::BITS));
            };
            let directive = directive.map(str::to_owned);
            self.extensions.push(IsaExtension { name, implied: own | others, directive });
        }
        Ok(())
    }

    /// `(core NAME... :extensions NAMES :costs STEMS)`
    pub(super) fn add_core(&mut self, items: &[Sexp]) -> Parsed<()> {
        let arguments = Arguments::new(items, &["extensions", "costs"])?;
        self.cores.push(Core {
            names: atoms(arguments.positional)?,
            costs: [self.costs.clone(), atoms(arguments.items("costs"))?].concat(),
            extensions: self.implied_by(arguments.items("extensions"))?,
        });
        Ok(())
    }

    fn implied_by<'a>(&self, mut names: impl Iterator<Item = &'a Sexp>) -> Parsed<ExtensionSet> {
        names.try_fold(0, |all, item| {
            let name = item.atom()?;
            let Some(extension) = self.extensions.iter().find(|it| it.name == name) else {
                let hint = suggestion(name, self.extensions.iter().map(|it| &*it.name));
                return item.span.fail(format!("no earlier extension is `{name}`{hint}"));
            };
            Ok(all | extension.implied)
        })
    }
}
