//! Small functions cut out of a large one, among which a win may show again.
//!
//! A slice is one pure instruction with its operands' definitions to some depth. What lies beyond
//! becomes its parameters. This reads only the text that LLVM itself prints.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

/// The most instructions between a slice's result and a parameter.
const MAX_DEPTH: u32 = 6;
/// The most slices of one function. The shortest are kept.
const MAX_SLICES: usize = 500;
/// The most slices that differ only in their constants, of which unrolled code has many.
const MAX_ALIKE: u32 = 2;

const PURE: &str = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor icmp fcmp select \
    zext sext trunc fpext fptrunc fptoui fptosi uitofp sitofp bitcast ptrtoint inttoptr freeze \
    fneg fadd fsub fmul fdiv extractelement insertelement shufflevector getelementptr call";

/// A module of the distinct slices of the function in `module`, each once for each of the
/// `attributes` that its parameters may have.
pub fn slices(module: &str, attributes: &[&str]) -> String {
    let definitions: FxHashMap<&str, PureInstruction> =
        module.lines().filter_map(PureInstruction::parse).collect();
    let mut all = BTreeSet::new();
    for (&name, root) in &definitions {
        for depth in 1..=MAX_DEPTH {
            let mut slice = Slice::default();
            let result = slice.add(&definitions, (name, &root.ty), depth);
            let Slice { parameters, lines, .. } = slice;
            all.insert((lines.len(), lines, parameters, &root.ty, result));
        }
    }
    let mut counts = FxHashMap::<String, u32>::default();
    all.retain(|(_, lines, ..)| {
        let words = lines.iter().flat_map(|line| line.split([' ', ',', ')', '\n']));
        let skeleton = words.filter(|word| word.parse::<f64>().is_err()).collect();
        let count = counts.entry(skeleton).or_default();
        *count += 1;
        *count <= MAX_ALIKE
    });
    let target = module.lines().filter(|line| line.starts_with("target "));
    let mut out: String = target.flat_map(|line| [line, "\n"]).collect();
    let kinds = all.iter().take(MAX_SLICES).flat_map(|it| attributes.iter().map(move |a| (it, a)));
    for (number, ((_, lines, parameters, ty, result), attribute)) in kinds.enumerate() {
        let parameters = parameters.iter().map(|(ty, name)| format!("{ty} {attribute} {name}"));
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        let body = lines.concat();
        let _ = writeln!(
            out,
            "define {ty} @reduced{number}({parameters}) {{\n{body}  ret {ty} {result}\n}}"
        );
    }
    out
}

/// An instruction that needs nothing of its module.
struct PureInstruction<'a> {
    text: &'a str,
    ty: String,
    /// Their names and types.
    operands: Vec<(&'a str, &'a str)>,
}

impl<'a> PureInstruction<'a> {
    fn parse(line: &'a str) -> Option<(&'a str, PureInstruction<'a>)> {
        let (name, text) = line.trim().split_once(" = ").filter(|it| it.0.starts_with('%'))?;
        let text = text.split(", !").next()?.split(" #").next()?.trim_start_matches("tail ");
        let opcode = text.split(' ').next().filter(|&it| PURE.split(' ').any(|pure| pure == it))?;
        let (sources, stated) = match opcode {
            "call" => {
                let (head, rest) = text.split_once(" @llvm.")?;
                let start = head.rfind('<').or_else(|| head.rfind(' '))?;
                (rest.split_once('(')?.1.strip_suffix(')')?, Some(first_type(&head[start..])?))
            }
            _ => text.split_once(" to ").map_or((text, None), |(from, to)| (from, Some(to))),
        };
        (!sources.contains(['"', '@', '!'])).then_some(())?;
        let (mut types, mut operands) = (Vec::<&str>::new(), Vec::new());
        for item in items(sources) {
            // The second operand of a binary operator has the type of the first.
            types.push(first_type(item).or_else(|| types.last().copied())?);
            let value = item.rsplit(' ').next().filter(|word| word.starts_with('%'));
            operands.extend(value.map(|value| (value, types[types.len() - 1])));
        }
        let lanes = |index: usize| types.get(index)?.strip_suffix('>')?.split_once(" x ");
        let ty = match opcode {
            "icmp" | "fcmp" => lanes(0).map_or("i1".into(), |(count, _)| format!("{count} x i1>")),
            "extractelement" => lanes(0)?.1.into(),
            "shufflevector" => format!("{} x {}>", lanes(2)?.0, lanes(0)?.1),
            "select" | "getelementptr" => (*types.get(1)?).into(),
            _ => stated.or(types.first().copied())?.into(),
        };
        let is_whole = sources.matches('%').count() == operands.len();
        is_whole.then_some((name, PureInstruction { text, ty, operands }))
    }
}

/// The pieces between the commas that no brackets hold.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |c| {
        depth += i32::from("([<{".contains(c)) - i32::from(")]>}".contains(c));
        c == ',' && depth == 0
    })
}

/// The first scalar or vector type in `text`.
fn first_type(text: &str) -> Option<&str> {
    let starts = text.match_indices(' ').map(|(at, _)| at + 1);
    [0].into_iter().chain(starts).map(|at| &text[at..]).find_map(|rest| {
        let word = rest.split(' ').next()?;
        let is_number = |digits: &str| digits.parse::<u32>().is_ok();
        match word {
            "ptr" if rest.starts_with("ptr addrspace(") => Some(&rest[..=rest.find(')')?]),
            "ptr" | "half" | "bfloat" | "float" | "double" => Some(word),
            _ if word.strip_prefix('<').is_some_and(is_number) => Some(&rest[..=rest.find('>')?]),
            _ => word.strip_prefix('i').is_some_and(is_number).then_some(word),
        }
    })
}

#[derive(Default)]
struct Slice<'a> {
    /// Values are renamed in order, so that equal slices have equal text.
    names: FxHashMap<&'a str, String>,
    parameters: Vec<(&'a str, String)>,
    lines: Vec<String>,
}

impl<'a> Slice<'a> {
    /// Adds a value of some name and type, and returns its new name.
    fn add(
        &mut self,
        definitions: &FxHashMap<&str, PureInstruction<'a>>,
        (name, ty): (&'a str, &'a str),
        depth: u32,
    ) -> String {
        if let Some(known) = self.names.get(name) {
            return known.clone();
        }
        let new = match definitions.get(name).filter(|_| depth > 0) {
            Some(PureInstruction { text, operands, .. }) => {
                let mut line = String::new();
                let mut pieces = text.split('%');
                line.extend(pieces.next());
                for (piece, &operand) in pieces.zip(operands) {
                    line += &self.add(definitions, operand, depth - 1);
                    line += &piece[operand.0.len() - 1..];
                }
                let new = format!("%v{}", self.lines.len());
                self.lines.push(format!("  {new} = {line}\n"));
                new
            }
            None => {
                let new = format!("%a{}", self.parameters.len());
                self.parameters.push((ty, new.clone()));
                new
            }
        };
        self.names.insert(name, new.clone());
        new
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_slice_names_the_types_of_its_parameters_and_result() {
        let module = "define void @f(ptr %p, i32 %n) {
            %x = load <4 x i8>, ptr %p, align 4
            %wide = zext <4 x i8> %x to <4 x i32>, !dbg !7
            %less = icmp ult <4 x i32> %wide, <i32 1, i32 2, i32 3, i32 4>
            %field = getelementptr inbounds %struct.s, ptr %p, i64 0, i32 1
            %ones = tail call range(i32 0, 33) i32 @llvm.ctpop.i32(i32 %n) #2
            ret void\n}";
        let slices = super::slices(module, &["inreg"]);
        for expected in [
            "define <4 x i1> @reduced3(<4 x i8> inreg %a0) {\n  %v0 = zext <4 x i8> %a0 to",
            "%v1 = icmp ult <4 x i32> %v0, <i32 1, i32 2, i32 3, i32 4>\n  ret <4 x i1> %v1",
            "i32 @llvm.ctpop.i32(i32 %a0)\n  ret i32 %v0",
        ] {
            assert!(slices.contains(expected), "{slices}");
        }
        assert_eq!(slices.matches("define").count(), 4, "{slices}");
    }
}
