//! Finds a small function that shows the same win as a large one.
//!
//! Each instruction of the IR gets a line number of its own, which llc carries to the instructions
//! that it selects. So a win names the statements that it came from, and only the slices around
//! those are tried. Many are compiled as one module, the shortest first.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::slices::{SliceOrigin, SliceText, Slicer, Slices};
use super::title::{gone, title};
use super::wins::{Win, WinGroup, Wins};
use crate::llvm::compiler::Compiler;
use crate::llvm::rewrite::Change;
use crate::llvm::rewritten::Rewritten;
use crate::llvm::tool::ToolError;
use crate::read::{self, Outline, StatementId};

/// How many of a group's slices are tried in each run of llc, until one shows its win.
const BATCHES: [usize; 4] = [3, 9, 27, 81];
/// At how many of the places where a win shows in its function slices are cut.
const MAX_PLACES: usize = 3;
/// How often a module of slices that llc refuses is halved, to save the others in it.
const MAX_HALVINGS: u32 = 5;

/// A slice of more lines than this is shrunk further, at most so many times.
const SHORT_ENOUGH: usize = 12;
const MAX_SHRINKINGS: usize = 5;

/// For each group, its win in the shortest slice that is found to show it.
pub fn reduce(groups: &[WinGroup]) -> Result<Vec<Option<Win>>, ToolError> {
    let mut reduced: Vec<Option<Win>> = groups.iter().map(|_| None).collect();
    let mut by_file = BTreeMap::<&str, Vec<usize>>::new();
    for (index, group) in groups.iter().enumerate() {
        by_file.entry(&group.example.file).or_default().push(index);
    }
    for indexes in by_file.into_values() {
        let wins = in_module(&Vec::from_iter(indexes.iter().map(|&index| &groups[index])))?;
        indexes.into_iter().zip(wins).for_each(|(index, win)| reduced[index] = win);
    }
    Ok(reduced)
}

/// The search for one group's slice.
struct Reduction<'a> {
    title: &'a str,
    untried: Slices,
    /// With the length of its slice.
    best: Option<(usize, Win)>,
}

/// Reduces groups whose examples are in one module.
fn in_module(groups: &[&WinGroup]) -> Result<Vec<Option<Win>>, ToolError> {
    let Win { compiler, place: (module, _), .. } = &groups[0].example;
    let names: Vec<&str> = groups.iter().map(|group| &*group.example.name).collect();
    let text = module.llc.with_line_numbers(&module.llc.extract(&module.text, &names)?)?;
    let mir = module.llc.select(&text)?.text().into_owned();
    let changes = Rewritten::new(&compiler.rewriter, &mir, |_| true).into_changes();
    let changes: FxHashMap<_, _> = changes.map(|(name, changes, _)| (name, changes)).collect();

    let (dump, machine) = (read::functions("", &text), compiler.optimizer.machine());
    let functions: Vec<_> =
        (0..dump.entries.len()).filter_map(|index| dump.outline(index, machine).ok()).collect();
    let slicers = functions.iter().enumerate();
    let slicers: Vec<_> =
        slicers.map(|(index, it)| Slicer::new(machine.table(), index, &it.0, &it.1)).collect();
    let lines = [&text, &mir].map(|text| line_numbers(text));
    let slices = |group: &WinGroup| {
        let name = &group.example.name;
        let index = functions.iter().position(|(function, _)| function.name == *name)?;
        let seeds = seeds(group, changes.get(name)?, &functions[index].1, &lines);
        Some(seeds.iter().flat_map(|seeds| slicers[index].around(seeds)).collect())
    };
    let reductions = groups.iter().map(|group| Reduction {
        title: &group.title,
        untried: slices(group).unwrap_or_default(),
        best: None,
    });
    let mut reductions: Vec<_> = reductions.collect();

    let is_needed = |line: &&str| line.starts_with("target ") || line.starts_with('%');
    let prelude: String = text.lines().filter(is_needed).flat_map(|line| [line, "\n"]).collect();
    let tries_whole = groups.iter().any(|group| group.example.whole.is_some());
    let batch = SliceBatch { compiler, prelude: &prelude, slicers: &slicers, tries_whole };
    BATCHES.into_iter().for_each(|size| batch.advance(&mut reductions, size));
    for _ in 0..MAX_SHRINKINGS {
        reductions.iter_mut().filter(|it| it.best.is_none()).for_each(|it| it.untried.clear());
        batch.advance(&mut reductions, usize::MAX);
    }
    Ok(reductions.into_iter().map(|reduction| Some(reduction.best?.1)).collect())
}

/// The sets of statements around which a group's win may show.
fn seeds(
    group: &WinGroup,
    changes: &[Change],
    outline: &Outline,
    [ir_lines, mir_lines]: &[FxHashMap<&str, u32>; 2],
) -> Vec<Vec<StatementId>> {
    if group.example.whole.is_some() {
        return outline.statements.keys().map(|id| vec![id]).collect();
    }
    let statements = outline.statements.iter();
    let statements: FxHashMap<_, _> =
        statements.filter_map(|(id, it)| Some((ir_lines.get(it.location?)?, id))).collect();
    let origin = |instruction: &String| {
        let node = instruction.split_once("debug-location ")?.1.split([' ', ',']).next()?;
        statements.get(mir_lines.get(node)?).copied()
    };
    let places = changes.iter().filter(|it| title(&it.before, &it.after) == group.title);
    let of_place = |Change { before, after, .. }: &Change| {
        let gone: Vec<_> = gone(before, after).into_iter().filter_map(origin).collect();
        [before.iter().filter_map(origin).collect(), Vec::from_iter(gone.last().copied()), gone]
    };
    places.take(MAX_PLACES).flat_map(of_place).collect()
}

/// The line of each location that LLVM has printed, by the name of its node.
fn line_numbers(text: &str) -> FxHashMap<&str, u32> {
    let numbered = text.lines().filter_map(|line| {
        let (node, rest) = line.trim_start().split_once(" = !DILocation(line: ")?;
        Some((node, rest.split(',').next()?.parse().ok()?))
    });
    numbered.collect()
}

struct SliceBatch<'a> {
    compiler: &'a Rc<Compiler>,
    prelude: &'a str,
    slicers: &'a [Slicer<'a>],
    /// Whether some win is that of a whole function.
    tries_whole: bool,
}

impl SliceBatch<'_> {
    /// Tries the `size` shortest slices that each reduction has left. One that finds its win goes
    /// on with the parts of that slice.
    fn advance(&self, reductions: &mut [Reduction], size: usize) {
        let shortest = reductions.iter_mut().flat_map(|reduction| {
            std::iter::from_fn(|| reduction.untried.pop_first()).take(size).collect::<Vec<_>>()
        });
        let slices = shortest.collect::<Slices>().into_iter().enumerate();
        let slices: Vec<_> = slices.map(|(n, slice)| (format!("reduced{n}"), slice)).collect();
        let mut wins = Wins::of_shortest_functions();
        self.compile(&slices, MAX_HALVINGS, &mut wins);
        for reduction in reductions {
            let Some(win) = wins.take(reduction.title) else { continue };
            let (_, (slice, origin)) =
                slices.iter().find(|it| it.0 == win.name).expect("a slice has it");
            if reduction.best.as_ref().is_none_or(|(length, _)| slice.length < *length) {
                reduction.untried = self.slicers[origin.function].within(origin);
                reduction.untried.retain(|it, _| slice.length > it.length.max(SHORT_ENOUGH));
                reduction.best = Some((slice.length, win));
            }
        }
    }

    fn compile(
        &self,
        slices: &[(String, (SliceText, SliceOrigin))],
        halvings: u32,
        wins: &mut Wins,
    ) {
        if slices.is_empty() {
            return;
        }
        let functions = slices.iter().map(|(name, (slice, _))| slice.named(name));
        let text = self.prelude.to_owned() + &functions.collect::<String>();
        match self.compiler.compile(&[], "", &text) {
            Ok(compiled) if compiled.fallback.is_none() => {
                wins.add(self.compiler, compiled, self.tries_whole.then_some(&[]));
            }
            _ if halvings > 0 && slices.len() > 1 => {
                let halves = slices.chunks(slices.len().div_ceil(2));
                halves.for_each(|half| self.compile(half, halvings - 1, wins));
            }
            _ => log::debug!("llc gives no code for {} slices", slices.len()),
        }
    }
}
