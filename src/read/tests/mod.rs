//! Tests give the readers text and look at what the functions compute.

mod forms;
mod llvm;
mod mir;

use super::functions;
use crate::ir::{
    Dag, Dialect, Function, Op, PhysicalRegister, Selected, SelectedOperand, Type, Value,
};

/// A machine with one intrinsic and three instructions.
struct Mock;

impl Dialect for Mock {
    fn pointer_bits(&self, address_space: u32) -> u32 {
        if address_space == 3 { 32 } else { 64 }
    }

    fn intrinsic(&self, dag: &mut Dag, name: &str, operands: &[Value], _: Type) -> Option<Value> {
        (name.starts_with("llvm.mock.not") && operands.len() == 1).then(|| dag.not(operands[0]))
    }

    fn register_class_type(&self, class: &str) -> Option<Type> {
        let bits = if class == "$zero" { 32 } else { class.split('_').nth(1)?.parse().ok()? };
        Type::new(bits, 1)
    }

    fn subregister(&self, name: &str) -> Option<(u32, u32)> {
        Some((32 * u32::from(name.strip_prefix("sub")?.parse::<u8>().ok()?), 32))
    }

    fn physical_register(&self, name: &str) -> PhysicalRegister {
        match name {
            "$scc" => PhysicalRegister::Flags { conditions: 1 },
            "$zero" => PhysicalRegister::Zero,
            "$exec" => PhysicalRegister::ExecMask,
            _ => PhysicalRegister::Other,
        }
    }

    fn clears_upper_bits(&self, opcode: &str, _: &str) -> bool {
        opcode == "ADD"
    }

    fn instruction(
        &self,
        dag: &mut Dag,
        selected: &Selected,
        sources: &[Value],
        flags: &[Value],
    ) -> Option<Vec<Value>> {
        let (opcode, word, mut sources) = (selected.opcode, Type::int(32), sources.iter());
        let value = |operand: &SelectedOperand| match *operand {
            SelectedOperand::Register(_) => *sources.next().unwrap(),
            SelectedOperand::Immediate(bits) => dag.constant(word, bits as u128),
            SelectedOperand::Label => unreachable!("a branch has no value"),
        };
        let values: Vec<_> = selected.sources.iter().map(value).chain(flags.to_vec()).collect();
        let types: Vec<_> = values.iter().map(|&value| dag[value].ty).collect();
        match opcode {
            "ADD" if types == [word; 2] => {
                Some(vec![dag.op(Op::Add, &values), dag.op(Op::UAddO, &values)])
            }
            "LESS" if types == [word; 2] => Some(vec![dag.op(Op::Ult, &values)]),
            "PICK" if types == [word, word, Type::BOOL] => {
                Some(vec![dag.op(Op::Select, &[values[2], values[0], values[1]])])
            }
            _ => None,
        }
    }
}

/// The first function of `text`.
fn read(text: &str) -> Function {
    functions("test", text).parse(0, &Mock).unwrap_or_else(|error| panic!("{error}"))
}

/// Each function's name, or the first line of its diagnostic.
fn outcomes(text: &str) -> Vec<String> {
    let dump = functions("test", text);
    let outcome = |index| match dump.parse(index, &Mock) {
        Ok(function) => function.name,
        Err(error) => error.to_string().lines().next().unwrap().to_owned(),
    };
    (0..dump.entries.len()).map(outcome).collect()
}

/// The bits of everything that the boundaries use, in order.
fn used_bits(function: &Function, inputs: &[u128]) -> Vec<u128> {
    let bits = function.dag.evaluate(inputs);
    let boundaries = function.blocks.iter().flat_map(|block| &block.boundaries);
    boundaries.flat_map(|each| &each.uses).map(|each| bits[each.value.index()]).collect()
}

/// Each boundary as its text, the names of what it uses, and the names of its results.
fn boundaries(function: &Function) -> Vec<String> {
    let name = |value: &Value| function.names.get(value).map_or("?", String::as_str);
    let all = function.blocks.iter().flat_map(|block| &block.boundaries);
    all.map(|boundary| {
        let uses = boundary.uses.iter().map(|each| match &each.register_class {
            Some(class) => format!(" {}:{class}", name(&each.value)),
            None => format!(" {}", name(&each.value)),
        });
        let results = boundary.results.iter().map(|result| format!(" {}", name(result)));
        format!("{} |{} |{}", boundary.text, String::from_iter(uses), String::from_iter(results))
    })
    .collect()
}

/// The node that has this name in the dump.
fn named(function: &Function, name: &str) -> Value {
    let all = function.names.iter().filter(|(_, each)| *each == name);
    all.map(|(&value, _)| value).max().expect("the name exists")
}
