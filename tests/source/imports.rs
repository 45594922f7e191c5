//! Imports point one way: between the files of a folder, and between folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

use crate::files::{self, SourceFile};

/// A crate's folder, and then the names of its modules.
type Module = Vec<String>;
type Graph = BTreeMap<Module, BTreeSet<Module>>;

fn module_of(path: &Path) -> Option<Module> {
    let path = format!("/{}", path.with_extension("").display()).replace('\\', "/");
    let (crate_folder, inside) = path.split_once("/src/")?;
    let names = inside.split('/').filter(|it| !["lib", "mod"].contains(it));
    Some(
        [crate_folder]
            .into_iter()
            .chain(names)
            .map(Into::into)
            .collect(),
    )
}

/// The paths that a file names, as they are written.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, mut path: Vec<String>, tree: &UseTree) {
        match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_tree(path, &step.tree);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_tree(path.clone(), item);
                }
                return;
            }
            UseTree::Name(name) => path.push(name.ident.to_string()),
            UseTree::Rename(rename) => path.push(rename.ident.to_string()),
            UseTree::Glob(_) => {}
        }
        self.0.push(path);
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            let names = path.segments.iter().map(|it| it.ident.to_string());
            self.0.push(names.collect());
        }
        visit::visit_path(self, path);
    }

    // Inline modules hold only tests and re-exports.
    fn visit_item_mod(&mut self, _: &ItemMod) {}

    // `pub(crate)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The module that a path leads to. One of another crate leads to `from` itself.
fn target(from: &Module, path: &[String], modules: &BTreeSet<Module>) -> Module {
    let mut target = from.clone();
    for name in path {
        match name.as_str() {
            "self" => {}
            "crate" => target.truncate(1),
            "super" => target.truncate(target.len() - 1),
            _ => {
                target.push(name.clone());
                if !modules.contains(&target) {
                    target.pop();
                    break;
                }
            }
        }
    }
    target
}

/// An import counts between the two files or folders at which the paths part.
fn graph(files: &[SourceFile]) -> Graph {
    let modules = files.iter().filter_map(|it| module_of(&it.path)).collect();
    let mut graph = Graph::new();
    for file in files {
        let Some(module) = module_of(&file.path) else {
            continue;
        };
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(&file.text).unwrap());
        for path in paths.0 {
            let mut from = module.clone();
            let mut to = target(&module, &path, &modules);
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            from.truncate(shared + 1);
            to.truncate(shared + 1);
            if from != to {
                graph.entry(from).or_default().insert(to);
            }
        }
    }
    graph
}

fn reaches_itself(graph: &Graph, start: &Module) -> bool {
    let mut seen = BTreeSet::new();
    let mut next = vec![start];
    while let Some(module) = next.pop() {
        for imported in graph.get(module).into_iter().flatten() {
            if seen.insert(imported) {
                next.push(imported);
            }
        }
    }
    seen.contains(start)
}

fn modules_in_circles(files: &[SourceFile]) -> Vec<String> {
    let graph = graph(files);
    let circular = graph.keys().filter(|it| reaches_itself(&graph, it));
    circular.map(|module| module.join("::")).collect()
}

#[test]
fn no_imports_run_in_a_circle() {
    assert_eq!(modules_in_circles(&files::all()), Vec::<String>::new());
}

#[test]
fn a_circle_through_a_folder_is_found() {
    let files = [
        ("kit/src/lib.rs", "mod a; mod b; pub use a::A;"),
        ("kit/src/a.rs", "use crate::b::B;"),
        ("kit/src/b/mod.rs", "mod inner; pub use inner::B;"),
        ("kit/src/b/inner.rs", "fn f(a: crate::a::A) {}"),
    ];
    let files = files.map(|(path, text)| SourceFile {
        path: path.into(),
        text: text.into(),
    });
    assert_eq!(modules_in_circles(&files), ["/kit::a", "/kit::b"]);
}
