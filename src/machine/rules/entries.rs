//! Reads the forms that describe instructions and their operands.

use super::syntax::{Arguments, Parsed, Sexp, Span, atoms};
use super::typing::Scope;
use crate::diagnostic::suggestion;
use crate::ir::Type;
use crate::machine::expr::{Dimensions, Expr, Variable};
use crate::machine::table::*;

const COST_KEYS: [&str; 4] = ["instructions", "issue", "latency", "bytes"];
/// The largest figure in a cost, small enough that sums of costs cannot overflow.
const MAX_COST: u32 = 2_000;

impl Table {
    /// `(instruction TEXT... :in (PARAMETER...) :out (OUTPUT...) OPTION...)`
    pub(super) fn add_instruction(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        const KEYS: &[&str] = &[
            "in",
            "out",
            "at",
            "if",
            "is",
            "mir",
            "tie",
            "build",
            "searcher",
            "class",
            "instructions",
            "issue",
            "latency",
            "bytes",
        ];
        let arguments = Arguments::new(items, KEYS)?;
        if arguments.positional.iter().flat_map(Sexp::text).any(|line| self.variant.lacks(line)) {
            return Ok(());
        }
        let (parameters, mut scope) = self.parameters(arguments.items("in"))?;
        arguments.get("class").map(Sexp::atom).transpose()?;
        let mut names: Vec<&str> = parameters.iter().map(|each| each.name.as_str()).collect();
        let mut results = Vec::new();
        for output in arguments.items("out") {
            let [name, place, ty, meanings @ ..] = output.list()? else {
                return output.span.fail("expected `(NAME BANK TYPE MEANING...)`");
            };
            let (place, ty) = (self.place(place)?, parse_type(ty)?);
            let meanings = meanings.iter().map(|each| fixed(&mut scope, each, ty));
            let meanings = meanings.collect::<Parsed<_>>()?;
            names.push(name.atom()?);
            results.push(Output { place, ty, meanings, tied: None });
        }
        if let Some(tie) = arguments.get("tie") {
            let tied = parameters.iter().position(|each| Some(&*each.name) == tie.as_atom());
            match (tied, results.first_mut()) {
                (Some(_), Some(result)) => result.tied = tied,
                _ => return tie.span.fail("expected the operand that the first result overwrites"),
            }
        }
        let lines = arguments.positional.iter().map(Sexp::text).collect::<Parsed<Vec<_>>>()?;
        if lines.is_empty() {
            return span.fail("expected the instruction's text");
        }
        let template = |text: &str, at| Template::parse(&self.variant.respell(text), &names, at);
        let mut fields = vec![(String::new(), template(&lines.join("\n"), span)?)];
        for mir in arguments.all("mir") {
            fields.push(("mir".to_owned(), template(mir.text()?, mir.span)?));
        }
        let count = lines.len().min(MAX_COST as usize) as u32;
        let bytes = (4 * count).min(MAX_COST);
        let default = Cost { instructions: count, issue: count, latency: count, bytes };
        let recipes = match results.first() {
            Some(result) => arguments.all("build").map(|each| recipe(each, &parameters, result.ty)),
            None => return span.fail("an instruction needs a result under `:out`"),
        }
        .collect::<Parsed<_>>()?;
        let sources = parameters.iter().flat_map(|each| self.banks_of(&each.source));
        let banks: Vec<_> = sources.chain(results.iter().map(|each| each.place.bank)).collect();
        let is_pinned = banks.iter().any(|&bank| self.bank(bank).is_pinned());
        let address = arguments.get("at").map(|at| address(&mut scope, at, &parameters));
        if address.is_some() != banks.iter().any(|&bank| self.bank(bank).is_memory()) {
            return span.fail("an instruction has `:at` if and only if it reads or writes memory");
        }
        let is_list = matches!(&parameters[..], [a, b, ..]
            if matches!(a.source, Source::Register(_)) && (&a.source, a.ty) == (&b.source, b.ty));
        if arguments.is("reads-list") && !is_list {
            return span
                .fail("a list is the first two operands, in registers of one bank and type");
        }
        let shape = self.shape(&arguments, parameters, fields, &mut scope, default)?;
        self.entries.push(Entry {
            span,
            shape,
            results,
            address: address.transpose()?,
            is_pinned,
            recipes,
            searcher: arguments.get("searcher").map(Sexp::atom).transpose()?.map(str::to_owned),
            line_count: lines.len(),
            extension: None,
            keeps_upper_bits: arguments.is("keeps-upper"),
            serves_low_half: arguments.is("serves-low-half"),
            reads_list: arguments.is("reads-list"),
        });
        Ok(())
    }

    /// `(mode NAME TYPE (form TEXT (PARAMETER...) MEANING... OPTION...)...)`
    pub(super) fn add_mode(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let [name, ty, forms @ ..] = items else {
            return span.fail("expected `(mode NAME TYPE FORM...)`");
        };
        let mut mode = Mode { name: name.atom()?.to_owned(), ty: parse_type(ty)?, forms: vec![] };
        for form in forms {
            let arguments = match form.as_call() {
                Some(("form", items)) => Arguments::new(items, &[])?,
                _ => return form.span.fail("expected `(form ...)`"),
            };
            let [text, parameters, meanings @ ..] = arguments.positional else {
                return form.span.fail("expected `(form TEXT (PARAMETER...) MEANING)`");
            };
            if meanings.is_empty() {
                return form.span.fail("this form has no meaning");
            }
            let (parameters, mut scope) = self.parameters(parameters.list()?.iter())?;
            let names: Vec<&str> = parameters.iter().map(|each| each.name.as_str()).collect();
            let is_style = |&(key, value): &(&str, &Sexp)| match key {
                "if" | "is" => false,
                "class" => value.as_atom().is_none(),
                _ => !COST_KEYS.contains(&key),
            };
            let styles = arguments.options().filter(is_style);
            let fields = ([("", text)].into_iter().chain(styles))
                .map(|(key, text)| {
                    Ok((key.into(), Template::parse(text.text()?, &names, text.span)?))
                })
                .collect::<Parsed<_>>()?;
            let meanings = meanings.iter().map(|each| fixed(&mut scope, each, mode.ty));
            let meanings = meanings.collect::<Parsed<_>>()?;
            let form = self.shape(&arguments, parameters, fields, &mut scope, Cost::default())?;
            mode.forms.push((form, meanings));
        }
        self.modes.push(mode);
        Ok(())
    }

    /// `(intrinsic NAME TYPE ((PARAMETER TYPE)...) MEANING :for MNEMONIC :suffix SUFFIX)`
    pub(super) fn add_intrinsic(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["for", "suffix"])?;
        let [name, ty, declared, meaning] = arguments.positional else {
            return span.fail("expected `(intrinsic NAME TYPE ((PARAMETER TYPE)...) MEANING)`");
        };
        let (mut scope, mut parameters) = (Scope::default(), Vec::new());
        for parameter in declared.list()? {
            let [name, ty] = parameter.list()? else {
                return parameter.span.fail("expected `(NAME TYPE)`");
            };
            let (name, ty) = (name.atom()?.to_owned(), parse_type(ty)?);
            scope.declare(Variable { name, ty: ty.into(), is_constant: false }, span)?;
            parameters.push(ty);
        }
        let meaning = fixed(&mut scope, meaning, parse_type(ty)?)?;
        let word = |key| Ok(arguments.get(key).map(Sexp::atom).transpose()?.map(str::to_owned));
        let (name, mnemonic): (_, Option<String>) = (name.atom()?.to_owned(), word("for")?);
        let mnemonic = mnemonic.map(|usual| self.variant.respell(&usual).into_owned());
        let suffix = word("suffix")?.unwrap_or_default();
        self.intrinsics.push(Intrinsic { name, parameters, meaning, mnemonic, suffix });
        Ok(())
    }

    /// `(llc-knows RULE...)`
    pub(super) fn add_llc_rules(&mut self, items: &[Sexp], _: Span) -> Parsed<()> {
        atoms(items).map(|names| self.llc_rules.extend(names))
    }

    /// `(llc-misses RULE...)`
    pub(super) fn add_llc_misses(&mut self, items: &[Sexp], _: Span) -> Parsed<()> {
        atoms(items).map(|names| self.llc_misses.extend(names))
    }

    /// `(llc-lacks MNEMONIC... TEXT...)`
    pub(super) fn add_lacking(&mut self, items: &[Sexp], _: Span) -> Parsed<()> {
        for item in items {
            let usual = item.as_atom().map_or_else(|| item.text(), Ok)?;
            self.lacking.push(self.variant.respell(usual).into_owned());
        }
        Ok(())
    }

    /// `(encoding NAME TO-CODE TO-VALUE)`
    pub(super) fn add_encoding(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let [name, to_code, to_value] = items else {
            return span.fail("expected `(encoding NAME TO-CODE TO-VALUE)`");
        };
        let (mut scope, ty) = (Scope::default(), Type::int(64));
        for name in ["n", "previous"].map(str::to_owned) {
            scope.declare(Variable { name, ty: ty.into(), is_constant: true }, span)?;
        }
        let (to_code, to_value) =
            (fixed(&mut scope, to_code, ty)?, fixed(&mut scope, to_value, ty)?);
        self.encodings.push(Encoding { name: name.atom()?.to_owned(), to_code, to_value });
        Ok(())
    }

    /// `(cost MNEMONIC :issue N :latency N :bytes N)` changes every entry with that mnemonic.
    pub(super) fn override_cost(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &COST_KEYS[1..])?;
        let [name] = arguments.positional else {
            return span.fail("expected `(cost MNEMONIC :issue N :latency N :bytes N)`");
        };
        let mnemonic = name.atom()?;
        let is_meant = |entry: &Entry| entry.is_called(mnemonic);
        if !self.entries.iter().any(is_meant) {
            let hint = suggestion(mnemonic, self.entries.iter().map(Entry::mnemonic));
            return name.span.fail(format!("this processor has no `{mnemonic}`{hint}"));
        }
        let figures = parse_cost(&arguments)?;
        for entry in self.entries.iter_mut().filter(|entry| is_meant(entry)) {
            entry.shape.own_cost = figures.or(entry.shape.own_cost);
            entry.shape.cost = figures.unwrap_or(entry.shape.cost);
        }
        Ok(())
    }

    /// `(cost-class NAME :issue N :latency N :bytes N)` declares a class, or changes its members.
    pub(super) fn set_cost_class(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &COST_KEYS[1..])?;
        let [name] = arguments.positional else {
            return span.fail("expected `(cost-class NAME :issue N :latency N)`");
        };
        let (name, figures) = (name.atom()?, parse_cost(&arguments)?);
        let Some(class) = self.cost_class_named(name) else {
            self.cost_classes.push((name.to_owned(), figures));
            return Ok(());
        };
        self.cost_classes[class.0].1 = figures.or(self.cost_classes[class.0].1);
        let forms = self.modes.iter_mut().flat_map(|mode| &mut mode.forms).map(|(form, _)| form);
        for form in self.entries.iter_mut().map(|entry| &mut entry.shape).chain(forms) {
            if form.cost_class == Some(class) {
                form.cost = form.own_cost.or(figures).unwrap_or(form.cost);
            }
        }
        Ok(())
    }

    fn cost_class_named(&self, name: &str) -> Option<CostClassId> {
        self.cost_classes.iter().position(|(each, _)| each == name).map(CostClassId)
    }

    /// The class that `:class NAME` gives. With a string, `:class` is one of a form's texts.
    fn cost_class(&self, arguments: &Arguments) -> Parsed<Option<CostClassId>> {
        let Some(word) = arguments.all("class").filter(|each| each.text().is_err()).last() else {
            return Ok(None);
        };
        let name = word.atom()?;
        self.cost_class_named(name).map(Some).map_or_else(
            || {
                let hint = suggestion(name, self.cost_classes.iter().map(|(each, _)| &**each));
                word.span.fail(format!("unknown cost class `{name}`{hint}"))
            },
            Ok,
        )
    }

    fn shape(
        &mut self,
        arguments: &Arguments,
        parameters: Vec<Parameter>,
        fields: Vec<(String, Template)>,
        scope: &mut Scope,
        default: Cost,
    ) -> Parsed<Form> {
        let guards = arguments.all("if").map(|guard| fixed(scope, guard, Type::BOOL));
        let guards = guards.collect::<Parsed<_>>()?;
        let mut own_cost = parse_cost(arguments)?;
        // In place of a class, a number is the latency of an instruction that belongs to none.
        let cost_class = match arguments.get("class").and_then(|it| it.number::<u32>().ok()) {
            Some(cycles) => {
                own_cost.latency.get_or_insert(cycles.min(MAX_COST));
                None
            }
            None => self.cost_class(arguments)?,
        };
        let class_cost = cost_class.map(|class| self.cost_classes[class.0].1).unwrap_or_default();
        let cost = own_cost.or(class_cost).unwrap_or(default);
        let traits = self.traits(arguments, "is")?;
        let is_selectable = !arguments.is("read-only");
        let mut form = Form {
            parameters,
            fields,
            guards,
            cost,
            cost_class,
            own_cost,
            traits,
            is_selectable,
            starts_sums: arguments.is("starts-sums"),
        };
        // A form that only wraps another mode has that mode's other styles too.
        if let [Parameter { source: Source::Mode(inner), .. }] = form.parameters[..] {
            let styles = self.modes[inner].forms.iter().flat_map(|(form, _)| &form.fields);
            for (style, _) in styles {
                if form.field(style).is_none() {
                    let hole = Piece::Hole { index: 0, style: style.clone() };
                    form.fields.push((style.clone(), Template(vec![hole])));
                }
            }
        }
        Ok(form)
    }

    /// Reads `(NAME MODE)`, `(NAME BANK TYPE)` and `(NAME imm TYPE [LEAST MOST])`.
    fn parameters<'a>(
        &self,
        declared: impl Iterator<Item = &'a Sexp>,
    ) -> Parsed<(Vec<Parameter>, Scope)> {
        let (mut parameters, mut scope) = (Vec::new(), Scope::default());
        for parameter in declared {
            let is_imm = |word: &Sexp| word.as_atom() == Some("imm");
            let (name, ty, source) = match parameter.list()? {
                [name, mode] => {
                    let word = mode.atom()?;
                    let Some(index) = self.modes.iter().rposition(|each| each.name == word) else {
                        let hint = suggestion(word, self.modes.iter().map(|each| &*each.name));
                        return mode.span.fail(format!("unknown mode `{word}`{hint}"));
                    };
                    (name, self.modes[index].ty, Source::Mode(index))
                }
                [name, word, ty] if is_imm(word) => {
                    (name, parse_type(ty)?, Source::Immediate(None))
                }
                [name, word, ty, least, most] if is_imm(word) => {
                    let range = least.number()?..=most.number()?;
                    (name, parse_type(ty)?, Source::Immediate(Some(range)))
                }
                [name, place, ty] => (name, parse_type(ty)?, Source::Register(self.place(place)?)),
                _ => return parameter.span.fail("expected `(NAME BANK TYPE)` or `(NAME MODE)`"),
            };
            let (name, is_constant) =
                (name.atom()?.to_owned(), matches!(source, Source::Immediate(_)));
            let fits = match source {
                Source::Register(place) => self.bank(place.bank).container(ty).is_some(),
                _ => !is_constant || ty.size() <= 64,
            };
            if !fits {
                return parameter.span.fail(format!("this operand cannot hold {ty}"));
            }
            let variable = Variable { name: name.clone(), ty: ty.into(), is_constant };
            scope.declare(variable, parameter.span)?;
            parameters.push(Parameter { name, ty, source });
        }
        Ok((parameters, scope))
    }

    /// Reads `BANK` or `BANK.REGISTER`.
    pub(super) fn place(&self, sexp: &Sexp) -> Parsed<Place> {
        let word = sexp.atom()?;
        let (name, register) = word.split_once('.').unwrap_or((word, ""));
        let Some(bank) = self.bank_named(name) else {
            return sexp.span.fail(format!("unknown bank `{name}`"));
        };
        let pinned = self.bank(bank).named.iter().find(|(name, _)| name == register);
        if pinned.is_none() && !register.is_empty() {
            return sexp.span.fail(format!("`{name}` has no register `{register}`"));
        }
        Ok(Place { bank, pinned: pinned.map(|(_, number)| *number) })
    }
}

/// An operand of any type, or an expression of 64 bits.
fn address(scope: &mut Scope, sexp: &Sexp, parameters: &[Parameter]) -> Parsed<Expr> {
    let operand = parameters.iter().find(|each| Some(&*each.name) == sexp.as_atom());
    fixed(scope, sexp, operand.map_or(Type::int(64), |it| it.ty))
}

/// `(OPERAND... :if CONDITION...)`, in terms of the constant `wanted`.
fn recipe(sexp: &Sexp, parameters: &[Parameter], ty: Type) -> Parsed<Recipe> {
    let arguments = Arguments::new(sexp.list()?, &["if"])?;
    if arguments.positional.len() != parameters.len() {
        return sexp.span.fail("a recipe gives one expression for each operand");
    }
    let mut scope = Scope::default();
    scope
        .declare(Variable { name: "wanted".into(), ty: ty.into(), is_constant: true }, sexp.span)?;
    let operands = (arguments.positional.iter().zip(parameters))
        .map(|(each, parameter)| fixed(&mut scope, each, parameter.ty))
        .collect::<Parsed<_>>()?;
    let guards = arguments.all("if").map(|guard| fixed(&mut scope, guard, Type::BOOL));
    Ok(Recipe { operands, guards: guards.collect::<Parsed<_>>()? })
}

/// An expression of type `ty` in which every type is fixed and well formed.
fn fixed(scope: &mut Scope, sexp: &Sexp, ty: Type) -> Parsed<Expr> {
    let mut expr = scope.typed(sexp, ty.into())?;
    scope.solve(sexp.span)?;
    scope.finish(&mut expr, sexp.span)?;
    if scope.unknown_count() > 0 {
        return sexp.span.fail("a type is open; write one, as in `(trunc:i16 x)`");
    }
    if !expr.is_well_typed(&Dimensions::default()) {
        return sexp.span.fail("an operator here does not exist at its types");
    }
    expr.fold_constants(&Dimensions::default(), &|_| None);
    Ok(expr)
}

fn parse_type(sexp: &Sexp) -> Parsed<Type> {
    sexp.atom()?.parse().or_else(|()| sexp.span.fail("expected a type, such as i32 or v4i16"))
}

pub(super) fn parse_cost(arguments: &Arguments) -> Parsed<PartialCost> {
    let figure = |key| {
        let Some(value) = arguments.get(key) else { return Ok(None) };
        match value.number()? {
            figure @ 0..=MAX_COST => Ok(Some(figure)),
            _ => value.span.fail(format!("a cost is at most {MAX_COST}")),
        }
    };
    Ok(PartialCost {
        instructions: figure("instructions")?,
        issue: figure("issue")?,
        latency: figure("latency")?,
        bytes: figure("bytes")?,
    })
}
