//! Rebuilds when a file under `rules/` changes, because the folder is embedded.

fn main() {
    println!("cargo::rerun-if-changed=rules");
}
