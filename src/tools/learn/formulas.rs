//! Guesses at how a rule's constants are related. Each is true of one instance, and the prover says
//! which are true in general.

use crate::ir::{Op, Type, evaluate, mask};

/// A formula or a symbol, with its value in the instance.
#[derive(Clone)]
pub struct KnownValue {
    pub text: String,
    pub ty: Type,
    pub bits: u128,
}

/// The formulas of `symbols` that are `bits` at type `ty`, simplest first.
pub fn formulas(symbols: &[KnownValue], ty: Type, bits: u128) -> Vec<String> {
    let at_type = |symbol: &KnownValue| match symbol.ty == ty {
        true => symbol.clone(),
        false => KnownValue {
            text: format!("(zext {})", symbol.text),
            ty,
            bits: symbol.bits & mask(ty.bits()),
        },
    };
    let plain: Vec<KnownValue> = symbols.iter().map(at_type).collect();
    let mut all = plain.clone();
    all.extend(plain.iter().flat_map(unary));
    for (a, b) in pairs(&plain) {
        let ops = [Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Shl, Op::LShr, Op::Mul];
        let useful = ops.into_iter().filter(|op| !op.is_commutative() || a.text < b.text);
        all.extend(useful.map(|op| apply(op, a, b)));
    }
    all.into_iter().filter(|each| each.bits == bits).map(|each| each.text).collect()
}

fn unary(a: &KnownValue) -> Vec<KnownValue> {
    let ty = a.ty;
    let number = |text: &str, bits| KnownValue { text: text.to_owned(), ty, bits };
    let (one, ones, width) =
        (number("1", 1), number("-1", mask(ty.bits())), number("width", ty.bits().into()));
    let named = |name: &str, value: KnownValue| KnownValue {
        text: format!("({name} {})", a.text),
        ..value
    };
    let counted = |op: Op| named(op.name(), apply(op, a, a));
    vec![
        named("neg", apply(Op::Sub, &number("0", 0), a)),
        named("not", apply(Op::Xor, a, &ones)),
        apply(Op::Add, a, &one),
        apply(Op::Sub, a, &one),
        apply(Op::Sub, &width, a),
        counted(Op::Cttz),
        counted(Op::Ctpop),
        counted(Op::Ctlz),
        named("mask", apply(Op::Sub, &apply(Op::Shl, &one, a), &one)),
        apply(Op::Shl, &one, a),
        apply(Op::Shl, &ones, a),
        apply(Op::LShr, &ones, a),
    ]
}

fn apply(op: Op, a: &KnownValue, b: &KnownValue) -> KnownValue {
    let bits = evaluate(op, a.ty, a.ty, [a.bits, b.bits, 0]);
    KnownValue { text: format!("({} {} {})", op.name(), a.text, b.text), ty: a.ty, bits }
}

fn pairs(all: &[KnownValue]) -> impl Iterator<Item = (&KnownValue, &KnownValue)> {
    let pairs = all.iter().flat_map(|a| all.iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| a.text != b.text && a.ty == b.ty)
}

/// Conditions that the symbols meet, the most demanding first.
pub fn conditions(symbols: &[KnownValue]) -> Vec<String> {
    let mut all = Vec::new();
    for (index, symbol) in symbols.iter().enumerate() {
        let earlier = formulas(&symbols[..index], symbol.ty, symbol.bits).into_iter().take(1);
        all.extend(earlier.map(|formula| format!("(eq {} {formula})", symbol.text)));
    }
    let is_low_mask = |bits: u128| bits != 0 && bits & bits.wrapping_add(1) == 0;
    for KnownValue { text, ty, bits } in symbols {
        let shapes = [
            (bits.is_power_of_two(), format!("(is-power-of-two {text})")),
            (is_low_mask(*bits), format!("(is-low-mask {text})")),
            (
                is_low_mask(!bits & mask(ty.bits())) && !bits.is_power_of_two(),
                format!("(is-low-mask (not {text}))"),
            ),
            (*bits < ty.bits().into(), format!("(ult {text} width)")),
            (*bits >> (ty.bits() - 1) == 0, format!("(non-negative {text})")),
            (*bits != 0, format!("(ne {text} 0)")),
        ];
        all.extend(shapes.into_iter().filter_map(|(holds, text)| holds.then_some(text)));
    }
    for (a, b) in pairs(symbols) {
        let relations = [
            (a.bits & !b.bits == 0, "within"),
            (a.bits & b.bits == 0 && a.text < b.text, "disjoint"),
            (a.bits < b.bits, "ult"),
        ];
        let held = relations.into_iter().filter(|(holds, _)| *holds);
        all.extend(held.map(|(_, name)| format!("({name} {} {})", a.text, b.text)));
    }
    all
}

/// Conditions between a variable and the symbols that follow from the bits that it may have.
pub fn bounds(name: &str, ty: Type, maybe_ones: u128, symbols: &[KnownValue]) -> Vec<String> {
    let is_bounded = maybe_ones != mask(ty.bits());
    let relations = |symbol: &KnownValue| {
        let KnownValue { text, bits, .. } = symbol;
        let below = apply(Op::Shl, &KnownValue { text: "1".to_owned(), ty, bits: 1 }, symbol);
        [
            (maybe_ones & !bits == 0, format!("(within {name} {text})")),
            (maybe_ones & bits == 0, format!("(disjoint {name} {text})")),
            (maybe_ones < below.bits, format!("(ult {name} {})", below.text)),
        ]
    };
    let all = symbols.iter().filter(|symbol| is_bounded && symbol.ty == ty).flat_map(relations);
    all.filter_map(|(holds, text)| holds.then_some(text)).collect()
}
