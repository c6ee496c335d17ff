//! Writes out the instructions of the pool's values and contexts, each once.

use crate::optimize::enumerate::find::{Source, Step};
use crate::optimize::enumerate::menu::Choice;
use crate::optimize::enumerate::pool::{Origin, Pool, Role};

pub struct Writer<'a, 'p> {
    pub pool: &'a Pool<'p>,
    pub steps: Vec<Step>,
}

impl Writer<'_, '_> {
    pub fn value(&mut self, value: usize) -> Source {
        match self.pool.values[value].origin {
            Origin::Seed(seed) => Source::Seed(seed),
            Origin::Made(context, inner) => {
                let inner = self.value(inner);
                self.step(context, Some(inner), None)
            }
        }
    }

    pub fn step(&mut self, context: usize, hole: Option<Source>, blank: Option<Choice>) -> Source {
        let (pool, context) = (self.pool, &self.pool.contexts[context]);
        let kinds = &pool.repertoire.operations[context.operation].kinds;
        let operands = pool.arguments_of(context).zip(kinds).map(|(argument, &kind)| {
            let choice = blank.filter(|_| argument.role == Role::Blank).unwrap_or(argument.choice);
            let spelling = &pool.repertoire.kinds[kind][choice.spelling];
            let register = match argument.role {
                Role::Value(value) => Some(self.value(value)),
                Role::Hole(..) => hole,
                Role::Constant | Role::Blank => {
                    spelling.register.and(choice.constant).map(Source::Constant)
                }
            };
            spelling.term(pool.table, register, choice.immediate)
        });
        let step = Step { operation: context.operation, operands: operands.collect() };
        Source::Step(self.steps.iter().position(|each| *each == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        }))
    }
}
