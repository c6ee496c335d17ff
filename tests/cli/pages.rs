//! The HTML pages, in a browser. `tests/pages` has the scripts that use them.

use std::path::Path;
use std::process::Command;

use crate::{Sandbox, function};

/// `%sum` is best made by a dearer instruction that needs less before it. `blocks` has three
/// regions, of which the last has no instructions.
const DUMP: &str = r#"
define i32 @"</script><b>"(i32 %"<i>", i32 %b) {
  %scaled = mul i32 %"<i>", 4
  %sum = add i32 %scaled, %b
  ret i32 %sum
}
define void @blocks(ptr %p, i32 %a, i128 %wide, i128 %by) {
  %loaded = load i32, ptr %p
  %next = add i32 %loaded, 7
  store i32 %next, ptr %p
  br label %middle
middle:
  %again = load i32, ptr %p
  %ones = call i32 @llvm.ctpop.i32(i32 %again)
  store i32 %ones, ptr %p
  br label %last
last:
  %quotient = udiv i128 %wide, %by
  store i128 %quotient, ptr %p
  ret void
}
"#;

/// A function whose picture is much larger than a window: it shuffles 32 bytes.
fn shuffle() -> String {
    let lanes: Vec<_> = (0..32).map(|lane| format!("i32 {}", lane * 5 % 32)).collect();
    format!(
        "define <8 x i32> @shuffle(<8 x i32> %words) {{
           %bytes = bitcast <8 x i32> %words to <32 x i8>
           %moved = shufflevector <32 x i8> %bytes, <32 x i8> poison, <32 x i32> <{}>
           %r = bitcast <32 x i8> %moved to <8 x i32>
           ret <8 x i32> %r
         }}\n",
        lanes.join(", ")
    )
}

fn long_name() -> String {
    format!("_ZN{}Ev", "9namespace".repeat(20))
}

fn browse(script: &str, sandbox: &Sandbox) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pages").join(script);
    let status = Command::new("node").arg(script).current_dir(sandbox.path("")).status();
    assert!(status.expect("Node.js is installed").success());
}

#[test]
#[ignore = "needs Chromium, and `npm ci` in tests/pages"]
fn the_egraph_page_works_in_a_browser() {
    let long = DUMP.replace("@blocks", &format!("@{}", long_name()));
    let sandbox = Sandbox::with(&[("f.ll", &(long + &shuffle()))]);
    for (name, output) in [
        ("</script><b>", "small.html"),
        (&long_name(), "regions.html"),
        (&long_name(), "one-region.html --region 1"),
        ("shuffle", "large.html"),
        ("shuffle", "large.json"),
    ] {
        sandbox.run(&format!("satsel egraph f.ll -t gfx950 -f {name} -o {output}"), 0);
    }
    browse("egraph.mjs", &sandbox);
}

#[test]
#[ignore = "needs Chromium, and `npm ci` in tests/pages"]
fn the_batch_page_works_in_a_browser() {
    let many: String = (0..60).map(|n| function(&format!("f{n}"), "xor")).collect();
    let sandbox = Sandbox::with(&[
        ("in/f.ll", DUMP),
        ("in/many.ll", &(many + &function(&long_name(), "udiv"))),
    ]);
    sandbox.write("in/garbled.ll", b"\xff\x00\x00\x01\xfe");
    sandbox.run("satsel opt in -t gfx950 -o out.s --report report.json", 1);
    sandbox.run("satsel report report.json -o report.html", 0);
    browse("report.mjs", &sandbox);
}

#[test]
#[ignore = "needs LLVM 22, Chromium, and `npm ci` in tests/pages"]
fn the_page_of_gains_works_in_a_browser() {
    let looping = r#"
define i32 @"<b>"(i32 %a, i32 %b, i32 %n) {
start:
  br label %turn
turn:
  %x = phi i32 [ %n, %start ], [ %z, %turn ]
  %high = lshr i32 %x, 3
  %y = xor i32 %high, %a
  %z = xor i32 %y, %x
  %more = icmp ugt i32 %z, %b
  br i1 %more, label %turn, label %end
end:
  ret i32 %z
}
"#;
    let sandbox = Sandbox::with(&[("f.ll", &(function("plain", "add") + looping))]);
    sandbox.run("satsel compile f.ll -t gfx950 -o f.s --report gains.json", 0);
    sandbox.run("satsel report gains.json gains.json -o gains.html", 0);
    browse("gains.mjs", &sandbox);
}
