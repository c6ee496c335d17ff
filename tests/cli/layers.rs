//! The order of the stages, as `docs/architecture.md` gives it.

use std::fs;
use std::path::Path;

/// Each stage may import only those after it.
#[test]
fn imports_run_one_way() {
    const STAGES: &str = "cli fuzz text learn llvm explore check splice optimize emit search \
        select egraph audit region asm target rules extract prove read ir sat report diagnostic digest contain";
    let level = |name: &str| STAGES.split(' ').position(|stage| stage == name);
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut pending = vec![source.clone()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let relative = path.strip_prefix(&source).unwrap().with_extension("");
        let stage = relative.iter().next().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&stage) || relative.iter().any(|part| part == "tests") {
            continue;
        }
        let own = level(stage).unwrap_or_else(|| panic!("`{stage}` has no place in the order"));
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for path_text in code.split("crate::").skip(1) {
            let end = if path_text.starts_with('{') { '}' } else { ':' };
            let names = path_text.split([end, ';']).next().unwrap().split(['{', ',']);
            for name in names.map(|name| name.trim().split("::").next().unwrap()) {
                assert!(
                    level(name).is_none_or(|used| used >= own),
                    "{} imports `{name}`",
                    path.display()
                );
            }
        }
    }
}
