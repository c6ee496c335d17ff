//! The modules of a crate, with the names that each defines and the paths that it mentions.
//!
//! Modules are found by following `mod` items from `lib.rs`. Code that only tests and fuzzers
//! compile is left out, as are comments and attributes' prose.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, Token, UseTree, Visibility};

/// The segments of a path. That of a module starts below the crate root.
pub type Segments = Vec<String>;

pub struct Tree {
    pub modules: BTreeMap<Segments, Module>,
}

#[derive(Default)]
pub struct Module {
    /// Its file, below `src/`. An inline module has its parent's.
    pub file: String,
    /// The names of its items, other than modules.
    pub items: BTreeSet<String>,
    /// Its structs, enums, unions, traits and aliases, with those inside functions.
    pub types: Vec<String>,
    pub imports: Vec<Import>,
    /// The paths in its types, expressions, patterns and macro calls.
    pub paths: BTreeSet<Segments>,
    /// Its identifiers and literals.
    pub words: BTreeSet<String>,
}

/// One leaf of a `use`.
pub struct Import {
    pub path: Segments,
    /// The name that it binds. A glob has none.
    pub name: Option<String>,
    pub is_reexport: bool,
}

impl Tree {
    /// `read` gives the text of a file below `src/`, if there is one.
    pub fn parse(read: &dyn Fn(&str) -> Option<String>) -> Tree {
        let mut tree = Tree { modules: BTreeMap::new() };
        tree.add_file(read, Vec::new());
        tree
    }

    fn add_file(&mut self, read: &dyn Fn(&str) -> Option<String>, path: Segments) {
        let stem = if path.is_empty() { "lib".to_owned() } else { path.join("/") };
        let files = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
        let found = files.iter().find_map(|file| Some((file, read(file)?)));
        let (file, text) = found.unwrap_or_else(|| panic!("`{stem}` has no file"));
        let parsed = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.add_module(read, path, file, &parsed.items);
    }

    fn add_module(
        &mut self,
        read: &dyn Fn(&str) -> Option<String>,
        path: Segments,
        file: &str,
        items: &[Item],
    ) {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items.iter().filter(|item| !is_for_tests(attributes(item))) {
            let Item::Mod(child) = item else {
                module.items.extend(name(item));
                module.visit_item(item);
                continue;
            };
            let is_moved = child.attrs.iter().any(|attribute| attribute.path().is_ident("path"));
            assert!(!is_moved, "{file}: `#[path]` hides where `{}` is", child.ident);
            let path = [&path[..], &[child.ident.to_string()]].concat();
            match &child.content {
                Some((_, items)) => self.add_module(read, path, file, items),
                None => self.add_file(read, path),
            }
        }
        self.modules.insert(path, module);
    }
}

impl Module {
    fn add_imports(&mut self, mut path: Segments, tree: &UseTree, is_reexport: bool) {
        let (last, rename) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_imports(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                let add = |each| self.add_imports(path.clone(), each, is_reexport);
                return group.items.iter().for_each(add);
            }
            UseTree::Glob(_) => return self.imports.push(Import { path, name: None, is_reexport }),
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        let name = rename.or_else(|| path.last().cloned());
        self.imports.push(Import { path, name, is_reexport });
    }

    /// A macro's arguments have no grammar, so every run of `a::b::c` in them counts as a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut is_continued, mut is_member) = (Segments::new(), false, false);
        for token in tokens {
            let is_dot = matches!(&token, TokenTree::Punct(it) if it.as_char() == '.');
            match token {
                TokenTree::Ident(ident) => {
                    // As in `bitflags! { struct Flags: u8 {} }`.
                    if path == ["struct"] || path == ["enum"] {
                        self.types.push(ident.to_string());
                    }
                    if !std::mem::take(&mut is_continued) {
                        self.paths.insert(std::mem::take(&mut path));
                    }
                    self.visit_ident(&ident);
                    path.extend((!is_member).then(|| ident.to_string()));
                }
                TokenTree::Punct(colon) if colon.as_char() == ':' => {
                    is_continued |= colon.spacing() == Spacing::Joint;
                }
                other => {
                    is_continued = false;
                    self.paths.insert(std::mem::take(&mut path));
                    match other {
                        TokenTree::Group(group) => self.add_tokens(group.stream()),
                        _ => drop(self.words.insert(other.to_string())),
                    }
                }
            }
            // One dot starts a field or a method, and two start the end of a range.
            is_member = is_dot && !is_member;
        }
        self.paths.insert(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        if is_for_tests(attributes(item)) {
            return;
        }
        match item {
            Item::Use(it) => {
                self.add_imports(Vec::new(), &it.tree, !matches!(it.vis, Visibility::Inherited));
            }
            Item::ExternCrate(it) => assert!(it.ident != "self", "{} renames the crate", self.file),
            Item::Struct(_) | Item::Enum(_) | Item::Union(_) | Item::Trait(_) | Item::Type(_) => {
                self.types.extend(name(item));
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    /// An attribute may hold code, but its strings are documentation and help.
    fn visit_attribute(&mut self, attribute: &Attribute) {
        let words = std::mem::take(&mut self.words);
        visit::visit_attribute(self, attribute);
        self.words = words;
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.add_tokens(tokens.clone());
    }

    fn visit_ident(&mut self, ident: &syn::Ident) {
        self.words.insert(ident.to_string());
    }

    fn visit_lit_str(&mut self, literal: &syn::LitStr) {
        self.words.insert(literal.value());
    }
}

fn name(item: &Item) -> Option<String> {
    let ident = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Macro(it) => it.ident.as_ref()?,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        Item::Union(it) => &it.ident,
        _ => return None,
    };
    Some(ident.to_string())
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(it) => &it.attrs,
        Item::Enum(it) => &it.attrs,
        Item::Fn(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        Item::Struct(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => &[],
    }
}

/// Whether there is a `cfg(test)` or a `cfg(any(test, fuzzing))` among them.
fn is_for_tests(attributes: &[Attribute]) -> bool {
    fn needs_tests(condition: &Meta) -> bool {
        match condition {
            Meta::Path(flag) => flag.is_ident("test") || flag.is_ident("fuzzing"),
            Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("any") => list
                .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
                .is_ok_and(|each| each.iter().all(needs_tests)),
            _ => false,
        }
    }
    attributes.iter().any(|it| it.path().is_ident("cfg") && needs_tests(&it.meta))
}
