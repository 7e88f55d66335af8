//! Adds rows to a table by copying those that it has, so that a test with one user gets another.

use serde_json::Value as Json;

use super::database::{Column, Database, Image, Row, Table};

/// How often a row is copied, and how many rows.
pub const COPIES: usize = 3;

/// The SQL that copies the first rows of the table at this place.
pub fn statements(database: &Database, image: &Image, at: usize) -> Vec<String> {
    copies(database, image, at, image[at].iter().take(COPIES).flat_map(|row| [row; COPIES]))
}

/// The same for its first and its last row, of which one is likely to be the test's own.
pub fn crowd(database: &Database, image: &Image, at: usize, count: usize) -> Vec<String> {
    let ends = image[at].first().into_iter().chain(image[at].iter().skip(1).next_back());
    copies(database, image, at, ends.flat_map(|row| std::iter::repeat_n(row, count)))
}

fn copies<'r>(
    database: &Database,
    image: &Image,
    at: usize,
    rows: impl Iterator<Item = &'r Row>,
) -> Vec<String> {
    let table = &database.tables[at];
    let mut copier = Copier { database, image, statements: Vec::new() };
    for (number, row) in rows.enumerate() {
        copier.insert(table, row, copy_of(database, table, row, number), number);
    }
    copier.statements
}

/// The SQL that gives the table, for each of its references, a copy of a row that belongs to a new
/// parent. A filter that was lost then has a row to let through.
pub fn neighbours(database: &Database, image: &Image, at: usize) -> Vec<String> {
    let (table, rows) = (&database.tables[at], &image[at]);
    let mut copier = Copier { database, image, statements: Vec::new() };
    // The last row is the likeliest to be this test's own, where tests share a database.
    let references = rows.last().into_iter().flat_map(|row| {
        table.columns.iter().enumerate().filter_map(move |(link, column)| {
            let (index, parent, key) = database.parent_of(column).filter(|it| it.0 != at)?;
            let its = image[index].iter().find(|it| it[key] == row[link])?;
            Some((row, link, parent, key, its))
        })
    });
    for (number, (row, link, parent, key, its)) in (COPIES * COPIES..).zip(references.take(COPIES))
    {
        let (other, mut copy) =
            (copy_of(database, parent, its, number), copy_of(database, table, row, number));
        copy[link] = other[key].clone();
        copier.insert(parent, its, other, number);
        copier.insert(table, row, copy, number);
    }
    copier.statements
}

struct Copier<'a> {
    database: &'a Database,
    image: &'a Image,
    statements: Vec<String>,
}

impl Copier<'_> {
    /// A row that belongs to just the `original`, as a profile does to its user, is copied along: the
    /// application counts on its being there.
    fn insert(&mut self, table: &Table, original: &Row, copy: Row, number: usize) {
        let database = self.database;
        // Some columns must be unique only together, and a copy that breaks such a rule is left out.
        let insert = |table, row: &Row| database.insert(table, row) + " ON CONFLICT DO NOTHING";
        self.statements.push(insert(table, &copy));
        let Some(key) = table.columns.iter().position(|it| it.is_key) else { return };
        for (other, rows) in database.tables.iter().zip(self.image) {
            let Some(link) = one_to_one(other, table) else { continue };
            for own in rows.iter().filter(|it| it[link] == original[key]) {
                let mut own = copy_of(database, other, own, number);
                own[link] = copy[key].clone();
                self.statements.push(insert(other, &own));
            }
        }
    }
}

/// The place of the column by which each row of `table` belongs to a row of `parent` of its own.
fn one_to_one(table: &Table, parent: &Table) -> Option<usize> {
    let is_a_link = |(_, it): &(usize, &Column)| it.identifies() && !it.parent.is_empty();
    match Vec::from_iter(table.columns.iter().enumerate().filter(is_a_link))[..] {
        [(at, link)] if link.parent == parent.name && table.name != parent.name => Some(at),
        _ => None,
    }
}

/// An application looks up one row by such a text, whether or not its schema says that it is unique.
fn is_a_token(column: &Column, value: &Json) -> bool {
    let is_one = |text: &str| text.len() >= 20 && text.chars().all(|c| c.is_ascii_alphanumeric());
    column.labels.is_empty() && value.as_str().is_some_and(is_one)
}

/// The row with a new value in each column that must be unique, and is no reference.
fn copy_of(database: &Database, table: &Table, row: &Row, number: usize) -> Row {
    let cells = table.columns.iter().zip(row).map(|(column, cell)| match column.value(cell) {
        _ if !column.parent.is_empty() => cell.clone(),
        value if !column.identifies() && !is_a_token(column, &value) => cell.clone(),
        Json::Number(_) => (900_000 + number).to_string(),
        Json::String(text) => {
            // With a shorter start, two copies could get one id, by the chance of the original's.
            let start = format!("f{number:03x}");
            let rest = String::from_iter(text.chars().skip(start.len()));
            database.literal(&(start + &rest).into())
        }
        _ => cell.clone(),
    });
    cells.collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_copy_has_a_key_of_its_own_and_as_long_whatever_the_originals_is() {
        let column = ["users", "id", "text", "1", "1", "1", "", ""].map(String::from).to_vec();
        let database = Database::of(false, &[column]);
        for key in ["'00000000'", "'abc12222'"] {
            let statements = crowd(&database, &vec![vec![vec![key.into()]]], 0, 250);
            assert_eq!(BTreeSet::from_iter(&statements).len(), 250);
            assert!(statements.iter().all(|it| it.len() == statements[0].len()));
        }
    }
}
