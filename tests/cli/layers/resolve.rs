//! Follows paths through imports, re-exports and globs to the module that defines what they name.
//!
//! Only paths are followed. A method call names no module, and is not seen.

use super::source::{Module, Segments, Tree};

/// The longest chain of imports that is followed. It ends the search where globs form a ring.
const MAX_HOPS: usize = 8;

/// A mention, in one module, of something that another defines.
pub struct Dependency<'a> {
    pub from: &'a Segments,
    pub to: Segments,
    /// The path, as it is written.
    pub path: String,
    /// Whether `from` only passes the name on, or only names a module. That counts for the order,
    /// but a `mod.rs` may re-export a file that uses it.
    pub is_nominal: bool,
}

enum Definition {
    Module(Segments),
    /// An item of this module.
    Item(Segments),
}

impl Tree {
    pub fn dependencies(&self) -> Vec<Dependency<'_>> {
        let mut dependencies = Vec::new();
        for (from, module) in &self.modules {
            let imports = module.imports.iter().map(|import| (&import.path, import.is_reexport));
            for (path, is_reexport) in imports.chain(module.paths.iter().map(|it| (it, false))) {
                let is_import = module.imports.iter().any(|import| import.path == *path);
                let (to, is_nominal) = match self.resolve(from, path, 0) {
                    Some(Definition::Item(to)) => (to, is_reexport),
                    Some(Definition::Module(to)) if is_import => (to, true),
                    _ => continue,
                };
                dependencies.push(Dependency { from, to, path: path.join("::"), is_nominal });
            }
        }
        dependencies
    }

    /// What `path` names in the module `from`, unless that is local or in another crate.
    fn resolve(&self, from: &Segments, path: &[String], hops: usize) -> Option<Definition> {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => module.clear(),
                "self" => {}
                "super" => drop(module.pop()),
                name => match self.lookup(&module, name, index + 1 == path.len(), hops) {
                    Some(Definition::Module(inner)) => module = inner,
                    // A macro may define a name, which is then its module's.
                    None if index > 0 => return Some(Definition::Item(module)),
                    found => return found,
                },
            }
        }
        Some(Definition::Module(module))
    }

    /// A function may share its name with a module, as in `mod frame; pub use frame::frame`. The
    /// last segment of a path then means the function, and any other means the module.
    fn lookup(&self, at: &Segments, name: &str, is_last: bool, hops: usize) -> Option<Definition> {
        let Module { items, imports, .. } = self.modules.get(at).filter(|_| hops < MAX_HOPS)?;
        let child = [&at[..], &[name.to_owned()]].concat();
        let child = self.modules.contains_key(&child).then_some(Definition::Module(child));
        let named = imports.iter().filter(|import| import.name.as_deref() == Some(name));
        let imported = named.filter_map(|import| self.resolve(at, &import.path, hops + 1));
        let own = items.contains(name).then(|| Definition::Item(at.clone()));
        if child.is_some() && !is_last {
            return child;
        }
        let explicit = own.into_iter().chain(imported).chain(child);
        let best = explicit.min_by_key(|it| matches!(it, Definition::Module(_)) == is_last);
        if best.is_some() || imports.iter().any(|import| import.name.as_deref() == Some(name)) {
            return best;
        }
        // A glob cannot give the name that its own path starts with.
        let globs = imports.iter().filter(|it| it.name.is_none() && it.path[0] != name);
        globs.into_iter().find_map(|glob| match self.resolve(at, &glob.path, hops + 1)? {
            Definition::Module(source) => self.lookup(&source, name, is_last, hops + 1),
            Definition::Item(_) => None,
        })
    }
}
