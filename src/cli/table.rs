//! Rows of figures, as an aligned table, JSON or CSV.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::Value;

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
    let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
    let texts = rows.iter().map(|row| row.each_ref().map(text));
    let lines: Vec<[String; N]> = [columns.map(str::to_owned)].into_iter().chain(texts).collect();
    match format {
        TableFormat::Json => {
            let object = |row: &[Value; N]| columns.into_iter().zip(row.clone()).collect::<Value>();
            format!("{:#}\n", rows.iter().map(object).collect::<Value>())
        }
        TableFormat::Csv => {
            let mut writer = csv::Writer::from_writer(Vec::new());
            let written =
                lines.iter().try_for_each(|line| writer.write_record(line.iter().map(inert)));
            let bytes = written.ok().and(writer.into_inner().ok()).expect("memory can be written");
            String::from_utf8(bytes).expect("the fields are text")
        }
        TableFormat::Table => {
            let mut table = Table::new();
            table.load_style(presets::NOTHING).add_rows(lines);
            for (index, column) in table.column_iter_mut().enumerate() {
                column.set_padding((0, 2));
                if rows.first().is_some_and(|row| row[index].is_number()) {
                    column.set_cell_alignment(CellAlignment::Right);
                }
            }
            table.trim_fmt() + "\n"
        }
    }
}

/// `text`, after an apostrophe if a spreadsheet would run it as a formula.
fn inert(text: impl AsRef<str>) -> String {
    let text = text.as_ref();
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
