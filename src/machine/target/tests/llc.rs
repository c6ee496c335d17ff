//! Our conventions and symbols against llc's, on generated functions. If they disagree, ours are
//! wrong.

use std::fmt::Write;
use std::process::{Command, Output};

use fastrand::Rng;
use tempfile::TempDir;

use super::generate::{Choices, Generated};
use super::{functions, optimizer};
use crate::optimize::report::Status;
use crate::tools::check::{self, AssemblyFile, CheckVerdict};

/// How many functions a module has. An exit status must be able to name each.
const FUNCTIONS: usize = 250;

const AARCH64: Choices = Choices {
    conventions: &["", "", "", "", "ccc", "fastcc", "fastcc", "preserve_mostcc", "preserve_nonecc"],
    linkages: &["", "", "dso_local", "internal", "weak", "linkonce_odr hidden", "protected"],
    attributes: &[
        "",
        "",
        "nounwind uwtable",
        "minsize optsize align 64",
        "\"frame-pointer\"=\"non-leaf\" sspstrong",
        "\"target-cpu\"=\"neoverse-v2\" \"target-features\"=\"+v9a,+sve2,+fullfp16,+bf16\"",
        "vscale_range(1,16) \"target-features\"=\"+sve\"",
        "\"target-features\"=\"+reserve-x2,+reserve-x9\"",
        "\"target-features\"=\"-neon\"",
        "\"aarch64_pstate_sm_compatible\" \"target-features\"=\"+sme\"",
        "noimplicitfloat",
        "\"patchable-function-entry\"=\"2\"",
    ],
    has_inreg: true,
    uses_memory: true,
};
const SECTIONS: Choices = Choices {
    attributes: &["", "comdat", "section \".init.text\"", "section \"own\" comdat align 16"],
    ..AARCH64
};
const CALLABLE: Choices = Choices {
    conventions: &["", "", "", "fastcc", "fastcc", "coldcc"],
    // llc drops an internal function that nothing calls.
    linkages: &["", "", "weak", "linkonce_odr hidden", "protected"],
    attributes: &[
        "",
        "",
        "convergent \"amdgpu-flat-work-group-size\"=\"1,256\"",
        "\"amdgpu-no-dispatch-ptr\" \"amdgpu-no-workitem-id-x\" \"amdgpu-no-workgroup-id-y\"",
        "\"target-features\"=\"+dpp,+wavefrontsize64,-xnack\"",
    ],
    has_inreg: true,
    uses_memory: false,
};
const SHADERS: Choices = Choices {
    conventions: &["amdgpu_ps", "amdgpu_ps", "amdgpu_ps", "amdgpu_vs", "amdgpu_gs", "amdgpu_cs"],
    linkages: &[""],
    attributes: &["", "", "\"InitialPSInputAddr\"=\"16\"", "\"InitialPSInputAddr\"=\"0x802\""],
    has_inreg: true,
    uses_memory: false,
};

const SETTINGS: [(&str, &str, Choices); 18] = [
    ("aarch64", "aarch64-unknown-linux-gnu", AARCH64),
    ("aarch64", "aarch64-none-elf", SECTIONS),
    ("aarch64", "aarch64-unknown-linux-android24", AARCH64),
    ("aarch64", "arm64-apple-macosx14.0.0", AARCH64),
    ("aarch64", "aarch64-pc-windows-msvc", AARCH64),
    ("gfx950", "amdgcn-amd-amdhsa", CALLABLE),
    ("gfx950", "amdgcn-amd-amdpal", CALLABLE),
    ("gfx950", "amdgcn--amdpal", SHADERS),
    ("gfx942", "amdgcn-mesa-mesa3d", CALLABLE),
    ("gfx90a", "amdgcn-amd-amdhsa", CALLABLE),
    ("gfx900", "amdgcn-amd-amdhsa", CALLABLE),
    ("gfx900", "amdgcn--", CALLABLE),
    ("gfx900", "amdgcn--", SHADERS),
    ("gfx900", "amdgcn-mesa-mesa3d", SHADERS),
    ("gfx1250", "amdgcn-amd-amdhsa", CALLABLE),
    ("gfx1250", "amdgcn--amdpal", SHADERS),
    ("gfx600", "amdgcn--", CALLABLE),
    ("gfx600", "amdgcn-mesa-mesa3d", SHADERS),
];

#[test]
#[ignore = "needs llc-22"]
fn llcs_code_is_proved_or_declined() {
    let mut differences = String::new();
    for (seed, (target, triple, choices)) in seeded(&SETTINGS) {
        let (folder, optimizer) = (Folder::new(), optimizer(target));
        let (generated, module) = module(triple, choices, seed);
        let listing = AssemblyFile::new(folder.llc(target, &module, "-o -"));
        let (mut proved, mut on_stack, mut indirect) = (0, 0, 0);
        for (function, source) in functions(&optimizer, &module).iter().zip(&generated) {
            let judgement = check::check(optimizer.machine(), function, &listing);
            if judgement.verdict == CheckVerdict::Proved {
                let signature = function.signature.as_ref().unwrap();
                let layout = optimizer.machine().layout(function, signature).unwrap();
                proved += 1;
                on_stack += usize::from(layout.parameters.iter().any(|it| !it.stack.is_empty()));
                indirect += usize::from(signature.parameters.iter().any(|it| it.is_sret));
            }
            if judgement.verdict == CheckVerdict::Differs {
                let source = source.definition(&function.name);
                writeln!(differences, "{target}, {triple}: {judgement:?}\n{source}").unwrap();
            }
        }
        println!("{target}, {triple}: {proved} of {FUNCTIONS} proved");
        assert!(proved > FUNCTIONS / 5, "{target}, {triple}: only {proved} were proved");
        assert!(
            !choices.uses_memory || on_stack.min(indirect) > 5,
            "{triple}: {on_stack}, {indirect}"
        );
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
#[ignore = "needs llc-22, llvm-mc-22 and llvm-objdump-22"]
fn our_symbols_are_llcs() {
    // llc crashes when it writes an object of callable functions for PAL.
    let settings = seeded(&SETTINGS).filter(|(_, (_, triple, _))| !triple.ends_with("amdpal"));
    for (seed, (target, triple, choices)) in settings {
        let folder = Folder::new();
        let (_, module) = module(triple, choices, seed);
        folder.llc(target, &module, "-filetype=obj -o llc.o");
        let compiled = folder.assemble_ours(target, triple, &module);
        // A line ends with the symbol's name, and numbers in it are offsets and sizes.
        let symbol = |table: &str, index: usize| {
            let name = format!("f{index}");
            let is_it = |line: &&str| {
                line.rsplit([' ', '\t']).next().map(|last| last.trim_start_matches('_'))
                    == Some(&name)
            };
            let words = table.lines().find(is_it).expect(&name).split_whitespace();
            let is_number = |word: &&str| word.len() >= 8 && word.contains("0000");
            let words = words.filter(|word| !is_number(word)).collect::<Vec<_>>().join(" ");
            words.split_once("](").map_or(words.clone(), |(_, after_index)| after_index.to_owned())
        };
        let [ours, llcs] =
            ["ours.o", "llc.o"].map(|it| folder.run(&format!("llvm-objdump-22 -t {it}")));
        for index in compiled {
            assert_eq!(symbol(&ours, index), symbol(&llcs, index), "{triple}");
        }
    }
}

#[test]
#[ignore = "needs llc-22, llvm-mc-22, ld.lld-22 and qemu-aarch64"]
fn our_callee_works_with_llcs_caller() {
    const TRIPLE: &str = "aarch64-linux-gnu";
    // A caller must share its callee's features, and must be able to name it.
    let choices = Choices { linkages: &["", "weak"], attributes: &["", "nounwind"], ..AARCH64 };
    for (seed, ()) in seeded(&[(); 4]) {
        let (folder, mut rng) = (Folder::new(), Rng::with_seed(seed));
        let (generated, module) = module(TRIPLE, &choices, seed);
        let mut callers = format!("target triple = \"{TRIPLE}\"\n");
        let (mut start, mut status) = (String::new(), "0".to_owned());
        for index in folder.assemble_ours("aarch64", TRIPLE, &module) {
            callers += &generated[index].caller(&format!("f{index}"), &mut rng);
            writeln!(start, "  %agrees{index} = call i1 @agrees_f{index}()").unwrap();
            let operands = format!("i1 %agrees{index}, i64 {status}, i64 {}", index + 1);
            writeln!(start, "  %status{index} = select {operands}").unwrap();
            status = format!("%status{index}");
        }
        let exit = format!("asm sideeffect \"svc #0\", \"{{x0}},{{x8}}\"(i64 {status}, i64 93)");
        writeln!(callers, "define void @_start() {{\n{start}  call void {exit}\n  unreachable\n}}")
            .unwrap();
        folder.llc("aarch64", &callers, "-filetype=obj -o callers.o");
        folder.run("ld.lld-22 callers.o ours.o -o program");
        let status = folder.output("qemu-aarch64 program").status.code().expect("it exits");
        let wrong = (status as usize).checked_sub(1).map(|index| generated[index].definition("f"));
        assert_eq!(wrong, None, "with seed {seed}");
    }
}

/// Each item with a seed, as many times over as `SATSEL_FUZZ` says.
fn seeded<T>(items: &[T]) -> impl Iterator<Item = (u64, &T)> {
    let rounds = std::env::var("SATSEL_FUZZ").map_or(1, |text| text.parse().unwrap());
    (0..).zip(items.iter().cycle().take(rounds * items.len()))
}

fn module(triple: &str, choices: &Choices, seed: u64) -> (Vec<Generated>, String) {
    let mut rng = Rng::with_seed(seed);
    let generated: Vec<_> = (0..FUNCTIONS).map(|_| Generated::random(&mut rng, choices)).collect();
    let definitions = generated.iter().enumerate().map(|(at, it)| it.definition(&format!("f{at}")));
    let text = format!("target triple = \"{triple}\"\n{}", definitions.collect::<String>());
    (generated, text)
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn llc(&self, target: &str, module: &str, arguments: &str) -> String {
        std::fs::write(self.0.path().join("in.ll"), module).unwrap();
        self.run(&format!("llc-22 -O3 -mcpu={} in.ll {arguments}", cpu(target)))
    }

    /// Writes `ours.o`, and returns the indexes of the functions in it.
    fn assemble_ours(&self, target: &str, triple: &str, module: &str) -> Vec<usize> {
        let (optimizer, mut text, mut compiled) = (optimizer(target), String::new(), Vec::new());
        for (index, function) in functions(&optimizer, module).iter().enumerate() {
            let outcome = optimizer.optimize(function);
            assert_eq!(outcome.report.error, None, "{target}, {triple}, {}", function.name);
            compiled.extend((outcome.report.status == Status::Compiled).then_some(index));
            text += &outcome.assembly;
        }
        assert!(compiled.len() > FUNCTIONS / 4, "{triple}: only {} compiled", compiled.len());
        std::fs::write(self.0.path().join("ours.s"), text).unwrap();
        let machine = format!("-triple={triple} -mcpu={}", cpu(target));
        self.run(&format!("llvm-mc-22 {machine} -filetype=obj ours.s -o ours.o"));
        compiled
    }

    fn run(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn output(&self, line: &str) -> Output {
        let mut words = line.split(' ');
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&self.0).output();
        output.unwrap_or_else(|error| panic!("{line}: {error}"))
    }
}

fn cpu(target: &str) -> &str {
    if target == "aarch64" { "generic" } else { target }
}
