//! Rows of figures, as an aligned table, Markdown, JSON or CSV.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::Value;

use super::console::printable;

/// For an answer that is more than one table.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum PageFormat {
    Table,
    Json,
    Markdown,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TableFormat {
    Table,
    Json,
    Csv,
}

pub fn render<const N: usize>(
    format: TableFormat,
    columns: [&str; N],
    rows: &[[Value; N]],
) -> String {
    match format {
        TableFormat::Json => {
            let object = |row: &[Value; N]| columns.into_iter().zip(row.clone()).collect::<Value>();
            format!("{:#}\n", rows.iter().map(object).collect::<Value>())
        }
        TableFormat::Csv => {
            let mut writer = csv::Writer::from_writer(Vec::new());
            let written = lines(columns, rows)
                .try_for_each(|line| writer.write_record(line.iter().map(inert)));
            let bytes = written.ok().and(writer.into_inner().ok()).expect("memory can be written");
            String::from_utf8(bytes).expect("the fields are text")
        }
        TableFormat::Table => aligned(columns, rows),
    }
}

pub fn aligned<const N: usize>(columns: [&str; N], rows: &[[Value; N]]) -> String {
    let mut table = Table::new();
    let lines = lines(columns, rows).map(|line| line.map(|cell| printable(&cell)));
    table.load_style(presets::NOTHING).add_rows(lines);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if rows.iter().any(|row| row[index].is_number()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

/// Text is shown as code, so that a user's names stay as they are.
pub fn markdown<const N: usize>(columns: [&str; N], rows: &[[Value; N]]) -> String {
    let cell = |cell: &Value| match cell.as_str() {
        Some("") => String::new(),
        Some(text) => code_span(text).replace('|', "\\|"),
        None => cell.to_string(),
    };
    let head = [columns, ["---"; N]].map(|line| line.map(str::to_owned));
    let lines = head.into_iter().chain(rows.iter().map(|row| row.each_ref().map(cell)));
    lines.map(|line| format!("| {} |\n", line.join(" | "))).collect()
}

/// `text` between more backticks than it has itself, so that Markdown shows it as it is.
pub fn code_span(text: &str) -> String {
    let ticks = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let space = if text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{}{space}{ticks}", printable(text))
}

/// The headings, and then each row as text.
fn lines<const N: usize>(
    columns: [&str; N],
    rows: &[[Value; N]],
) -> impl Iterator<Item = [String; N]> {
    let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
    let texts = rows.iter().map(move |row| row.each_ref().map(text));
    [columns.map(str::to_owned)].into_iter().chain(texts)
}

/// `text`, after an apostrophe if a spreadsheet would run it as a formula.
fn inert(text: impl AsRef<str>) -> String {
    let text = text.as_ref();
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
