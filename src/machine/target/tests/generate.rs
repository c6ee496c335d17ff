//! Random signatures, with bodies that do little but move a value from a parameter to the result.

use std::fmt::{self, Write};

use fastrand::Rng;

const ELEMENTS: [&str; 20] = [
    "i1", "i1", "i8", "i8", "i16", "i16", "i32", "i32", "i64", "i64", "i128", "half", "bfloat",
    "float", "float", "double", "ptr", "i24", "i48", "i96",
];
const LANES: [u32; 11] = [1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 16];

#[derive(Clone)]
pub enum Ty {
    Scalar(&'static str),
    Vector(u32, &'static str),
    Array(usize, Box<Ty>),
    Struct(Vec<Ty>),
}

/// A scalar inside a value: its type, the indexes of its member, and its lane.
pub struct Leaf {
    element: &'static str,
    member: Ty,
    path: String,
    lane: Option<u32>,
}

impl Ty {
    fn random(rng: &mut Rng, depth: u32) -> Ty {
        let element = rng.choice(ELEMENTS).unwrap();
        match rng.u32(..if depth < 2 { 10 } else { 8 }) {
            0..5 => Ty::Scalar(element),
            5..8 => Ty::Vector(rng.choice(LANES).unwrap(), element),
            8 => Ty::Array(rng.usize(1..4), Box::new(Ty::random(rng, depth + 1))),
            _ => Ty::Struct((0..rng.usize(1..4)).map(|_| Ty::random(rng, depth + 1)).collect()),
        }
    }

    fn members(&self) -> Vec<&Ty> {
        match self {
            Ty::Array(length, member) => vec![member; *length],
            Ty::Struct(members) => members.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        let leaf =
            |element, lane| Leaf { element, member: self.clone(), path: String::new(), lane };
        match *self {
            Ty::Scalar(element) => vec![leaf(element, None)],
            Ty::Vector(lanes, element) => (0..lanes).map(|at| leaf(element, Some(at))).collect(),
            _ => (self.members().into_iter().enumerate())
                .flat_map(|(index, member)| {
                    let inside =
                        move |it: Leaf| Leaf { path: format!(", {index}{}", it.path), ..it };
                    member.leaves().into_iter().map(inside)
                })
                .collect(),
        }
    }

    pub fn constant(&self, rng: &mut Rng) -> String {
        let mut list = |members: Vec<&Ty>| {
            let typed = members.iter().map(|each| format!("{each} {}", each.constant(rng)));
            typed.collect::<Vec<_>>().join(", ")
        };
        match *self {
            Ty::Vector(lanes, element) => {
                format!("<{}>", list(vec![&Ty::Scalar(element); lanes as usize]))
            }
            Ty::Array(..) => format!("[{}]", list(self.members())),
            Ty::Struct(_) => format!("{{{}}}", list(self.members())),
            Ty::Scalar("ptr") => format!("inttoptr (i64 {} to ptr)", rng.u32(..)),
            Ty::Scalar(element) => match width(element) {
                Some(bits) => (rng.u128(..) >> (128 - bits)).to_string(),
                None => format!("{}.0", rng.u8(..)),
            },
        }
    }

    /// `zeroext`, `signext` or nothing.
    fn extension(&self, rng: &mut Rng) -> &'static str {
        let is_integer = matches!(self, Ty::Scalar(element) if width(element).is_some());
        rng.choice(["zeroext ", "signext ", ""]).filter(|_| is_integer).unwrap_or("")
    }
}

fn width(element: &str) -> Option<u32> {
    element.strip_prefix('i')?.parse().ok()
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Scalar(element) => f.write_str(element),
            Ty::Vector(lanes, element) => write!(f, "<{lanes} x {element}>"),
            Ty::Array(length, member) => write!(f, "[{length} x {member}]"),
            Ty::Struct(members) => {
                write!(
                    f,
                    "{{{}}}",
                    members.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }
}

impl Leaf {
    /// Appends the instructions that take it from `from`, and returns its name.
    fn extract(&self, out: &mut String, ty: &Ty, from: &str, name: &str) -> String {
        let mut value = from.to_owned();
        if !self.path.is_empty() {
            writeln!(out, "  {name}.member = extractvalue {ty} {value}{}", self.path).unwrap();
            value = format!("{name}.member");
        }
        if let Some(lane) = self.lane {
            writeln!(out, "  {name} = extractelement {} {value}, i32 {lane}", self.member).unwrap();
            value = name.to_owned();
        }
        value
    }

    /// Appends the instructions that put `value` among zeros, and returns the result's name.
    fn insert(&self, out: &mut String, ty: &Ty, mut value: String) -> String {
        let Leaf { element, member, path, lane } = self;
        if let Some(lane) = lane {
            let operands = format!("{member} zeroinitializer, {element} {value}, i32 {lane}");
            writeln!(out, "  %vector = insertelement {operands}").unwrap();
            value = "%vector".to_owned();
        }
        if !path.is_empty() {
            writeln!(out, "  %all = insertvalue {ty} zeroinitializer, {member} {value}{path}")
                .unwrap();
            value = "%all".to_owned();
        }
        value
    }
}

/// What is drawn for the first line of a function, beside its types.
pub struct Choices {
    pub conventions: &'static [&'static str],
    pub linkages: &'static [&'static str],
    pub attributes: &'static [&'static str],
    pub has_inreg: bool,
    /// Whether some signatures overflow the registers, and some results go through `sret`.
    pub uses_memory: bool,
}

pub struct Generated {
    linkage: &'static str,
    convention: &'static str,
    attributes: &'static str,
    /// Each with its attributes.
    parameters: Vec<(Ty, String)>,
    result: (Ty, &'static str),
    is_sret: bool,
    body: String,
}

impl Generated {
    pub fn random(rng: &mut Rng, choices: &Choices) -> Generated {
        let convention = *rng.choice(choices.conventions).unwrap();
        // A pixel shader's inputs differ by their place among the first 16.
        let is_pixel_shader = convention == "amdgpu_ps" && rng.bool();
        let mut types: Vec<Ty> = match is_pixel_shader {
            true => vec![Ty::Scalar("float"); rng.usize(1..18)],
            false => (0..rng.usize(1..4)).map(|_| Ty::random(rng, 0)).collect(),
        };
        // A shader has no stack for its arguments, and llc stops at some aggregates for pixel shaders.
        let is_refused = |ty: &Ty| {
            convention.starts_with("amdgpu_") && ty.leaves().len() > 3
                || convention == "amdgpu_ps" && !ty.members().is_empty()
        };
        types.iter_mut().filter(|ty| is_refused(ty)).for_each(|ty| *ty = Ty::Vector(4, "half"));
        let (mut chosen, mut body) = (rng.usize(..types.len()), String::new());
        // llc crashes on some padded vectors, such as `<3 x float>`, on the stack.
        let is_padded =
            |leaf: Leaf| matches!(leaf.member, Ty::Vector(lanes, _) if !lanes.is_power_of_two());
        if choices.uses_memory && rng.bool() && !types.iter().flat_map(Ty::leaves).any(is_padded) {
            let fillers = [["i64", "i8", "i32"], ["double", "half", "float"]].map(|elements| {
                (0..rng.usize(6..11))
                    .map(|_| Ty::Scalar(rng.choice(elements).unwrap()))
                    .collect::<Vec<_>>()
            });
            chosen += fillers[0].len() + fillers[1].len();
            types.splice(..0, fillers.concat());
        }
        let (mut result, mut value) = (types[chosen].clone(), format!("%p{chosen}"));
        // With one type on both sides, a wrong parameter and a wrong result could cancel.
        match rng.u32(..4) {
            0 => {}
            1 => {
                let leaf = rng.choice(result.leaves()).unwrap();
                types[chosen] = Ty::Scalar(leaf.element);
                value = leaf.insert(&mut body, &result, value);
            }
            _ => {
                let leaf = rng.choice(result.leaves()).unwrap();
                value = leaf.extract(&mut body, &result, &value, "%leaf");
                result = Ty::Scalar(leaf.element);
                // Widening shows what is assumed of the bits above a value.
                if let Some(bits) = width(leaf.element).filter(|&bits| bits < 128 && rng.bool()) {
                    let wide = if bits < 64 { "i64" } else { "i128" };
                    let how = rng.choice(["zext", "sext"]).unwrap();
                    writeln!(body, "  %wide = {how} {result} {value} to {wide}").unwrap();
                    (result, value) = (Ty::Scalar(wide), "%wide".to_owned());
                }
            }
        }
        // llc stops at a shader's result that does not fit its registers, or that is a bare `i1`.
        let leaves = result.leaves();
        if convention.starts_with("amdgpu_")
            && (leaves.len() > 8 || leaves.iter().any(|leaf| leaf.element == "i1"))
        {
            return Generated::random(rng, choices);
        }
        let is_sret = choices.uses_memory && matches!(result, Ty::Scalar(_)) && rng.u32(..4) == 0;
        match is_sret {
            true => writeln!(body, "  store {result} {value}, ptr %out\n  ret void").unwrap(),
            false => writeln!(body, "  ret {result} {value}").unwrap(),
        }
        let with_attributes = |ty: Ty| {
            let inreg = if choices.has_inreg && rng.u32(..4) == 0 { "inreg " } else { "" };
            let attributes = [inreg, ty.extension(rng)].concat();
            (ty, attributes)
        };
        let parameters = types.into_iter().map(with_attributes).collect();
        let extension = result.extension(rng);
        Generated {
            linkage: rng.choice(choices.linkages).unwrap(),
            convention,
            attributes: rng.choice(choices.attributes).unwrap(),
            parameters,
            result: (result, extension),
            is_sret,
            body,
        }
    }

    /// Its convention, result, name and parameters, with `operand` after each parameter's type.
    /// `out` is the operand of any `sret` parameter.
    fn prototype(
        &self,
        name: &str,
        out: &str,
        mut operand: impl FnMut(usize, &Ty) -> String,
    ) -> String {
        let parameters = (self.parameters.iter().enumerate())
            .map(|(index, (ty, attributes))| format!("{ty} {attributes}{}", operand(index, ty)));
        let (result, extension) = &self.result;
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        match self.is_sret {
            true => {
                format!("{} void @{name}(ptr sret({result}) {out}, {parameters})", self.convention)
            }
            false => format!("{} {extension}{result} @{name}({parameters})", self.convention),
        }
    }

    pub fn definition(&self, name: &str) -> String {
        let Generated { linkage, attributes, body, .. } = self;
        let prototype = self.prototype(name, "%out", |index, _| format!("%p{index}"));
        let group = if attributes.contains("comdat") {
            format!("${name} = comdat any\n")
        } else {
            String::new()
        };
        format!("{group}define {linkage} {prototype} {attributes} {{\n{body}}}\n")
    }

    /// `@agrees_NAME`, which calls `@NAME` and its own copy of it, and compares their results.
    pub fn caller(&self, name: &str, rng: &mut Rng) -> String {
        let (copy, ty) = (format!("copy_{name}"), &self.result.0);
        let arguments: Vec<_> = self.parameters.iter().map(|(ty, _)| ty.constant(rng)).collect();
        let mut text = self.definition(&copy);
        writeln!(text, "declare {}", self.prototype(name, "", |_, _| String::new())).unwrap();
        writeln!(text, "define i1 @agrees_{name}() {{").unwrap();
        for (result, callee) in [("%ours", name), ("%theirs", &copy)] {
            let out = format!("{result}.out");
            let call = self.prototype(callee, &out, |index, _| arguments[index].clone());
            text += &match self.is_sret {
                true => format!(
                    "  {out} = alloca {ty}\n  call {call}\n  {result} = load {ty}, ptr {out}\n"
                ),
                false => format!("  {result} = call {call}\n"),
            };
        }
        let mut all = "true".to_owned();
        for (index, leaf) in ty.leaves().iter().enumerate() {
            let [ours, theirs] = ["%ours", "%theirs"]
                .map(|from| leaf.extract(&mut text, ty, from, &format!("{from}{index}")));
            let is_float = leaf.element != "ptr" && width(leaf.element).is_none();
            let compare = if is_float { "fcmp oeq" } else { "icmp eq" };
            writeln!(text, "  %same{index} = {compare} {} {ours}, {theirs}", leaf.element).unwrap();
            writeln!(text, "  %all{index} = and i1 {all}, %same{index}").unwrap();
            all = format!("%all{index}");
        }
        text + &format!("  ret i1 {all}\n}}\n")
    }
}
