//! Times each stage, and the whole beside llc in the same run.
//!
//! `cargo bench` reads `examples/tricks.ll`, and `cargo bench -- FILE.ll` another module.

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use satsel::{Level, Optimizer, Options};

const RUNS: usize = 5;
const TARGETS: [(&str, &[&str]); 2] = [
    ("gfx950", &["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx950"]),
    ("aarch64", &["-mtriple=aarch64-linux-gnu"]),
];
const LEVELS: [(Level, &[&str]); 2] =
    [(Level::Default, &["-O2"]), (Level::Quick, &["-O1", "--verify", "test"])];

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let path = path.unwrap_or_else(|| "examples/tricks.ll".to_owned());
    let text = std::fs::read_to_string(&path)?;
    for (target, llc_flags) in TARGETS {
        let llc = median(Command::new("llc-22").args(["-O3", &path, "-o", "-"]).args(llc_flags));
        for (level, flags) in LEVELS {
            let mut options = Options::default();
            options.level = level;
            let start = Instant::now();
            let optimizer =
                Optimizer::new(target.parse()?, options).map_err(|all| all[0].clone())?;
            let stages =
                [("load", start.elapsed())].into_iter().chain(optimizer.time_stages(&text));
            println!("{target} {}", flags.join(" "));
            for (stage, time) in stages {
                println!("  {stage:<10}{:>10.2} ms", time.as_secs_f64() * 1e3);
            }
            let mut satsel = Command::new(env!("CARGO_BIN_EXE_satsel"));
            let ours = median(satsel.args(["opt", &path, "-j1", "--target", target]).args(flags))?;
            match &llc {
                Ok(llc) => println!("  {:.2} times llc's time", ours.div_duration_f64(*llc)),
                Err(error) => println!("  {ours:.2?} in all; llc-22 did not run: {error}"),
            }
        }
        time_search(target, &path, &text)?;
    }
    Ok(())
}

/// Everything that `-O3` does is on the clock, proofs and extraction too.
fn time_search(target: &str, path: &str, text: &str) -> Result<(), Box<dyn Error>> {
    let mut options = Options::default();
    options.level = Level::Search;
    let optimizer = Optimizer::new(target.parse()?, options).map_err(|all| all[0].clone())?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let start = Instant::now();
    let functions = one_thread.install(|| optimizer.optimize_text(path, text))?;
    let seconds = start.elapsed().as_secs_f64();
    let searches = functions.iter().filter_map(|each| each.report.search.as_ref());
    let candidates: u64 = searches.map(|search| search.candidates).sum();
    println!("{target} -O3");
    println!("  {:.2} s a function", seconds / functions.len() as f64);
    println!("  {:.1} million candidates a second", candidates as f64 / seconds / 1e6);
    Ok(())
}

fn median(command: &mut Command) -> Result<Duration, Box<dyn Error>> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        if !status.success() {
            return Err(status.to_string().into());
        }
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[RUNS / 2])
}
