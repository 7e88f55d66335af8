//! Finds a query whose count tells what one version wrote from what the other did.

use std::collections::BTreeSet;

use super::database::{Database, Image, Row, Table};
use super::fields::is_random;

/// A longer condition would be hard to read, and so many rows are enough to find one.
const LONGEST_CONDITION: usize = 100;
const MOST_ROWS_TRIED: usize = 20;

/// A row that a send put into a table, or took out. A changed row is one of each.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    table: String,
    /// The table in SQL, and a condition for each cell that is likely to be the same in any run.
    source: String,
    conditions: Vec<String>,
    /// 1 or -1.
    gain: i64,
}

pub fn between(database: &Database, before: &Image, after: &Image) -> Vec<Write> {
    let mut writes = Vec::new();
    for (table, (was, is)) in database.tables.iter().zip(before.iter().zip(after)) {
        if was == is || !table.holds_data() {
            continue;
        }
        let old_keys = table.by_key(was);
        let [was, is] = [was, is].map(BTreeSet::from_iter);
        let gained = is.difference(&was).map(|row| (row, 1));
        for (row, gain) in gained.chain(was.difference(&is).map(|row| (row, -1))) {
            let conditions = conditions(table, row, old_keys.contains_key(&table.key(row)));
            writes.push(Write {
                table: table.name.clone(),
                source: table.sql.clone(),
                conditions,
                gain,
            });
        }
    }
    writes
}

/// A new row's id depends on the tests that ran before. PostgreSQL cannot compare `json`.
fn conditions(table: &Table, row: &Row, is_old: bool) -> Vec<String> {
    let cells = table.columns.iter().zip(row).filter(|(column, cell)| {
        (is_old || !column.is_key || !column.parent.is_empty())
            && column.kind != "json"
            && !is_random(cell)
    });
    let all = cells.map(|(column, cell)| column.holds(cell));
    all.filter(|it| it.len() <= LONGEST_CONDITION).collect()
}

/// A query about a table that `field` names, and how much its count grew in both runs of the old
/// code, but not in the new.
pub fn telling_count(field: &str, [old, new, again]: [&[Write]; 3]) -> Option<(String, i64)> {
    let unshared = old.iter().filter(|it| !new.contains(it));
    let unshared = unshared.chain(new.iter().filter(|it| !old.contains(it)));
    let rows = unshared.filter(|it| field.contains(&it.table)).take(MOST_ROWS_TRIED);
    let mut candidates = Vec::from_iter(rows.flat_map(|row| {
        let all = &row.conditions[..];
        [&all[..0], all].into_iter().chain(all.chunks(1)).map(|it| (&row.source, it))
    }));
    candidates.sort_by_key(|(_, conditions)| conditions.len());
    candidates.into_iter().find_map(|(source, conditions)| {
        let is_counted = |it: &&Write| {
            it.source == *source && conditions.iter().all(|each| it.conditions.contains(each))
        };
        let [old, new, again] = [old, new, again]
            .map(|all| all.iter().filter(is_counted).map(|it| it.gain).sum::<i64>());
        let filter = if conditions.is_empty() { "" } else { " WHERE " };
        (old == again && old != new).then(|| {
            (
                format!(
                    "SELECT count(*) AS count FROM {source}{filter}{}",
                    conditions.join(" AND ")
                ),
                old,
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fewest_conditions_that_tell_two_writes_apart_are_counted() {
        let column =
            |name, key| ["task", name, "int", "0", key, "0", "", ""].map(String::from).to_vec();
        let database = Database::of(false, &[column("id", "1"), column("done", "0")]);
        let image = |rows: &str| {
            let row = |row: &str| row.split(':').map(String::from).collect();
            vec![rows.split(' ').map(row).collect()]
        };
        let writes = |rows| between(&database, &image("1:0 2:0"), &image(rows));
        for (old, new, again, expected) in [
            ("2:0", "1:0 2:0", "2:0", Some(("", -1))),
            ("1:1 2:0", "1:0 2:0", "1:1 2:0", Some((" WHERE done = 1", 1))),
            ("1:0 2:0", "1:NULL 2:0", "1:0 2:0", Some((" WHERE done IS NULL", 0))),
            ("1:1 2:0", "1:0 2:1", "1:1 2:0", Some((" WHERE id = 1 AND done = 1", 1))),
            ("1:0 2:0 3:7", "1:0 2:0 4:7", "1:0 2:0 3:7", None),
            ("1:0 2:0 3:7", "1:0 2:0 3:8", "1:0 2:0 3:9", Some((" WHERE done = 8", 0))),
        ] {
            let found = telling_count("task", [&writes(old), &writes(new), &writes(again)]);
            let query =
                |(filter, gain)| (format!("SELECT count(*) AS count FROM task{filter}"), gain);
            assert_eq!(found, expected.map(query), "{old} | {new}");
        }
    }
}
