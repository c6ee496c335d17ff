//! Writes raised code as statements of LLVM IR.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::raise::Raised;
use crate::ir::{Node, Op, Type, Value, signed};
use crate::read::Local;

/// A value as an instruction names it.
#[derive(Clone)]
struct Typed {
    ty: String,
    name: String,
}

impl std::fmt::Display for Typed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

pub struct IrPrinter<'a> {
    code: &'a Raised,
    /// The local that each input is a piece of, and the index of that piece.
    inputs: &'a [(&'a Local, usize)],
    fresh_name: &'a mut dyn FnMut() -> String,
    /// Whether a register holds half of an `i64`, which llc then sees best as a lane.
    has_pairs: bool,
    printed: FxHashMap<Value, Typed>,
    /// Each new result and its operation.
    statements: Vec<(String, String)>,
    /// The declaration of each intrinsic that is called, by its name.
    pub declarations: BTreeMap<String, String>,
}

impl<'a> IrPrinter<'a> {
    pub fn new(
        code: &'a Raised,
        inputs: &'a [(&'a Local, usize)],
        has_pairs: bool,
        fresh_name: &'a mut dyn FnMut() -> String,
    ) -> Self {
        let (printed, statements, declarations) = Default::default();
        IrPrinter { code, inputs, fresh_name, has_pairs, printed, statements, declarations }
    }

    /// The statements that make `local` the output with this index, beyond those that the outputs
    /// before it needed. It is `None` if IR has no way to say one of the operations.
    pub fn output(&mut self, index: usize, local: &Local) -> Option<Vec<String>> {
        // llc keeps much of this order. With the calls nearest the inputs first, those die early, and
        // results can take their registers.
        for call in self.code.calls_by_depth(self.code.outputs[index]) {
            self.value(call)?;
        }
        let (value, ty) = (self.value(self.code.outputs[index])?, local.ty?.to_string());
        match self.statements.last_mut().filter(|last| last.0 == value.name && value.ty == ty) {
            Some((name, _)) => {
                let renamed = self.printed.values_mut().filter(|it| it.name == *name);
                renamed.for_each(|it| it.name.clone_from(&local.name));
                name.clone_from(&local.name);
            }
            None => self.statements.push((local.name.clone(), format!("bitcast {value} to {ty}"))),
        }
        Some(self.statements.drain(..).map(|(name, rest)| format!("{name} = {rest}")).collect())
    }

    /// A value as the integers that operators work on.
    fn integer(&mut self, value: Value) -> Option<Typed> {
        let any = self.value(value)?;
        let integer = self.cast("bitcast", &any, self.code.dag[value].ty);
        self.printed.insert(value, integer.clone());
        Some(integer)
    }

    fn value(&mut self, value: Value) -> Option<Typed> {
        if let Some(known) = self.printed.get(&value) {
            return Some(known.clone());
        }
        let node = self.code.dag[value];
        let operands = self.code.operands(value).iter().map(|&it| self.integer(it));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        let printed = match (node.op, self.code.calls.get(&value)) {
            (_, Some(call)) => self.call(&spelled(node.ty), &call.name, &operands),
            (Op::Input, None) => self.input(node)?,
            (Op::Const, _) => constant(node.ty, node.payload),
            (Op::Poison | Op::Undef, _) => {
                Typed { ty: spelled(node.ty), name: node.op.name().into() }
            }
            _ => self.operation(node, &operands)?,
        };
        self.printed.insert(value, printed.clone());
        Some(printed)
    }

    fn input(&mut self, node: Node) -> Option<Typed> {
        let (local, piece) = self.inputs[node.payload as usize];
        let whole = Typed { ty: local.ty?.to_string(), name: local.name.clone() };
        if local.pieces.len() == 1 {
            return Some(whole);
        }
        let lanes = (0..node.ty.lanes()).map(|lane| piece as u32 * node.ty.lanes() + lane);
        let nothing = Typed { name: "poison".to_owned(), ..whole.clone() };
        Some(self.shuffle(&whole, &nothing, node.ty, &Vec::from_iter(lanes)))
    }

    fn operation(&mut self, node: Node, operands: &[Typed]) -> Option<Typed> {
        use Op::*;
        let Node { op, ty, .. } = node;
        let (a, from) = (&operands[0], self.code.dag[node.operands()[0]].ty);
        let (result, suffix) = (spelled(ty), from.to_string());
        Some(match op {
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr => {
                self.binary(op.name(), a, &operands[1])
            }
            Ult | Ule | Slt | Sle if self.code.dag[node.operands()[0]].op == Const => {
                let predicate = op.name().replace('l', "g");
                self.push(&result, format!("icmp {predicate} {}, {}", operands[1], a.name))
            }
            Eq | Ne | Ult | Ule | Slt | Sle => {
                self.push(&result, format!("icmp {} {a}, {}", op.name(), operands[1].name))
            }
            Select => self.push(&result, format!("select {}", list(operands))),
            Freeze => self.push(&result, format!("freeze {a}")),
            ZExt | SExt | Trunc | Bitcast => self.cast(op.name(), a, ty),
            Fshl | Fshr | UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat
            | Ctpop | Bswap | Bitreverse => {
                self.call(&result, &format!("llvm.{}.{suffix}", op.name()), operands)
            }
            Abs | Ctlz | Cttz => {
                let arguments = [a.clone(), constant(Type::BOOL, 0)];
                self.call(&result, &format!("llvm.{}.{suffix}", op.name()), &arguments)
            }
            ReduceAdd | ReduceUMin | ReduceUMax | ReduceSMin | ReduceSMax => {
                self.call(&result, &format!("llvm.vector.{}.{suffix}", op.name()), operands)
            }
            UAddO | SAddO | SSubO | UMulO | SMulO => {
                let name = format!("llvm.{}.with.overflow.{suffix}", op.name().strip_suffix('o')?);
                let both = self.call(&format!("{{ {}, {result} }}", a.ty), &name, operands);
                self.push(&result, format!("extractvalue {both}, 1"))
            }
            SiToFp | UiToFp => {
                let float = spelled_as_float(ty);
                self.push(&float, format!("{} {a} to {float}", op.name()))
            }
            FAdd | FSub => {
                let float = spelled_as_float(ty);
                let [a, b] = [a, &operands[1]]
                    .map(|it| self.push(&float, format!("bitcast {it} to {float}")));
                self.binary(op.name(), &a, &b)
            }
            Concat | Lo | Hi if !ty.is_vector() && !from.is_vector() => {
                self.halves(op, ty, operands)
            }
            Concat | Lo | Hi | Splat | Extract | Insert | Shuffle => self.lanes(node, operands)?,
            _ => return None,
        })
    }

    /// Joins two scalars, or takes the high half of one.
    fn halves(&mut self, op: Op, ty: Type, operands: &[Typed]) -> Typed {
        let half = if op == Op::Concat { Type::int(ty.bits() / 2) } else { ty };
        let (whole, by) = (Type::int(2 * half.bits()), u128::from(half.bits()));
        let pair = Type::new(half.bits(), 2).filter(|_| self.has_pairs && by == 32);
        match (operands, pair) {
            ([low, high], Some(pair)) => {
                let vector = self.insert(&poison(pair), low, 0);
                let vector = self.insert(&vector, high, 1);
                self.cast("bitcast", &vector, whole)
            }
            ([low, high], None) => {
                let [low, high] = [low, high].map(|it| self.cast("zext", it, whole));
                let high = self.binary("shl", &high, &splat(whole, by));
                self.binary("or", &high, &low)
            }
            _ => {
                let high = self.binary("lshr", &operands[0], &splat(whole, by));
                self.cast("trunc", &high, half)
            }
        }
    }

    fn lanes(&mut self, node: Node, operands: &[Typed]) -> Option<Typed> {
        let (dag, ty, a) = (&self.code.dag, node.ty, &operands[0]);
        let (from, last) = (dag[node.operands()[0]].ty, *node.operands().last()?);
        let index = dag.as_constant(last).filter(|&it| it < from.lanes().into());
        let run = |first: u32| (first..first + ty.lanes()).collect::<Vec<_>>();
        Some(match node.op {
            Op::Lo | Op::Hi if !ty.is_vector() => self.extract(a, ty, (node.op == Op::Hi).into()),
            Op::Lo => self.shuffle(a, &poison(from), ty, &run(0)),
            Op::Hi => self.shuffle(a, &poison(from), ty, &run(ty.lanes())),
            Op::Concat => self.shuffle(a, &operands[1], ty, &run(0)),
            Op::Splat => {
                let first = self.insert(&poison(ty), a, 0);
                self.shuffle(&first, &poison(ty), ty, &vec![0; ty.lanes() as usize])
            }
            Op::Extract if from.is_vector() => self.extract(a, ty, index?),
            Op::Insert if from.is_vector() => self.insert(a, &operands[1], index?),
            Op::Shuffle if from.is_vector() && ty.is_vector() => {
                let bits = dag.as_constant(last)?;
                let lanes = (0..ty.lanes()).map(|lane| dag[last].ty.lane(bits, lane) as u32);
                let lanes: Vec<_> = lanes.collect();
                lanes.iter().all(|&it| it < 2 * from.lanes()).then_some(())?;
                self.shuffle(a, &operands[1], ty, &lanes)
            }
            _ => return None,
        })
    }

    fn extract(&mut self, vector: &Typed, ty: Type, lane: u128) -> Typed {
        self.push(&spelled(ty), format!("extractelement {vector}, i64 {lane}"))
    }

    fn insert(&mut self, vector: &Typed, element: &Typed, lane: u128) -> Typed {
        self.push(&vector.ty, format!("insertelement {vector}, {element}, i64 {lane}"))
    }

    fn shuffle(&mut self, a: &Typed, b: &Typed, ty: Type, lanes: &[u32]) -> Typed {
        let mask: Vec<_> = lanes.iter().map(|lane| format!("i32 {lane}")).collect();
        let mask = format!("<{} x i32> <{}>", lanes.len(), mask.join(", "));
        self.push(&spelled(ty), format!("shufflevector {a}, {b}, {mask}"))
    }

    fn binary(&mut self, opcode: &str, a: &Typed, b: &Typed) -> Typed {
        self.push(&a.ty, format!("{opcode} {a}, {}", b.name))
    }

    fn cast(&mut self, opcode: &str, value: &Typed, ty: Type) -> Typed {
        let ty = spelled(ty);
        if value.ty == ty {
            value.clone()
        } else {
            self.push(&ty, format!("{opcode} {value} to {ty}"))
        }
    }

    fn call(&mut self, result: &str, name: &str, arguments: &[Typed]) -> Typed {
        let types: Vec<_> = arguments.iter().map(|argument| &*argument.ty).collect();
        let declaration = format!("declare {result} @{name}({})", types.join(", "));
        self.declarations.insert(name.to_owned(), declaration);
        self.push(result, format!("call {result} @{name}({})", list(arguments)))
    }

    fn push(&mut self, ty: &str, operation: String) -> Typed {
        let name = (self.fresh_name)();
        self.statements.push((name.clone(), operation));
        Typed { ty: ty.to_owned(), name }
    }
}

fn list(values: &[Typed]) -> String {
    Vec::from_iter(values.iter().map(Typed::to_string)).join(", ")
}

fn spelled(ty: Type) -> String {
    if ty.is_vector() {
        format!("<{} x i{}>", ty.lanes(), ty.bits())
    } else {
        format!("i{}", ty.bits())
    }
}

fn spelled_as_float(ty: Type) -> String {
    let float = ["half", "float", "double"][ty.bits().ilog2() as usize - 4];
    spelled(ty).replace(&format!("i{}", ty.bits()), float)
}

fn poison(ty: Type) -> Typed {
    Typed { ty: spelled(ty), name: "poison".to_owned() }
}

fn splat(ty: Type, lane: u128) -> Typed {
    constant(ty, ty.splat(lane))
}

/// Every lane is written out, which all versions of LLVM read.
fn constant(ty: Type, bits: u128) -> Typed {
    let name = match (ty.is_vector(), ty.bits()) {
        (true, _) if bits == 0 => "zeroinitializer".to_owned(),
        (true, _) => {
            let lanes = (0..ty.lanes()).map(|lane| constant(ty.element(), ty.lane(bits, lane)));
            format!("<{}>", list(&Vec::from_iter(lanes)))
        }
        (false, 1) => (bits == 1).to_string(),
        (false, width) => signed(bits, width).to_string(),
    };
    Typed { ty: spelled(ty), name }
}
