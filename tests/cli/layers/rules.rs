//! The rules of structure. Each returns one line for each way in which a tree breaks it.

use std::collections::{BTreeMap, BTreeSet};

use super::source::{Segments, Tree};

/// What the names of targets, their triples and their intrinsics contain.
const TARGET_WORDS: [&str; 5] = ["gfx", "amdgpu", "amdgcn", "aarch64", "arm64"];
const TARGET_FOLDERS: [&str; 2] = ["machine/amdgpu/", "machine/aarch64/"];

/// The rows of the code map, highest first. Each has the modules in its first cell.
pub struct Order(Vec<Vec<Segments>>);

impl Order {
    pub fn of_page(page: &str) -> Order {
        let (_, section) = page.split_once("## Code map\n").expect("the page has a code map");
        let lines = section.lines().skip_while(|line| !line.starts_with('|'));
        let row = |line: &str| {
            let names = line.split('|').nth(1).unwrap_or("").split('`').skip(1).step_by(2);
            names.map(|name| name.split('/').map(String::from).collect()).collect()
        };
        Order(lines.take_while(|line| line.starts_with('|')).map(row).collect())
    }

    /// The row that names the longest prefix of `module`, and that prefix.
    fn place(&self, module: &[String]) -> Option<(usize, &Segments)> {
        self.entries().filter(|(_, name)| module.starts_with(name)).max_by_key(|it| it.1.len())
    }

    fn entries(&self) -> impl Iterator<Item = (usize, &Segments)> {
        self.0.iter().enumerate().flat_map(|(row, names)| names.iter().map(move |it| (row, it)))
    }
}

/// Imports that run up the code map, and modules that only one of the map and the tree has.
pub fn misplaced(tree: &Tree, order: &Order) -> Vec<String> {
    let mut found = BTreeSet::new();
    for (_, name) in order.entries().filter(|(_, name)| !tree.modules.contains_key(*name)) {
        found.insert(format!("the code map has `{}`, and the source does not", name.join("/")));
    }
    for (path, module) in tree.modules.iter().filter(|(path, _)| !path.is_empty()) {
        // Where the map divides a folder, each folder inside it needs a row too.
        let is_placed = order.place(path).is_some_and(|(_, name)| {
            let is_divided = order.entries().any(|it| it.1.starts_with(name) && it.1 != name);
            name == path || !is_divided || !module.file.ends_with("/mod.rs")
        });
        if !is_placed {
            found.insert(format!("{} has no place in the code map", module.file));
        }
    }
    for dependency in tree.dependencies() {
        let (from, to) = (dependency.from, &dependency.to);
        let Some((own, _)) = order.place(from) else { continue };
        // The crate root is above every row. A folder's own name gives nothing of its contents.
        let is_above = order.place(to).map_or(to.is_empty(), |(row, _)| row < own);
        if is_above && !(dependency.is_nominal && from.starts_with(to) && !to.is_empty()) {
            let [from, to] = [from, to].map(|module| &tree.modules[module].file);
            found.insert(format!("{from} imports upward from {to}: `{}`", dependency.path));
        }
    }
    found.into_iter().collect()
}

pub fn mutual_imports(tree: &Tree) -> Vec<String> {
    let mut edges = BTreeMap::new();
    for dependency in tree.dependencies().into_iter().filter(|it| !it.is_nominal) {
        let [from, to] = [dependency.from, &dependency.to].map(|it| &tree.modules[it].file);
        edges.entry((from, to)).or_insert(dependency.path);
    }
    let mutual = edges.iter().filter(|((from, to), _)| from < to).filter_map(|(&(a, b), there)| {
        let back = edges.get(&(b, a))?;
        Some(format!("{a} (`{there}`) and {b} (`{back}`) import each other"))
    });
    mutual.collect()
}

pub fn repeated_types(tree: &Tree) -> Vec<String> {
    let mut files = BTreeMap::<&str, Vec<&str>>::new();
    for module in tree.modules.values() {
        module.types.iter().for_each(|name| files.entry(name).or_default().push(&module.file));
    }
    files.retain(|_, files| files.len() > 1);
    files.iter().map(|(name, files)| format!("`{name}` is in {}", files.join(" and "))).collect()
}

/// The files outside the targets' folders whose code names a target, unless they are `excused`,
/// and the excused ones that name none.
pub fn named_targets(tree: &Tree, excused: &[&str]) -> Vec<String> {
    let is_target = |word: &&String| TARGET_WORDS.iter().any(|it| word.to_lowercase().contains(it));
    let mut naming: BTreeMap<&str, &String> = (tree.modules.values())
        .filter(|module| !TARGET_FOLDERS.iter().any(|folder| module.file.starts_with(folder)))
        .filter_map(|module| Some((&*module.file, module.words.iter().find(is_target)?)))
        .collect();
    let needless = excused.iter().filter(|file| naming.remove(**file).is_none());
    let mut found: Vec<_> = needless.map(|file| format!("{file} needs no excuse")).collect();
    found.extend(naming.iter().map(|(file, word)| format!("{file} names a target: `{word}`")));
    found
}
