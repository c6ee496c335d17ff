//! The term bank's contexts, and the arguments of which they are made.

use super::items::{Context, ContextArgument, EnumeratedValue, Role, ValueOrigin};
use super::store::{CONTEXT_WORK, MAX_CONTEXTS, MAX_VALUES, VALUE_WORK};
use super::{TermBank, fingerprint};
use crate::optimize::enumerate::budget::{Interruption, WorkMeter};
use crate::optimize::enumerate::compiled::{CompiledTable, Home, MAX_OPERANDS};
use crate::optimize::enumerate::components::OperandChoice;
use crate::optimize::enumerate::evaluator::ContextEvaluator;
use crate::optimize::enumerate::find::Price;
use crate::optimize::enumerate::kernel::Stride;
use crate::optimize::enumerate::row::{COLUMNS, ValueRow};

/// The description length added for a second use of a hole, for a blank, and for a computed operand
/// beside one.
const AGAIN: u8 = 1;
const BLANK: u8 = 1;
const BESIDE: u8 = 1;

/// The two groups in which arguments are offered: holes and blanks, and the rest.
const OPEN: usize = 0;
const CLOSED: usize = 1;

impl TermBank<'_> {
    /// The contexts whose description length is below `level`.
    pub fn contexts_below(&self, level: u8) -> &[Context] {
        &self.contexts[..self.starts.get(usize::from(level)).map_or(self.contexts.len(), |at| at.1)]
    }

    pub fn arguments_of(&self, context: &Context) -> impl Iterator<Item = &ContextArgument> {
        let count = self.compiled.operations[context.operation].kinds.len();
        context.arguments.into_iter().take(count).map(|at| &self.arguments[at as usize])
    }

    /// Offers, for each kind of operand, the arguments that have the description length `level`.
    pub(super) fn add_arguments(
        &mut self,
        level: u8,
        evaluator: &mut ContextEvaluator,
        meter: &mut WorkMeter,
    ) -> Result<(), Interruption> {
        let (components, compiled) = (self.components, self.compiled);
        for (kind, spellings) in compiled.kinds.iter().enumerate() {
            let first = self.arguments.len();
            let mut made = Vec::new();
            let mut add = |role, choice: OperandChoice, row: ValueRow, price, fingerprint| {
                let limits =
                    if role == Role::Blank { 0 } else { spellings[choice.spelling].limits };
                made.push((ContextArgument { role, choice, price, limits, fingerprint }, row));
            };
            if level == BLANK && !components.constants[kind].is_empty() {
                let print = fingerprint(kind);
                add(Role::Blank, OperandChoice::default(), [0; COLUMNS], Price::default(), print);
            }
            for &choice in
                components.constants[kind].iter().filter(|each| each.description_length == level)
            {
                let row = [choice.constant.unwrap_or_default(); COLUMNS];
                add(Role::Constant, choice, row, choice.price, fingerprint(row));
            }
            for &choice in
                components.registers[kind].iter().filter(|each| each.description_length <= level)
            {
                let spelling = &spellings[choice.spelling];
                let (home, size) = spelling.register.expect("it is among the registers");
                if choice.description_length == level {
                    let print = fingerprint((spelling.kernel, choice.immediate, home));
                    add(Role::Hole(home, size), choice, [0; COLUMNS], Price::default(), print);
                }
                for value in self.beside(level - choice.description_length, home, kind) {
                    let EnumeratedValue { row, defined, price, .. } = &self.values[value];
                    if *defined >= size {
                        let row = *evaluator.spell(compiled, spelling, choice.immediate, row);
                        add(Role::Value(value), choice, row, *price, fingerprint(row));
                    }
                }
            }
            meter.spend(made.len() as u32 * VALUE_WORK)?;
            self.is_full |= first > MAX_VALUES;
            made.retain(|(each, _)| each.price.total() < self.limit && first <= MAX_VALUES);
            let (open, others): (Vec<_>, Vec<_>) =
                made.into_iter().partition(|(each, _)| each.is_open());
            let ranges = [open, others].map(|group| {
                let start = self.arguments.len() as u32;
                for (argument, row) in group {
                    self.arguments.push(argument);
                    self.argument_rows.push(row);
                }
                start..self.arguments.len() as u32
            });
            self.offers[kind].push(ranges);
        }
        Ok(())
    }

    /// The values in a home that have this description length when they stand beside a hole.
    fn beside(&self, level: u8, home: Home, kind: usize) -> impl Iterator<Item = usize> {
        let is_seed = |&value: &usize| matches!(self.values[value].origin, ValueOrigin::Seed(_));
        let seeds = self.values_at(level).take_while(is_seed);
        // Conditions are few, and are nearly always such an operand, so they pay nothing extra.
        let own = if home.size(self.table) == 1 { Some(level) } else { level.checked_sub(BESIDE) };
        // A computed operand is useful only if there is room to compute the hole too. With a seed
        // in the hole, another context has the two exchanged.
        let rest = 1 + u8::from(!self.compiled.view_kinds.contains(&kind));
        let made = (own.into_iter().flat_map(|level| self.values_at(level))).filter(move |value| {
            !is_seed(value) && self.values[*value].price.total() + rest <= self.limit
        });
        seeds.chain(made).filter(move |&value| home.accepts(self.values[value].home))
    }

    /// Makes the contexts of this level.
    pub(super) fn add_contexts(&mut self, meter: &mut WorkMeter) -> Result<(), Interruption> {
        let root = self.cut.home(self.table, self.cut.root, self.cut.place);
        for &(operation, description_length) in &self.components.operations {
            let compiled = &self.compiled.operations[operation];
            let price = Price::of((!compiled.is_view()).into());
            let empty =
                Context { operation, price, description_length: self.level, ..Context::default() };
            let is_of_use = self.limit > 1
                || root.accepts(compiled.home)
                || self.components.has_views && root.bank == compiled.home.bank;
            if let Some(rest) = self.level.checked_sub(description_length).filter(|_| is_of_use) {
                self.fill(empty, 0, rest, meter)?;
            }
        }
        Ok(())
    }

    /// Fills the operands from `position` on in every way whose description length is `rest`.
    fn fill(
        &mut self,
        context: Context,
        position: usize,
        rest: u8,
        meter: &mut WorkMeter,
    ) -> Result<(), Interruption> {
        let kinds = &self.compiled.operations[context.operation].kinds;
        let Some(&kind) = kinds.get(position) else {
            self.keep(context);
            return meter.spend(CONTEXT_WORK);
        };
        let is_last = position + 1 == kinds.len();
        // A blank stands alone, and the last operand must be open if no other is.
        let open = (context.open == 0 || context.hole.is_some()).then_some(OPEN);
        for group in open.into_iter().chain((!is_last || context.open != 0).then_some(CLOSED)) {
            let again = if group == OPEN && context.open != 0 { AGAIN } else { 0 };
            let Some(rest) = rest.checked_sub(again) else { continue };
            for level in if is_last { rest } else { 0 }..=rest {
                let arguments = self.offers[kind][usize::from(level)][group].clone();
                meter.spend(arguments.len() as u32)?;
                for argument in arguments {
                    if let Some(longer) = self.with_argument(context, position, argument) {
                        self.fill(longer, position + 1, rest - level, meter)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The context with one more operand, if they go together.
    fn with_argument(&self, mut context: Context, position: usize, index: u32) -> Option<Context> {
        let argument = &self.arguments[index as usize];
        let limits = self.compiled.operations[context.operation].limits & argument.limits;
        let mut is_paid = false;
        for other in context.arguments[..position].iter().map(|&at| &self.arguments[at as usize]) {
            let is_same = other.role == argument.role
                && (other.role != Role::Constant || other.fingerprint == argument.fingerprint);
            (is_same || other.limits & limits == 0).then_some(())?;
            is_paid |= is_same;
        }
        match (argument.role, context.hole) {
            (Role::Blank, Some(_)) => return None,
            (Role::Hole(home, size), earlier) => {
                let (first, read) = earlier.unwrap_or((home, size));
                context.hole = Some((home == first).then_some((home, size.max(read)))?);
            }
            _ => {}
        }
        context.open |= u8::from(argument.is_open()) << position;
        context.arguments[position] = index;
        context.price = if is_paid { context.price } else { context.price + argument.price };
        (context.price.total() <= self.limit).then_some(context)
    }

    /// Keeps a context unless it breaks a guard, or another does the same for no more.
    fn keep(&mut self, mut context: Context) {
        let CompiledTable { operations, kinds, kernels, .. } = self.compiled;
        let operation = &operations[context.operation];
        let (mut prints, mut has_register) = ([0; MAX_OPERANDS], false);
        context.is_invertible = context.open.is_power_of_two()
            && context.open & kernels[operation.kernel].invertible != 0;
        context.is_paired = kernels[operation.kernel].stride == Stride::Pair;
        for (position, &kind) in operation.kinds.iter().enumerate() {
            let argument = &self.arguments[context.arguments[position] as usize];
            prints[position] = argument.fingerprint;
            has_register |= matches!(argument.role, Role::Value(_) | Role::Hole(..));
            let spelled = kinds[kind][argument.choice.spelling].kernel;
            if matches!(argument.role, Role::Hole(..)) && !kernels[spelled].is_identity() {
                context.decorations[position] = Some(spelled as u16);
                context.is_invertible &= kernels[spelled].invertible & 1 != 0;
                context.is_paired |= kernels[spelled].stride == Stride::Pair;
            }
        }
        let immediate = |at: usize| {
            Some(self.arguments[context.arguments[at] as usize].choice.immediate.into())
        };
        let mut guards =
            operation.entry(self.table).into_iter().flat_map(|entry| &entry.shape.guards);
        if !has_register
            || context.hole.is_some() && guards.any(|each| each.evaluate(immediate) != Some(1))
        {
            return;
        }
        for &(first, second) in operation.symmetries.iter().chain(&operation.symmetries) {
            if prints[first] > prints[second] {
                prints.swap(first, second);
            }
        }
        let key = fingerprint((operation.kernel, operation.home, operation.defined, prints));
        let cheapest = self.known_contexts.entry(key).or_insert(u8::MAX);
        self.is_full |= self.contexts.len() >= MAX_CONTEXTS;
        if context.price.total() < *cheapest && self.contexts.len() < MAX_CONTEXTS {
            *cheapest = context.price.total();
            self.contexts.push(context);
        }
    }
}
