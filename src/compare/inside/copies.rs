//! Adds rows to a table by copying those that it has, so that a test with one user gets another.

use serde_json::Value as Json;

use super::database::{Column, Database, Image, Row, Table};

/// How often a row is copied, and how many rows.
pub const COPIES: usize = 3;

/// The SQL that copies the first rows of the table at this place. A row that belongs to just one of
/// them, as a profile does to its user, is copied along: the application counts on its being there.
pub fn statements(database: &Database, image: &Image, at: usize) -> Vec<String> {
    let table = &database.tables[at];
    let originals = image[at].iter().take(COPIES).flat_map(|row| [row; COPIES]);
    let mut all = Vec::new();
    for (number, row) in originals.enumerate() {
        let copy = copy_of(database, table, row, number);
        all.push(database.insert(table, &copy));
        let Some(key) = table.columns.iter().position(|it| it.is_key) else { continue };
        for (other, rows) in database.tables.iter().zip(image) {
            let Some(link) = one_to_one(other, table) else { continue };
            for own in rows.iter().filter(|it| it[link] == row[key]) {
                let mut own = copy_of(database, other, own, number);
                own[link] = copy[key].clone();
                all.push(database.insert(other, &own));
            }
        }
    }
    all
}

/// The place of the column by which each row of `table` belongs to a row of `parent` of its own.
fn one_to_one(table: &Table, parent: &Table) -> Option<usize> {
    let is_a_link = |(_, it): &(usize, &Column)| it.identifies() && !it.parent.is_empty();
    match Vec::from_iter(table.columns.iter().enumerate().filter(is_a_link))[..] {
        [(at, link)] if link.parent == parent.name && table.name != parent.name => Some(at),
        _ => None,
    }
}

/// The row with a new value in each column that must be unique.
fn copy_of(database: &Database, table: &Table, row: &Row, number: usize) -> Row {
    let cells = table.columns.iter().zip(row).map(|(column, cell)| match column.value(cell) {
        _ if !column.identifies() => cell.clone(),
        Json::Number(_) => (900_000 + number).to_string(),
        Json::String(text) => {
            let rest = String::from_iter(text.chars().skip(3));
            database.literal(&format!("ff{number}{rest}").into())
        }
        _ => cell.clone(),
    });
    cells.collect()
}
