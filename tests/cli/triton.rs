//! The recipe that puts satsel into Triton's pipeline.

use super::*;

#[test]
#[ignore = "needs a python3 with tests/triton/requirements.txt"]
fn triton_finishes_the_rewritten_kernel_with_fewer_instructions() {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let sandbox = Sandbox::with(&[("mine.rules", "; None yet.\n")]);
    sandbox.write("kernel.py", fs::read(root.join("tests/triton/kernel.py")).unwrap());
    // All runs share a cache, so a key that missed a difference would give an earlier kernel back.
    let compile = |arguments: &str| -> Value {
        let mut command = sandbox.command(&format!("python3 -B kernel.py {arguments}"));
        command.env("PYTHONPATH", root.join("examples"));
        command.env("TRITON_CACHE_DIR", sandbox.path("cache"));
        serde_json::from_str(&finish(&mut command, "", 0).out).unwrap()
    };
    let (plain, ours) = (compile(""), compile("satsel --rules mine.rules"));
    assert_eq!(plain["summary"], Value::Null);
    assert_has(ours["summary"].as_str().unwrap(), "1 rewritten");
    let [before, after] = [&plain, &ours].map(|it| it["instructions"].as_u64().unwrap());
    assert!(0 < after && after < before, "{after} instructions for Triton's {before}");

    assert_eq!(compile("satsel --rules mine.rules"), ours);
    sandbox.write("mine.rules", "; Still none.\n");
    assert_ne!(compile("satsel --rules mine.rules")["key"], ours["key"]);
}
