//! Generated programs, built by `compile`, by `opt`, by way of `--emit llvm` and by llc, must print the same
//! under QEMU.
//!
//! They mix widths, memory, calls, branches, loops, vectors and floats, and are defined on every input.
//! `tests/programs/driver.c` calls them with garbage in unused bits and NaNs with payloads.

use std::fmt::Write;

use fastrand::Rng;

use super::*;

/// How many modules are tried, unless `SATSEL_FUZZ` asks for a multiple.
const MODULES: u64 = 8;
const FUNCTIONS: usize = 30;
const WIDTHS: [u32; 6] = [8, 16, 32, 32, 64, 64];
/// The size of the driver's buffer.
const MEMORY_BYTES: u32 = 128;
const CLANG: &str = "clang-22 --target=aarch64-linux-gnu";

#[test]
#[ignore = "needs LLVM 22, a C library for AArch64 and QEMU"]
fn generated_programs_print_the_same_however_they_are_built() {
    let factor = std::env::var("SATSEL_FUZZ").map_or(1, |text| text.parse().unwrap());
    let sandbox = with_driver();
    let mut spliced = 0;
    for seed in 0..MODULES * factor {
        let text = module(seed);
        sandbox.write("p.ll", &text);
        sandbox.run("satsel compile p.ll -c -o ours.o --report r.json -- -verify-machineinstrs", 0);
        sandbox.run("llc-22 -O3 -filetype=obj p.ll -o plain.o", 0);
        assert_same_output(&sandbox, seed);
        sandbox.run("satsel opt p.ll --emit llvm -o new.ll", 0);
        assert_ne!(sandbox.read("new.ll"), text, "with seed {seed}");
        sandbox.run("llc-22 -O3 -filetype=obj new.ll -o ours.o", 0);
        assert_same_output(&sandbox, seed);
        assert!(!sandbox.read("r.json").contains("bug in satsel"), "with seed {seed}:\n{text}");
        spliced += sandbox.column("r.json", "code").iter().filter(|it| *it == "spliced").count();
    }
    // Programs that satsel leaves alone would show nothing.
    assert!(spliced * 5 >= FUNCTIONS * (MODULES * factor) as usize, "only {spliced} were changed");
}

#[test]
#[ignore = "needs LLVM 22, a C library for AArch64 and QEMU"]
fn generated_programs_print_the_same_after_their_generic_mir_is_rewritten() {
    let sandbox = with_driver();
    let llc = "llc-22 -O3 -global-isel -verify-machineinstrs -no-stack-coloring";
    for (seed, pass) in (0..).zip(["irtranslator", "legalizer", "regbankselect"]) {
        sandbox.write("p.ll", module(seed));
        sandbox.run(&format!("{llc} -stop-after={pass} p.ll -o plain.mir"), 0);
        sandbox.run("satsel opt plain.mir --emit mir -o ours.mir", 0);
        assert_ne!(sandbox.read("ours.mir"), sandbox.read("plain.mir"));
        for name in ["ours", "plain"] {
            sandbox
                .run(&format!("{llc} -start-after={pass} -filetype=obj {name}.mir -o {name}.o"), 0);
        }
        assert_same_output(&sandbox, seed);
    }
}

#[test]
#[ignore = "needs LLVM 22, a C library for AArch64 and QEMU"]
fn generated_programs_print_the_same_with_the_leaves_that_opt_writes() {
    let factor = std::env::var("SATSEL_FUZZ").map_or(1, |text| text.parse().unwrap());
    let (sandbox, mut compiled) = (with_driver(), 0);
    for seed in 0..MODULES * factor {
        sandbox.write("p.ll", module(seed));
        sandbox.run("satsel opt p.ll -o leaves.s --report r.json", 0);
        sandbox.run(&format!("{CLANG} -c leaves.s"), 0);
        sandbox.run("llc-22 -O3 -filetype=obj p.ll -o plain.o", 0);
        // The first definition of a symbol stands, so llc's code fills in for what was listed.
        sandbox.run("ld.lld-22 -r --allow-multiple-definition leaves.o plain.o -o ours.o", 0);
        assert_same_output(&sandbox, seed);
        for function in sandbox.json("r.json")["functions"].as_array().unwrap() {
            let notes = function["notes"].to_string();
            let is_leaf = !notes.contains("has a loop") && !notes.contains(" = call ");
            assert_eq!(function["status"] == "compiled", is_leaf, "{notes}");
        }
        compiled +=
            sandbox.column("r.json", "status").iter().filter(|it| *it == "compiled").count();
    }
    // Most of the functions have a loop or a call.
    assert!(compiled * 8 >= FUNCTIONS * (MODULES * factor) as usize, "only {compiled} are leaves");
}

fn with_driver() -> Sandbox {
    let sandbox = Sandbox::with(&[("driver.c", include_str!("../programs/driver.c"))]);
    sandbox.run(&format!("{CLANG} -O1 -c driver.c"), 0);
    sandbox
}

/// Links `ours.o` and `plain.o` with the driver, and runs both.
fn assert_same_output(sandbox: &Sandbox, seed: u64) {
    let [ours, plain] = ["ours", "plain"].map(|name| {
        sandbox.run(&format!("{CLANG} -static -fuse-ld=lld driver.o {name}.o -o {name}"), 0);
        sandbox.run(&format!("qemu-aarch64 {name}"), 0).out
    });
    assert_eq!([&ours, &plain].map(|out| out.lines().count()), [FUNCTIONS; 2]);
    let differing = ours.lines().zip(plain.lines()).find(|(ours, plain)| ours != plain);
    assert_eq!(differing, None, "with seed {seed}:\n{}", module(seed));
}

/// The widths of a function's three free arguments, and of its result.
type Signature = ([u32; 3], u32);

fn module(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = String::from("target triple = \"aarch64-linux-gnu\"\n");
    let (mut signatures, mut table) = (Vec::new(), String::new());
    for index in 0..FUNCTIONS {
        let mut width = || rng.choice(WIDTHS).unwrap();
        let signature = ([width(), width(), width()], width());
        text += &Body::function(rng.fork(), signature, &signatures);
        signatures.push(signature);
        let mask = u64::MAX >> (64 - signature.1);
        write!(table, "{{ptr, i64}} {{ptr @f{index}, i64 {mask}}}, ").unwrap();
    }
    let count = FUNCTIONS + 1;
    text + &format!(
        "@functions = constant [{count} x {{ptr, i64}}] [{table}{{ptr, i64}} zeroinitializer]\n"
    )
}

/// A function that is being written.
struct Body<'a> {
    rng: Rng,
    text: String,
    names: usize,
    /// The integers that may be used here, each with its width.
    values: Vec<(String, u32)>,
    block: String,
    callees: &'a [Signature],
}

impl Body<'_> {
    fn function(rng: Rng, (widths, result): Signature, callees: &[Signature]) -> String {
        let [a, b, c] = widths;
        let text = format!(
            "define i{result} @f{}(ptr %memory, i32 %amount, i{a} %a, i{b} %b, i{c} %c, \
            float %x, double %y) noinline nounwind {{\nentry:\n",
            callees.len()
        );
        let values = ["%a", "%b", "%c"].map(String::from).into_iter().zip(widths).collect();
        let mut body = Body { rng, text, names: 0, values, block: "entry".into(), callees };
        body.integer(32, "bitcast float %x to i32".into());
        body.integer(64, "bitcast double %y to i64".into());
        for _ in 0..body.rng.u32(6..30) {
            match body.rng.u32(..20) {
                0 | 1 => body.branch(),
                2 => body.repeat(),
                _ => body.step(),
            }
        }
        body.store();
        let value = body.value(result);
        body.text + &format!("  ret i{result} {value}\n}}\n")
    }

    fn step(&mut self) {
        let bits = self.pick(&WIDTHS);
        match self.rng.u32(..24) {
            0..=5 => self.arithmetic(bits),
            6..=8 => self.shift(bits),
            9 => self.share_amount(bits),
            10..=12 => self.merge_field(bits),
            13..=14 => self.select(bits),
            15 => self.intrinsic(bits),
            16..=17 => self.load(bits),
            18..=19 => self.store(),
            20 => self.call(),
            21 => self.vectors(),
            _ => self.floats(),
        }
    }

    fn arithmetic(&mut self, bits: u32) {
        let op = self.pick(&["add", "sub", "mul", "and", "and", "or", "xor", "xor", "udiv"]);
        let (x, mut y) = (self.value(bits), self.operand(bits));
        if op == "udiv" {
            y = self.define(format!("or i{bits} {y}, 1"));
        }
        self.integer(bits, format!("{op} i{bits} {x}, {y}"));
    }

    fn shift(&mut self, bits: u32) {
        let (op, x) = (self.pick(&["shl", "lshr", "ashr"]), self.value(bits));
        let amount = match self.rng.u32(..3) {
            0 => {
                let any = self.value(bits);
                self.define(format!("and i{bits} {any}, {}", bits - 1))
            }
            _ => self.rng.u32(1..bits).to_string(),
        };
        self.integer(bits, format!("{op} i{bits} {x}, {amount}"));
    }

    /// Uses `%amount` for shifts and as a number. It is below 8 and needs no mask, so llc clears the
    /// bits above it only for the number.
    fn share_amount(&mut self, bits: u32) {
        let amount = self.resize("%amount".into(), 32, bits, "zext");
        for ops in [["shl", "lshr"], ["lshr", "ashr"]] {
            let (op, x) = (self.pick(&ops), self.value(bits));
            let mut value = self.define(format!("{op} i{bits} {x}, {amount}"));
            if self.rng.bool() {
                let op = self.pick(&["xor", "or", "add"]);
                value = self.define(format!("{op} i{bits} {value}, {amount}"));
            }
            self.store_value(value, bits);
        }
    }

    /// Puts some bits of one value into another, in a way for which llc often misses one instruction.
    fn merge_field(&mut self, bits: u32) {
        let (x, y, mask) = (self.value(bits), self.value(bits), self.mask(bits));
        let differing = self.define(format!("xor i{bits} {x}, {y}"));
        let field = self.define(format!("and i{bits} {differing}, {mask}"));
        self.integer(bits, format!("xor i{bits} {x}, {field}"));
    }

    fn select(&mut self, bits: u32) {
        let (condition, x, y) = (self.condition(), self.value(bits), self.operand(bits));
        self.integer(bits, format!("select i1 {condition}, i{bits} {x}, i{bits} {y}"));
    }

    fn intrinsic(&mut self, bits: u32) {
        let (name, arity) =
            self.pick(&[("ctpop", 1), ("bitreverse", 1), ("umin", 2), ("smax", 2), ("fshl", 3)]);
        let operands: Vec<_> =
            (0..arity).map(|_| format!("i{bits} {}", self.operand(bits))).collect();
        self.integer(bits, format!("call i{bits} @llvm.{name}.i{bits}({})", operands.join(", ")));
    }

    fn load(&mut self, bits: u32) {
        let address = self.address();
        self.integer(bits, format!("load i{bits}, ptr {address}, align 1"));
    }

    fn store(&mut self) {
        let bits = self.pick(&WIDTHS);
        let value = self.value(bits);
        self.store_value(value, bits);
    }

    fn store_value(&mut self, value: String, bits: u32) {
        let address = self.address();
        writeln!(self.text, "  store i{bits} {value}, ptr {address}, align 1").unwrap();
    }

    /// Only the first few functions are called, which bounds the time that a call can take.
    fn call(&mut self) {
        let Some(index) = self.rng.choice(0..self.callees.len().min(6)) else { return };
        let (widths, result) = self.callees[index];
        let integers = widths.map(|bits| format!("i{bits} {}", self.value(bits))).join(", ");
        let arguments = format!("ptr %memory, i32 %amount, {integers}, float %x, double %y");
        self.integer(result, format!("call i{result} @f{index}({arguments})"));
    }

    fn vectors(&mut self) {
        let (lanes, bits) = self.pick(&[(8, 8), (4, 16), (2, 32)]);
        let [narrow, wide] = [bits, 2 * bits].map(|bits| format!("<{lanes} x i{bits}>"));
        let [x, y] = [(); 2].map(|()| {
            let (word, extension) = (self.value(64), self.pick(&["zext", "sext"]));
            let vector = self.define(format!("bitcast i64 {word} to {narrow}"));
            self.define(format!("{extension} {narrow} {vector} to {wide}"))
        });
        let mut vector = x.clone();
        for _ in 0..self.rng.u32(1..4) {
            let (op, other) =
                (self.pick(&["add", "sub", "and", "xor", "or"]), self.pick(&[&x, &y]));
            vector = self.define(format!("{op} {wide} {other}, {vector}"));
        }
        let by = self.pick(&[0, 1, bits]);
        let shifted = self.define(format!("lshr {wide} {vector}, splat (i{} {by})", 2 * bits));
        let narrowed = self.define(format!("trunc {wide} {shifted} to {narrow}"));
        self.integer(64, format!("bitcast {narrow} {narrowed} to i64"));
    }

    /// Signs and choices must keep a NaN's payload. That of a sum is open, so it is replaced.
    fn floats(&mut self) {
        let (ty, bits) = self.pick(&[("float", 32), ("double", 64)]);
        let [x, y] = [(); 2].map(|()| {
            let word = if self.rng.bool() {
                self.values[3 + bits as usize / 64].0.clone()
            } else {
                self.value(bits)
            };
            self.define(format!("bitcast i{bits} {word} to {ty}"))
        });
        let result = match self.rng.u32(..4) {
            0 => format!("fneg {ty} {x}"),
            1 => format!("call {ty} @llvm.copysign.f{bits}({ty} {x}, {ty} {y})"),
            2 => {
                let predicate = self.pick(&["olt", "oeq", "uge", "uno"]);
                let holds = self.define(format!("fcmp {predicate} {ty} {x}, {y}"));
                format!("select i1 {holds}, {ty} {x}, {ty} {y}")
            }
            _ => {
                let sum = self.define(format!("fadd {ty} {x}, {y}"));
                let is_nan = self.define(format!("fcmp uno {ty} {sum}, 0.0"));
                format!("select i1 {is_nan}, {ty} {x}, {ty} {sum}")
            }
        };
        let result = self.define(result);
        self.integer(bits, format!("bitcast {ty} {result} to i{bits}"));
    }

    /// A block that may be skipped, and a phi after it.
    fn branch(&mut self) {
        let bits = self.pick(&WIDTHS);
        let (condition, skipped) = (self.condition(), self.value(bits));
        let [then, join] = ["then", "join"].map(|name| format!("{name}{}", self.names));
        writeln!(self.text, "  br i1 {condition}, label %{then}, label %{join}\n{then}:").unwrap();
        let visible = self.values.len();
        (0..4).for_each(|_| self.step());
        self.store();
        let taken = self.value(bits);
        self.values.truncate(visible);
        writeln!(self.text, "  br label %{join}\n{join}:").unwrap();
        let before = std::mem::replace(&mut self.block, join);
        self.integer(bits, format!("phi i{bits} [{skipped}, %{before}], [{taken}, %{then}]"));
    }

    /// A loop of a few turns, with a counter and one more variable, which often comes from memory.
    fn repeat(&mut self) {
        let (bits, loaded, turns) = (self.pick(&WIDTHS), self.pick(&WIDTHS), self.rng.u32(2..6));
        let (start, step, end) = self.pick(&[(0, 1, turns), (turns, -1, 0), (3, 8, 3 + 8 * turns)]);
        let first = self.value(bits);
        let [head, latch, exit] = ["head", "latch", "exit"].map(|it| format!("{it}{}", self.names));
        writeln!(self.text, "  br label %{head}\n{head}:").unwrap();
        let before = std::mem::replace(&mut self.block, head.clone());
        self.integer(bits, format!("phi i{bits} [{first}, %{before}], [%{head}.next, %{latch}]"));
        let count = format!("phi i32 [{start}, %{before}], [%{head}.count, %{latch}]");
        let count = self.integer(32, count);
        (0..3).for_each(|_| self.step());
        if self.rng.bool() {
            self.branch();
        }
        self.load(loaded);
        let next = self.value(bits);
        writeln!(
            self.text,
            "  br label %{latch}
{latch}:
  %{head}.next = or i{bits} {next}, 0
  %{head}.count = add i32 {count}, {step}
  %{head}.done = icmp eq i32 %{head}.count, {end}
  br i1 %{head}.done, label %{exit}, label %{head}
{exit}:"
        )
        .unwrap();
        self.block = exit;
    }

    fn condition(&mut self) -> String {
        let (bits, predicate) = (self.pick(&WIDTHS), self.pick(&["eq", "ne", "ult", "slt", "sge"]));
        let x = self.value(bits);
        let y = if self.rng.u32(..4) == 0 { "0".into() } else { self.operand(bits) };
        self.define(format!("icmp {predicate} i{bits} {x}, {y}"))
    }

    /// A place in the buffer, by a scaled index and by constant steps in either direction.
    fn address(&mut self) -> String {
        let (mut address, mut room) = ("%memory".to_owned(), 0..MEMORY_BYTES as i32 - 8);
        if self.rng.bool() {
            let (element, bits) = (self.pick(&WIDTHS), self.pick(&[32, 64]));
            let (any, count) = (self.value(bits), MEMORY_BYTES / 2 / (element / 8));
            let index = self.define(format!("and i{bits} {any}, {}", count - 1));
            address =
                self.define(format!("getelementptr i{element}, ptr %memory, i{bits} {index}"));
            room.end -= MEMORY_BYTES as i32 / 2;
        }
        for _ in 0..self.rng.u32(..3) {
            let offset = self.rng.i32(room.clone());
            address = self.define(format!("getelementptr i8, ptr {address}, i32 {offset}"));
            room = room.start - offset..room.end - offset;
        }
        address
    }

    fn operand(&mut self, bits: u32) -> String {
        if self.rng.u32(..3) == 0 { self.mask(bits) } else { self.value(bits) }
    }

    /// A run of ones.
    fn mask(&mut self, bits: u32) -> String {
        let length = self.rng.u32(1..bits);
        let start = if self.rng.bool() { 0 } else { self.rng.u32(..=bits - length) };
        (((1u64 << length) - 1) << start).to_string()
    }

    /// An earlier value at this width. Recent ones are likelier, so that expressions grow deep.
    fn value(&mut self, bits: u32) -> String {
        let reach = self.pick(&[1, 3, self.values.len()]);
        let (name, from) = self.values[self.values.len() - 1 - self.rng.usize(..reach)].clone();
        let extension = self.pick(&["zext", "sext"]);
        self.resize(name, from, bits, extension)
    }

    fn resize(&mut self, name: String, from: u32, to: u32, extension: &str) -> String {
        let op = if to < from { "trunc" } else { extension };
        if from == to { name } else { self.define(format!("{op} i{from} {name} to i{to}")) }
    }

    fn integer(&mut self, bits: u32, instruction: String) -> String {
        let name = self.define(instruction);
        self.values.push((name.clone(), bits));
        name
    }

    fn define(&mut self, instruction: String) -> String {
        self.names += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}

/// llc is the witness for what an intrinsic means: its code must be proved, and so must ours.
#[test]
#[ignore = "needs LLVM 22 and a C library for AArch64"]
fn intrinsics_mean_what_llc_selects_for_them() {
    let sandbox = Sandbox::with(&[("neon.c", include_str!("../programs/neon.c"))]);
    sandbox.run(&format!("{CLANG} -O2 -S -emit-llvm neon.c"), 0);
    sandbox.run("llc-22 -O3 neon.ll -o llc.s", 0);
    sandbox.run("satsel check neon.ll llc.s --strict", 0);
    sandbox.run("satsel opt neon.ll --verify require -o ours.s --report r.json", 0);
    assert!(sandbox.column("r.json", "status").iter().all(|status| status == "compiled"));
}
