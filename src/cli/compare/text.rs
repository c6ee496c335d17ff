//! A comparison as plain text or Markdown.

use std::fmt::Write;

use serde_json::json;

use crate::cli::console::{counted, printable};
use crate::cli::table::{self, code_span};
use crate::llvm::compare::{CompareReport, FunctionRow, Miscompilation, WinCode, WinGroup};

pub fn of(report: &CompareReport, is_markdown: bool) -> String {
    let heading = if is_markdown { "## " } else { "" };
    let mut out = format!(
        "{}: {} instructions for llc's {}, with wins of {}\n",
        counted(report.functions, "function"),
        report.satsel_instructions,
        report.llc_instructions,
        counted(report.groups.len(), "kind"),
    );
    let quoted = |text: &str| if is_markdown { code_span(text) } else { printable(text) };
    for Miscompilation { file, name, how } in &report.differences {
        let (name, file, how) = (code_span(name), quoted(file), quoted(how));
        let _ = writeln!(out, "\nllc's code for {name} in {file} differs from the IR: {how}");
    }
    for (rank, WinGroup { title, count, saved, example, .. }) in (1..).zip(&report.groups) {
        let (saved, places) = (counted(*saved as usize, "instruction"), counted(*count, "place"));
        let _ = writeln!(out, "\n{heading}{rank}. {title}\n");
        let _ = writeln!(
            out,
            "Saves {saved} in {places}, as in {} of {}:\n",
            code_span(&example.name),
            quoted(&example.file)
        );
        let code = |side: &WinCode, row: usize| match side.instructions.get(row) {
            Some(text) if is_markdown => code_span(text).replace('|', "\\|"),
            text => text.cloned().unwrap_or_default(),
        };
        let sides = [&example.llc, &example.satsel];
        let length = sides.iter().map(|side| side.instructions.len()).max().unwrap_or(0);
        let mut rows = vec![["llc", "satsel"].map(String::from)];
        rows.extend(is_markdown.then(|| ["---", "---"].map(String::from)));
        rows.extend((0..length).map(|row| sides.map(|side| code(side, row))));
        rows.push(sides.map(|WinCode { cost, .. }| {
            let instructions = counted(cost.instructions as usize, "instruction");
            format!(
                "{instructions}, {} bytes, {}",
                cost.bytes,
                counted(cost.issue as usize, "cycle")
            )
        }));
        let width = rows.iter().map(|[left, _]| left.len()).max().unwrap_or(0);
        for [left, right] in rows {
            let row = match is_markdown {
                true => format!("| {left} | {right} |"),
                false => format!("  {left:width$} | {right}"),
            };
            let _ = writeln!(out, "{}", row.trim_end());
        }
    }
    let _ = writeln!(out, "\n{heading}Functions\n");
    let mut functions: Vec<&FunctionRow> = report.by_function.iter().collect();
    functions.sort_by_key(|row| row.satsel as i64 - row.llc as i64);
    let cells = |FunctionRow { file, name, llc, satsel, wins, verdict }: &FunctionRow| {
        let verdict = verdict.map_or(json!(""), |verdict| json!(verdict));
        [json!(llc), json!(satsel), json!(wins), verdict, json!(name), json!(file)]
    };
    let rows: Vec<_> = functions.into_iter().map(cells).collect();
    let columns = ["llc", "satsel", "wins", "verdict", "function", "file"];
    out + &if is_markdown {
        table::markdown(columns, &rows)
    } else {
        table::aligned(columns, &rows)
    }
}
