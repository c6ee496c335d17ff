//! Rewrites llc's selected SSA MIR, and hands it back as text.
//!
//! Each function is cut into [cones](cone). A cone is replaced only if the new instructions are
//! fewer and cheaper than those that they make dead, and are checked against them. So verdicts
//! here are relative to the MIR. Whatever is not understood passes through untouched.

mod body;
mod cone;
mod edit;
mod lift;
mod notation;
mod spelling;
#[cfg(test)]
mod tests;
mod write;

use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Diagnostic;
use crate::ir::{Facts, Node, Value};
use crate::optimize::{Optimizer, Options, Replacement};
use crate::read::mir::syntax;
use crate::region::{Port, Region};
use crate::report::Verdict;
use crate::rules::{BankId, Cost};
use crate::target::{Machine, Target};
pub use body::MOVE;
use body::{Body, Kind};
use cone::{Cone, Shape};
use lift::Lifted;
use notation::Notation;
use write::Writer;

/// A target's optimizer, held to the instructions that MIR can say, with all that it has solved.
pub struct Splicer {
    optimizer: Optimizer,
    notation: Notation,
    solved: Mutex<FxHashMap<Key, Solved>>,
}

/// All that a region's solution relies on: its nodes, ports, facts, and the length to beat.
type Key = (Vec<Node>, [Vec<(Value, BankId, usize)>; 2], Vec<(Value, Facts)>, u32);
type Solved = Arc<OnceLock<Result<Option<Replacement>, String>>>;

/// One function's new text, and what was done to it.
#[derive(Default)]
pub struct Spliced {
    pub text: String,
    pub changes: Vec<Change>,
    /// The text and the number of changes before shared definitions were undone, which can take
    /// more registers.
    modest: Option<(String, usize)>,
    /// Why a cheaper sequence was not used, where that is a failed check.
    pub refusals: Vec<String>,
}

impl Spliced {
    pub fn untouched(text: &str, why: String) -> Spliced {
        Spliced { text: text.to_owned(), refusals: vec![why], ..Spliced::default() }
    }

    /// Takes back the boldest changes, or else all. The text means nothing once none is left.
    pub fn retreat(&mut self) {
        let (text, count) = self.modest.take().unwrap_or_default();
        self.text = text;
        self.changes.truncate(count);
    }

    pub fn can_retreat_in_part(&self) -> bool {
        self.modest.as_ref().is_some_and(|(_, count)| *count > 0)
    }
}

/// One replaced cone.
#[derive(serde::Serialize)]
pub struct Change {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub saved: u32,
    /// Before and after.
    #[serde(skip)]
    pub costs: [Cost; 2],
    pub verdict: Verdict,
    #[serde(skip)]
    pub rules: Vec<String>,
}

impl Splicer {
    pub fn new(target: Target, options: Options) -> Result<Splicer, Vec<Diagnostic>> {
        let mut machine = target.load(&options.files)?;
        let notation = Notation::new(&machine);
        notation.restrict(&mut machine);
        let optimizer = Optimizer::for_machine(machine, options);
        Ok(Splicer { optimizer, notation, solved: Mutex::default() })
    }

    pub fn machine(&self) -> &Machine {
        self.optimizer.machine()
    }

    /// Rewrites one function's YAML document. The error is a line that cannot be read.
    pub fn function(&self, text: &str) -> Result<Spliced, String> {
        let mut spliced = Spliced { text: text.to_owned(), ..Spliced::default() };
        for shape in [Shape::Trees, Shape::Fans] {
            let text = std::mem::take(&mut spliced.text);
            let count = spliced.changes.len();
            match self.round(&text, shape, &mut spliced)? {
                Some(new) => (spliced.text, spliced.modest) = (new, Some((text, count))),
                None => spliced.text = text,
            }
        }
        Ok(spliced)
    }

    fn round(
        &self,
        text: &str,
        shape: Shape,
        spliced: &mut Spliced,
    ) -> Result<Option<String>, String> {
        let Some(span) = body_span(text) else { return Ok(None) };
        let blocks = syntax::parse(text, span.clone()).map_err(|fault| {
            let start = text[..fault.offset].rfind('\n').map_or(0, |at| at + 1);
            format!("{} in `{}`", fault.message, text[start..].lines().next().unwrap_or("").trim())
        })?;
        let (machine, yaml) = (self.machine(), &text[..span.start]);
        let mut opcodes = blocks.iter().flat_map(|it| &it.instructions).map(|it| it.opcode);
        let marks = machine.family().llc().whole_wave_marks;
        if opcodes.any(|opcode| marks.iter().any(|mark| opcode.contains(mark))) {
            return Ok(None);
        }
        let body = Body::new(machine, &self.notation, yaml, &blocks);
        let facts = lift::facts(machine, &body);
        let solve = |cone: Cone| {
            let lifted = lift::lift(machine, &body, &facts, &cone)?;
            let length = dying(&body, &cone, &lifted, &[]).map(|(_, cost)| cost.instructions).sum();
            let solved = self.solve(&lifted.region, length)?;
            Some((cone, lifted, solved))
        };
        let solved: Vec<_> = cone::cones(&body, shape).into_par_iter().filter_map(solve).collect();

        let mut next = first_free_number(yaml, &body);
        let (mut replaced, mut reads) = (FxHashMap::default(), Vec::new());
        // The members of replaced cones, and the definitions that new code reads.
        let (mut gone, mut pinned) = (FxHashSet::<usize>::default(), FxHashSet::default());
        for (cone, lifted, solved) in &solved {
            let replacement = match solved.get() {
                Some(Ok(Some(replacement))) => replacement,
                Some(Err(refusal)) => {
                    spliced.refusals.push(refusal.clone());
                    continue;
                }
                _ => continue,
            };
            let (notation, next) = (&self.notation, &mut next);
            let writer = Writer { machine, notation, body: &body, cone, lifted, next };
            let Some(written) = writer.write(replacement) else { continue };
            let sources = written.reads.iter().filter_map(|&name| body.names[name].definition);
            let is_inner = |member: &usize| !lifted.roots.contains(member);
            let conflicts =
                sources.clone().any(|at| gone.contains(&at) && !replaced.contains_key(&at))
                    || cone
                        .members
                        .iter()
                        .any(|it| gone.contains(it) || is_inner(it) && pinned.contains(it));
            let old: Vec<_> = dying(&body, cone, lifted, &written.reads).collect();
            let Some(saved) = self.saving(cone, &old, written.cost).filter(|_| !conflicts) else {
                continue;
            };
            pinned.extend(sources);
            gone.extend(&cone.members);
            let line =
                |&(index, _): &(usize, Cost)| text[body.nodes[index].source.span.clone()].into();
            spliced.changes.push(Change {
                before: old.iter().map(line).collect(),
                after: written.stages.concat(),
                saved,
                costs: [old.iter().fold(Cost::default(), |all, it| all + it.1), written.cost],
                verdict: replacement.verdict,
                rules: replacement.rules.clone(),
            });
            replaced.extend(lifted.roots.iter().copied().zip(written.stages));
            reads.extend(written.reads);
        }
        Ok((!replaced.is_empty()).then(|| edit::apply(text, &body, &replaced, &reads)))
    }

    /// A region's checked program of fewer than `length` instructions, found once in a run.
    fn solve(&self, region: &Region, length: u32) -> Option<Solved> {
        // One instruction can give way to none only if more is known than it says itself.
        (length > u32::from(region.known.is_empty())).then_some(())?;
        let place = |port: &Port| (port.value, port.bank, port.stage);
        let inputs = region.inputs.iter().map(|input| place(&input.port)).collect();
        let outputs = region.outputs.iter().map(|output| place(&output.parts[0])).collect();
        let nodes = region.dag.iter().map(|(_, node)| *node).collect();
        let key = (nodes, [inputs, outputs], region.known.clone(), length);
        let solved = Arc::clone(self.solved.lock().ok()?.entry(key).or_default());
        let found = solved.get_or_init(|| self.optimizer.replace(region, length as usize));
        (!matches!(found, Ok(None))).then_some(solved)
    }

    /// How many instructions are saved, if the new ones are cheaper. What dies outside the cone may
    /// be in a colder block, so it cannot pay for more work here.
    fn saving(&self, cone: &Cone, old: &[(usize, Cost)], new: Cost) -> Option<u32> {
        let sum = |all, each: &(usize, Cost)| all + each.1;
        let total = old.iter().fold(Cost::default(), sum);
        let here = old.iter().filter(|each| cone.contains(each.0)).fold(Cost::default(), sum);
        let weight = |cost| self.optimizer.weights().of(cost);
        let is_cheaper = weight(new) < weight(total) && new.instructions <= here.instructions;
        total.instructions.checked_sub(new.instructions).filter(|&saved| saved > 0 && is_cheaper)
    }
}

/// The nodes that die with a cone if the new code reads only the names `reads`, with their costs.
fn dying<'a>(
    body: &'a Body,
    cone: &'a Cone,
    lifted: &'a Lifted,
    reads: &'a [usize],
) -> impl Iterator<Item = (usize, Cost)> + 'a {
    let is_unused = move |&&index: &&usize| {
        let mut names = body.nodes[index].writes.iter();
        names.all(|name| !reads.contains(name) && !cone.is_read_outside(body, *name))
    };
    lifted.folded.iter().filter(is_unused).chain(&cone.members).map(move |&index| {
        let node = &body.nodes[index];
        // A half that is also wanted elsewhere has to be copied into its pair.
        let copied = node.reads.iter().filter(|read| {
            matches!(node.kind, Kind::Pair) && cone.is_read_outside(body, read.name)
        });
        (index, copied.fold(node.cost, |cost, _| cost + MOVE))
    })
}

/// The indented lines after `body:`.
fn body_span(text: &str) -> Option<std::ops::Range<usize>> {
    let key = text.find("\nbody:")? + 1;
    let start = key + text[key..].find('\n')?;
    let lines = text[start..].split_inclusive('\n');
    let inside = lines.take_while(|line| line.starts_with(char::is_whitespace));
    Some(start..start + inside.map(str::len).sum::<usize>())
}

fn first_free_number(yaml: &str, body: &Body) -> usize {
    let listed = yaml.split("id: ").filter_map(|rest| rest.split([',', '\n', ' ']).next());
    let used = body.numbers.keys().map(|name| &name[1..]);
    listed.chain(used).filter_map(|it| it.parse::<u32>().ok()).max().map_or(0, |it| it as usize + 1)
}

/// The YAML documents of a MIR file, each with the name of its function if it is one.
pub fn documents(text: &str) -> Vec<(Option<&str>, &str)> {
    let starts = text.match_indices("\n---").map(|(at, _)| at + 1);
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    let document = |bounds: &[usize]| {
        let document = &text[bounds[0]..bounds[1]];
        let name = document.lines().find_map(|line| line.strip_prefix("name:"));
        (name.map(|name| name.trim().trim_matches(['\'', '"'])), document)
    };
    bounds.windows(2).map(document).collect()
}
