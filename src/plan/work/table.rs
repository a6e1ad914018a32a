//! Tables of criteria, tasks or evidence, whatever the order of their columns.

use super::ids::{self, EMPHASIS};
use super::sheet::Line;

/// Ids in such a column are other rows'.
const REFERRING: &[&str] = &["dep", "after", "block", "need", "requir", "prereq"];

pub fn is_row(line: &Line) -> bool {
    !line.is_code && line.text.trim_start().starts_with('|')
}

pub fn cells(row: &str) -> Vec<String> {
    let row = row.replace("\\|", "/");
    row.split('|').map(|cell| cell.trim().to_owned()).collect()
}

/// The lines, with each table's ids in its first column. Rows without any are numbered.
pub fn with_ids_first(lines: &[&Line], prefix: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = lines.iter().copied().cloned().collect();
    let has_ids = lines.iter().any(|line| !is_row(line) && super::item::Start::of(line, prefix).is_some());
    let mut count = 0;
    for table in lines.chunk_by_mut(|a, b| is_row(a) && is_row(b) && a.number + 1 == b.number) {
        let mut rows: Vec<Vec<String>> =
            table.iter().map(|line| cells(line.text.trim().trim_start_matches('|'))).collect();
        let [header, rule, body @ ..] = &mut rows[..] else { continue };
        if !rule.concat().chars().all(|c| "-: ".contains(c)) {
            continue;
        }
        let cell = |row: &[String], column: usize| {
            row.get(column).map_or("", |cell| cell.trim_matches(EMPHASIS).trim_matches('~')).to_owned()
        };
        let own = (0..header.len())
            .filter(|column| !REFERRING.iter().any(|word| header[*column].to_lowercase().contains(word)));
        let number = |row: &[String], column| cell(row, column).trim_end_matches('.').parse::<usize>().ok();
        let named =
            own.clone().find(|column| body.iter().any(|row| ids::leading(&cell(row, *column), prefix).is_some()));
        let numbered = own.take(2).find(|column| body.iter().all(|row| number(row, *column).is_some()));
        for row in body.iter_mut() {
            count += 1;
            let id = match (named, numbered) {
                (Some(column), _) if column < row.len() => row.remove(column),
                (None, Some(column)) => format!("{prefix}{}", cell(&[row.remove(column)], 0).trim_end_matches('.')),
                (None, None) if !has_ids => format!("{prefix}{count}"),
                _ => String::new(),
            };
            row.insert(0, id);
        }
        let name = named.or(numbered).map(|column| header.remove(column)).unwrap_or_default();
        header.insert(0, name);
        table.iter_mut().zip(rows).for_each(|(line, row)| line.text = format!("| {}", row.join(" | ")));
    }
    lines
}
