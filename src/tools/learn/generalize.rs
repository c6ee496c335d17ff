//! Makes a draft more general, a step at a time. A step stands only if the rule is still proved.

use super::draft::Draft;
use super::formulas::{self, KnownValue};
use crate::ir::{Op, Shape, Value, mask};
use crate::machine::expr::integer;
use crate::machine::verify::Coverage;

const SYMBOLS: [&str; 5] = ["#a", "#b", "#c", "#d", "#e"];
/// How many choices of formulas are tried for one set of symbols.
const MAX_CHOICES: usize = 4;
/// A precondition with more parts describes the one instance rather than a kind.
const MAX_GUARDS: usize = 3;
/// The sets of widths that are tried, widest first.
const WIDTHS: [&[u32]; 4] = [&[8, 16, 32, 64], &[16, 32, 64], &[32, 64], &[8, 16, 32]];

/// The most general form found, unless none can be written and proved.
pub fn generalize(concrete: &Draft) -> Option<Draft> {
    let plain = fewest_guards(with_variables(concrete)?);
    let symbolic = with_symbols(&plain).unwrap_or_else(|| plain.clone());
    // `rules check` goes about a proof in its own way, and it has the last word.
    let mut forms = at_other_widths(&symbolic).into_iter().chain([symbolic, plain]);
    forms.find(|each| each.passes(Coverage::Usual))
}

/// Replaces the terms that both sides have by variables, largest first.
fn with_variables(concrete: &Draft) -> Option<Draft> {
    let mut draft = concrete.clone();
    let mut is_proved = false;
    for value in concrete.parts(concrete.left) {
        let is_shared =
            [draft.left, draft.right].iter().all(|&side| draft.parts(side).contains(&value));
        if is_shared && draft.dag[value].op.arity() > 0 && value != draft.left {
            let mut opened = draft.clone();
            opened.opened.insert(value);
            let opened = opened.with_facts();
            if opened.is_proved() {
                (draft, is_proved) = (opened, true);
            }
        }
    }
    (is_proved || draft.is_proved()).then_some(draft)
}

/// Drops the guards that a proved draft can do without, the earliest first. Most are idle, so they
/// are tried in runs, which are halved where they fail.
fn fewest_guards(mut draft: Draft) -> Draft {
    let mut runs = vec![draft.guards.clone()];
    while let Some(mut run) = runs.pop().filter(|run| !run.is_empty()) {
        let mut fewer = draft.clone();
        fewer.guards.retain(|guard| !run.contains(guard));
        if fewer.is_proved() {
            draft = fewer;
        } else if run.len() > 1 {
            runs.extend([run.split_off(run.len() / 2), run]);
        }
    }
    draft
}

/// Makes symbols of all the constants on the left, or else of as many as it can.
fn with_symbols(draft: &Draft) -> Option<Draft> {
    let mut constants = draft.constants(draft.left);
    constants.retain(|&constant| !is_unit(draft, constant));
    constants.truncate(SYMBOLS.len());
    let all = (constants.len() > 1).then(|| with_these_symbols(draft, &constants)).flatten();
    all.or_else(|| {
        let (mut chosen, mut best) = (Vec::new(), None);
        for &constant in &constants {
            chosen.push(constant);
            match with_these_symbols(draft, &chosen) {
                Some(more) => best = Some(more),
                None => drop(chosen.pop()),
            }
        }
        best
    })
}

/// Whether a constant is 0, 1 or all ones, which a rule mostly means as it is.
fn is_unit(draft: &Draft, constant: Value) -> bool {
    [0, 1, mask(draft.dag[constant].ty.bits())].contains(&draft.lane(constant))
}

fn with_these_symbols(draft: &Draft, constants: &[Value]) -> Option<Draft> {
    let known = |(&value, text): (&Value, &str)| KnownValue {
        text: text.to_owned(),
        ty: draft.dag[value].ty.element(),
        bits: draft.lane(value),
    };
    let symbols: Vec<KnownValue> = constants.iter().zip(SYMBOLS).map(known).collect();
    let mut symbolic = draft.clone();
    symbolic.spellings.extend(constants.iter().copied().zip(SYMBOLS.map(str::to_owned)));
    symbolic.guards.extend(formulas::conditions(&symbols));
    for (value, name) in draft.variables() {
        let (ty, facts) = (draft.dag[value].ty, draft.facts[value.index()]);
        let bounds = formulas::bounds(name, ty.element(), facts.maybe_ones(ty), &symbols);
        symbolic.guards.extend(bounds);
    }

    // A constant that only the right has is a formula of the symbols, or else stays as it is.
    let left = draft.constants(draft.left);
    let mut choices = vec![symbolic];
    for constant in draft.constants(draft.right).into_iter().filter(|each| !left.contains(each)) {
        let (ty, bits) = (draft.dag[constant].ty.element(), draft.lane(constant));
        let mut ways: Vec<_> =
            formulas::formulas(&symbols, ty, bits).into_iter().take(2).map(Some).collect();
        ways.insert(if is_unit(draft, constant) { 0 } else { ways.len() }, None);
        let with_way = |way: &Option<String>, earlier: &Draft| {
            let mut choice = earlier.clone();
            choice.spellings.extend(way.clone().map(|formula| (constant, formula)));
            choice
        };
        let combined =
            ways.iter().flat_map(|way| choices.iter().map(move |each| with_way(way, each)));
        choices = combined.take(MAX_CHOICES).collect();
    }
    let bare = |choice: &Draft| Draft { guards: draft.guards.clone(), ..choice.clone() };
    let choices = choices.iter().map(bare).chain(choices.iter().cloned());
    let mut proved = choices.filter(Draft::is_proved).map(fewest_guards);
    proved.next().filter(|each| {
        each.guards.len() <= MAX_GUARDS && constants.iter().all(|&it| each.lets_vary(it))
    })
}

fn at_other_widths(draft: &Draft) -> Option<Draft> {
    let types = draft.types();
    let mut general = draft.clone();
    for constant in [draft.left, draft.right].into_iter().flat_map(|side| draft.constants(side)) {
        let width = draft.dag[constant].ty.bits();
        let spelling = match draft.lane(constant) {
            bits if bits == width.into() => "width",
            bits if bits + 1 == width.into() => "(sub width 1)",
            bits if bits == 1 << (width - 1) => "(sign-bit)",
            _ => continue,
        };
        general.spellings.entry(constant).or_insert_with(|| spelling.to_owned());
    }
    // A number that does not fit a width would mean something else there.
    let numbers = [draft.left, draft.right]
        .into_iter()
        .flat_map(|side| draft.constants(side))
        .filter(|each| !general.spellings.contains_key(each));
    let needed = |value: Value| {
        let (ty, bits) = (draft.dag[value].ty, draft.lane(value));
        128 - bits.min(!bits & mask(ty.bits())).leading_zeros()
    };
    let words = draft.guards.iter().flat_map(|guard| guard.split([' ', ')']));
    let bounds = words.filter_map(integer).map(|bound| 128 - bound.unsigned_abs().leading_zeros());
    let least = numbers.map(needed).chain(bounds).max().unwrap_or(0);
    let moves_lanes = |op: Op| op.shape() == Shape::Structure || op.is_marker();
    let has_lanes = draft.parts(draft.left).iter().any(|&each| moves_lanes(draft.dag[each].op));
    let suits = |widths: &&[u32]| {
        !has_lanes && widths[0] >= least && types.iter().all(|ty| widths.contains(&ty.bits()))
    };
    let at = |widths| Draft { widths: Some(widths), ..general.clone() };
    WIDTHS.into_iter().filter(suits).map(at).find(Draft::is_proved).filter(|_| !types.is_empty())
}
