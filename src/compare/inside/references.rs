//! Finds the references between tables that their schema does not declare.
//!
//! Without these, a trial would put any text in `sessions.user_id`, and never another user.

use super::database::{Column, Image, Row, Table};

/// A shorter text, or a number, may equal a key by chance.
const SHORTEST_TELLING_KEY: usize = 8;

/// Gives a parent to each column that is named after another table, or holds only that table's keys.
pub fn infer(tables: &mut [Table], image: &Image) {
    for own in 0..tables.len() {
        for at in 0..tables[own].columns.len() {
            let column = &tables[own].columns[at];
            if !column.parent.is_empty() || sole_key(&tables[own]) == Some(at) {
                continue;
            }
            let is_its_parent = |other: &usize| {
                let Some(key) = sole_key(&tables[*other]) else { return false };
                let is_a_key = |row: &Row| image[*other].iter().any(|it| it[key] == row[at]);
                let mut filled = image[own].iter().filter(|it| !column.value(&it[at]).is_null());
                let is_telling = |row: &Row| {
                    column
                        .value(&row[at])
                        .as_str()
                        .is_some_and(|it| it.len() >= SHORTEST_TELLING_KEY)
                };
                is_named_after(column, &tables[*other])
                    || filled.clone().next().is_some()
                        && filled.all(|it| is_telling(it) && is_a_key(it))
            };
            let mut others = (0..tables.len()).filter(|&it| it != own && tables[it].holds_data());
            if let Some(parent) = others.find(is_its_parent) {
                tables[own].columns[at].parent = tables[parent].name.clone();
            }
        }
    }
}

fn sole_key(table: &Table) -> Option<usize> {
    let mut keys = (0..table.columns.len()).filter(|&at| table.columns[at].is_key);
    keys.next().filter(|_| keys.next().is_none())
}

/// `user_id` and `userId` are named after `user` and `users`.
fn is_named_after(column: &Column, table: &Table) -> bool {
    let [column, table] = [&column.name, &table.name].map(|it| it.to_lowercase().replace('_', ""));
    let rest = column.strip_suffix("id").and_then(|stem| table.strip_prefix(stem));
    column != "id" && rest.is_some_and(|rest| ["", "s", "es"].contains(&rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::inside::database::Database;

    #[test]
    fn a_reference_is_known_by_its_name_or_by_keys_that_cannot_be_chance() {
        let column = |table: &str, name: &str, key: &str| {
            [table, name, "text", "0", key, "0", "", ""].map(String::from).to_vec()
        };
        let names = ["userId", "owner", "title", "count", "editor"];
        let columns = [column("users", "id", "1"), column("files", "id", "1")];
        let columns = [&columns[..], &names.map(|name| column("files", name, "0"))].concat();
        let mut tables = Database::of(false, &columns).tables;
        let row = |cells: &[&str]| Vec::from_iter(cells.iter().map(|it| it.to_string()));
        let users = vec![row(&["'ann-0001'"]), row(&["7"])];
        let file = row(&["'ann-0001'", "NULL", "'ann-0001'", "'bo-00002'", "7", "NULL"]);
        infer(&mut tables, &vec![users, vec![file]]);
        let parents = Vec::from_iter(tables[1].columns.iter().map(|it| it.parent.as_str()));
        assert_eq!(parents, ["", "users", "users", "", "", ""]);
    }
}
