//! What the targets in `fuzz/` do with their bytes. It is here so that `cargo test` runs it too.
//!
//! Each function panics on a defect, and tells whether the input got past the reader.

use std::sync::LazyLock;

use crate::machine::rules::{Library, RuleFile};
use crate::machine::target::Target;
use crate::optimize::{Failure, Level, Optimizer, Options, Verify};
use crate::read;
use crate::tools::check::{self, AssemblyFile};

/// The function that assembly is checked against.
const CHECKED: &str = "define i32 @f(i32 %a, i32 %b) {\n%r = add i32 %a, %b\nret i32 %r\n}";

static OPTIMIZERS: LazyLock<[Optimizer; 2]> = LazyLock::new(|| {
    ["gfx950", "aarch64"].map(|name| {
        let options = Options { level: Level::Quick, verify: Verify::Test, ..Options::default() };
        let target: Target = name.parse().expect("it is a target");
        Optimizer::new(target, options).expect("the built-in rules load")
    })
});

/// Reads LLVM IR or MIR for each target. Whatever is read must be optimized without a miscompile.
pub fn dump(bytes: &[u8]) -> bool {
    let Ok(text) = read::decode(bytes) else { return false };
    let mut is_any_read = false;
    for optimizer in &*OPTIMIZERS {
        let mut dump = read::functions("fuzz", &text);
        if Target::choose(Some(optimizer.machine().target), &mut dump).is_err() {
            continue;
        }
        // `optimize_text` would contain the panics that the fuzzer is after.
        let parse = |position| dump.parse(position, optimizer.machine()).ok();
        for function in (0..dump.entries.len()).filter_map(parse) {
            match optimizer.optimize(&function).failure {
                Some(failure @ Failure::WrongCode { .. }) => panic!("{failure}"),
                failure => is_any_read |= failure.is_none(),
            }
        }
    }
    is_any_read
}

/// Checks assembly for each target against a sum.
pub fn assembly(bytes: &[u8]) -> bool {
    let Ok(text) = read::decode(bytes) else { return false };
    OPTIMIZERS.iter().map(Optimizer::machine).fold(false, |is_read, machine| {
        let function = read::functions("", CHECKED).parse(0, machine).expect("it is well formed");
        let listing = AssemblyFile::new(text.to_string());
        let verdict = check::check(machine, &function, &listing).verdict;
        is_read || verdict != check::CheckVerdict::Unsupported
    })
}

/// Loads a file of rules, instructions and costs after the macros and one target's banks.
pub fn rules(bytes: &[u8]) -> bool {
    let Ok(text) = read::decode(bytes) else { return false };
    let mut files = OPTIMIZERS[1].machine().target.built_in_files().expect("they are built in");
    let is_basic = |name: &str| name.ends_with("/prelude.defs") || name.ends_with("/machine.defs");
    files.retain(|file| is_basic(file.name()));
    files.push(RuleFile::new("fuzz.rules", text));
    // Showing a mistake looks up its line, which is part of what is tested.
    let shown = |mistakes: Vec<_>| mistakes.iter().map(ToString::to_string).collect::<String>();
    Library::load(files, &["aarch64"]).map_err(shown).is_ok()
}

/// Damaged copies of a text, always the same ones. Each has up to three words dropped, or replaced
/// by others of its own or by odd ones, and some are cut short.
#[cfg(test)]
pub(crate) fn mutants(text: &str) -> impl Iterator<Item = Vec<u8>> {
    const ODD: [&str; 12] =
        ["0 ", "-1 ", "4294967295 ", "i0 ", "i128 ", "s128", "s1", "é", "\"", "{", "(", "\n"];
    let words: Vec<_> = text.split_inclusive([' ', '\n', ',', ':', '(', ')', '<', '>']).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(move || {
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..=3) {
            let own = words[rng.usize(..words.len())];
            let choices = ["", own, own, ODD[rng.usize(..ODD.len())]];
            damaged[rng.usize(..words.len())] = choices[rng.usize(..choices.len())];
        }
        let mut bytes = damaged.concat().into_bytes();
        if rng.usize(..7) == 0 {
            bytes.truncate(rng.usize(..bytes.len()));
        }
        bytes
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// Runs a fuzz target on each of its seeds, and on `count` mutants of each.
    fn run(target: &str, entry: fn(&[u8]) -> bool, count: usize) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let (seed, path) = (std::fs::read_to_string(&path).unwrap(), path.display());
            assert!(entry(seed.as_bytes()), "{path} is not read");
            let read = super::mutants(&seed).take(count).filter(|mutant| entry(mutant)).count();
            assert!(read > 0, "no mutant of {path} is read");
            assert!(read < count, "no mutant of {path} is refused");
        }
    }

    #[test]
    fn damaged_dumps() {
        run("ir", super::dump, 200);
        run("mir", super::dump, 200);
    }

    #[test]
    fn damaged_assembly() {
        run("assembly", super::assembly, 500);
    }

    #[test]
    fn damaged_rules() {
        run("rules", super::rules, 3_000);
    }
}
