//! Writes out the instructions of the term bank's values and contexts, each once.

use crate::optimize::enumerate::components::OperandChoice;
use crate::optimize::enumerate::find::FindStep;
use crate::optimize::enumerate::operand::RegisterSource;
use crate::optimize::enumerate::term_bank::{Role, TermBank, ValueOrigin};

pub struct StepWriter<'a, 'p> {
    pub term_bank: &'a TermBank<'p>,
    pub steps: Vec<FindStep>,
}

impl StepWriter<'_, '_> {
    pub fn value(&mut self, value: usize) -> RegisterSource {
        match self.term_bank.values[value].origin {
            ValueOrigin::Seed(seed) => RegisterSource::Seed(seed),
            ValueOrigin::Made(context, inner) => {
                let inner = self.value(inner);
                self.step(context, Some(inner), None)
            }
        }
    }

    pub fn step(
        &mut self,
        context: usize,
        hole: Option<RegisterSource>,
        blank: Option<OperandChoice>,
    ) -> RegisterSource {
        let (term_bank, context) = (self.term_bank, &self.term_bank.contexts[context]);
        let kinds = &term_bank.compiled.operations[context.operation].kinds;
        let operands = term_bank.arguments_of(context).zip(kinds).map(|(argument, &kind)| {
            let choice = blank.filter(|_| argument.role == Role::Blank).unwrap_or(argument.choice);
            let spelling = &term_bank.compiled.kinds[kind][choice.spelling];
            let register = match argument.role {
                Role::Value(value) => Some(self.value(value)),
                Role::Hole(..) => hole,
                Role::Constant | Role::Blank => {
                    spelling.register.and(choice.constant).map(RegisterSource::Constant)
                }
            };
            spelling.term(term_bank.table, register, choice.immediate)
        });
        let step = FindStep { operation: context.operation, operands: operands.collect() };
        RegisterSource::Step(self.steps.iter().position(|each| *each == step).unwrap_or_else(
            || {
                self.steps.push(step);
                self.steps.len() - 1
            },
        ))
    }
}
