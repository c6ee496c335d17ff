//! Rebuilds when a file under `rules/` or `plugin/` changes, because those folders are embedded.

fn main() {
    println!("cargo::rerun-if-changed=rules");
    println!("cargo::rerun-if-changed=plugin");
}
