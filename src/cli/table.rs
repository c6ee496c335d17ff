//! Rows of figures, as an aligned table, JSON or CSV.

use serde_json::Value;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub fn render<const N: usize>(format: Format, columns: [&str; N], rows: &[[Value; N]]) -> String {
    let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
    let texts = rows.iter().map(|row| row.each_ref().map(text));
    let lines: Vec<[String; N]> = [columns.map(str::to_owned)].into_iter().chain(texts).collect();
    match format {
        Format::Json => {
            let object = |row: &[Value; N]| columns.into_iter().zip(row.clone()).collect::<Value>();
            format!("{:#}\n", rows.iter().map(object).collect::<Value>())
        }
        Format::Csv => lines
            .iter()
            .map(|line| line.each_ref().map(|each| field(each)).join(",") + "\n")
            .collect(),
        Format::Table => {
            let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
            let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
            let cell =
                |line: &[String; N], column: usize| match rows.first().map(|row| &row[column]) {
                    Some(Value::Number(_)) => format!("{:>1$}", line[column], widths[column]),
                    _ => format!("{:1$}", line[column], widths[column]),
                };
            let aligned =
                |line| std::array::from_fn::<_, N, _>(|column| cell(line, column)).join("  ");
            lines.iter().map(|line| aligned(line).trim_end().to_owned() + "\n").collect()
        }
    }
}

/// A CSV field. Text that a spreadsheet would run as a formula gets an apostrophe before it.
fn field(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    let text = if is_formula { format!("'{text}") } else { text.to_owned() };
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
