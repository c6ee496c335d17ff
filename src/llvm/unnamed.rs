//! Names the functions of a module that have only a number.

/// The module with a name for each function that has only a number, since MIR cannot refer to one.
pub fn with_functions_named(module: &str) -> String {
    let number = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let defined = module.lines().filter(|line| line.starts_with("define ")).filter_map(|line| {
        let rest = line.split_once('@')?.1;
        Some(&rest[..number(rest)]).filter(|digits| !digits.is_empty())
    });
    let unnamed: rustc_hash::FxHashSet<&str> = defined.collect();
    let mut out = String::with_capacity(module.len());
    for line in module.split_inclusive('\n') {
        let mut is_quoted = false;
        for (at, c) in line.char_indices() {
            out.push(c);
            is_quoted ^= c == '"';
            if c == '@'
                && !is_quoted
                && unnamed.contains(&line[at + 1..][..number(&line[at + 1..])])
            {
                out += "__unnamed_function_";
            }
        }
    }
    out
}
