//! Reads, changes and puts back the rows of the tests' database, in SQL that a kit only passes on.
//!
//! A cell is kept as the literal that the database writes for it, so it can be written back exactly.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde_json::Value as Json;

use super::fields::is_random;
use super::link::Link;
use super::protocol::{Command, Dialect};
use super::references;
use crate::compare::index::mentions;

/// A larger table is not read, so nothing may write to it.
pub const MOST_ROWS: usize = 1_000;
/// Foreign keys can make a statement wait for another, for this many rounds.
const MOST_ROUNDS: usize = 6;
const NULL: &str = "NULL";

// Both give for each column: its table and itself as SQL, its type, whether it is not null, in the
// primary key, and unique, the table that it refers to, and its enumeration's labels.
const SQLITE_COLUMNS: &str = r#"
SELECT printf('"%w"', t.name), printf('"%w"', c.name), lower(c.type), c."notnull",
  c.pk > 0 OR t.name = 'sqlite_sequence' AND c.cid = 0,
  EXISTS (SELECT 1 FROM pragma_index_list(t.name) i WHERE i."unique"
    AND (SELECT group_concat(name) FROM pragma_index_info(i.name)) = c.name),
  coalesce((SELECT "table" FROM pragma_foreign_key_list(t.name) WHERE "from" = c.name), ''), ''
FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND t.rootpage > 0 ORDER BY t.name, c.cid"#;
const POSTGRES_COLUMNS: &str = "
SELECT t.oid::regclass::text, quote_ident(attname), format_type(atttypid, NULL), attnotnull::int,
  EXISTS (SELECT FROM pg_index WHERE indrelid = t.oid AND indisprimary AND attnum = ANY (indkey))::int,
  EXISTS (SELECT FROM pg_index WHERE indrelid = t.oid AND indisunique AND indkey::text = attnum::text)::int,
  coalesce((SELECT min(confrelid::regclass::text) FROM pg_constraint
    WHERE conrelid = t.oid AND contype = 'f' AND conkey[1] = attnum), ''),
  coalesce((SELECT string_agg(enumlabel, E'\\n') FROM pg_enum WHERE enumtypid = atttypid), '')
FROM pg_class t JOIN pg_attribute ON attrelid = t.oid
WHERE relkind = 'r' AND t.oid >= 16384 AND relpersistence <> 't'
  AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY 1, attnum";
/// PostgreSQL's sequences, read as one more table. A rollback does not put them back.
const SEQUENCES: &str = "(SELECT quote_ident(schemaname) || '.' || quote_ident(sequencename) AS name, \
    last_value FROM pg_sequences) sequences";

pub type Row = Vec<String>;
/// The rows of each table.
pub type Image = Vec<Vec<Row>>;

#[derive(Default)]
pub struct Database {
    is_postgres: bool,
    pub tables: Vec<Table>,
    too_large: Vec<String>,
}

#[derive(Default)]
pub struct Table {
    pub name: String,
    pub sql: String,
    pub columns: Vec<Column>,
    /// The rows that have been read, by their digest.
    known: RefCell<BTreeMap<String, Vec<Row>>>,
}

#[derive(Default)]
pub struct Column {
    pub name: String,
    sql: String,
    pub kind: String,
    pub is_nullable: bool,
    pub is_key: bool,
    pub is_unique: bool,
    /// The table that it refers to, if any.
    pub parent: String,
    pub labels: Vec<String>,
}

fn unquoted(name: &str) -> String {
    name.trim_matches('"').into()
}

/// The inner error is the database's.
pub fn run(link: &mut dyn Link, statements: &[String]) -> Result<Result<Image, String>> {
    let reply = link.ask(&Command::Sql { statements })?;
    reply.error.iter().for_each(|error| tracing::debug!(error, ?statements, "trial's SQL failed"));
    Ok(reply.error.map_or(Ok(reply.rows), Err))
}

/// Whether the statement may change a row.
pub fn is_write(statement: &str) -> bool {
    let statement = statement.to_ascii_lowercase();
    ["insert", "update", "delete", "replace", "truncate", "merge", "call", "create", "drop"]
        .iter()
        .any(|verb| mentions(&statement, verb))
}

pub fn locks_rows(query: &str) -> bool {
    let query = query.to_ascii_lowercase();
    ["for update", "for no key update", "advisory"].iter().any(|words| query.contains(words))
}

pub fn is_sorted(statement: &str) -> bool {
    mentions(&statement.to_ascii_lowercase(), "order by")
}

impl Database {
    /// The tables, with their rows as they are now.
    pub fn open(link: &mut dyn Link, dialect: Option<Dialect>) -> Result<(Self, Image)> {
        let Some(dialect) = dialect else { return Ok(Default::default()) };
        let is_postgres = dialect == Dialect::Postgres;
        let query = if is_postgres { POSTGRES_COLUMNS } else { SQLITE_COLUMNS };
        let columns = run(link, &[query.into()])?.map_err(unreadable)?.concat();
        let mut database = Self::of(is_postgres, &columns);
        let mut image = database.read(link)?.map_err(unreadable)?;
        while let Some(at) = image.iter().position(|rows| rows.len() > MOST_ROWS) {
            image.remove(at);
            database.too_large.push(database.tables.remove(at).name);
        }
        references::infer(&mut database.tables, &image);
        Ok((database, image))
    }

    pub(super) fn of(is_postgres: bool, columns: &[Row]) -> Self {
        let mut tables: Vec<Table> = Vec::new();
        for row in columns {
            let [table, sql, kind, not_null, key, unique, parent, labels] = &row[..] else {
                continue;
            };
            if tables.last().is_none_or(|last| last.sql != *table) {
                tables.push(Table {
                    name: unquoted(table),
                    sql: table.clone(),
                    ..Table::default()
                });
            }
            let column = Column {
                name: unquoted(sql),
                sql: sql.clone(),
                kind: kind.clone(),
                is_nullable: not_null == "0" && key == "0",
                is_key: key == "1",
                is_unique: unique == "1",
                parent: unquoted(parent),
                labels: labels.lines().map(Into::into).collect(),
            };
            tables.last_mut().into_iter().next().expect("one was pushed").columns.push(column);
        }
        if is_postgres {
            let column =
                |sql: &str, is_key| Column { sql: sql.into(), is_key, ..Column::default() };
            let columns = vec![column("name", true), column("last_value", false)];
            tables.push(Table { sql: SEQUENCES.into(), columns, ..Table::default() });
        }
        Self { is_postgres, tables, too_large: Vec::new() }
    }

    pub fn read(&self, link: &mut dyn Link) -> Result<Result<Image, String>> {
        if self.tables.is_empty() {
            return Ok(Ok(Image::new()));
        }
        let digests = match self.digests(link)? {
            Ok(digests) => digests,
            Err(why) => return Ok(Err(why)),
        };
        let known = |table: &Table, at: usize| {
            let rows = digests.get(at).and_then(|it| table.known.borrow().get(it).cloned());
            rows.map(|rows| (at, rows))
        };
        let all = self.tables.iter().enumerate();
        let mut image = BTreeMap::from_iter(all.clone().filter_map(|(at, it)| known(it, at)));
        let unknown = Vec::from_iter(all.filter(|(at, _)| !image.contains_key(at)));
        let quote = if self.is_postgres { "quote_nullable" } else { "quote" };
        let select = |(_, table): &(usize, &Table)| {
            let cells = table.columns.iter().map(|it| format!("{quote}({})", it.sql));
            format!("SELECT {} FROM {} LIMIT {}", joined(cells), table.sql, MOST_ROWS + 1)
        };
        let read = match Vec::from_iter(unknown.iter().map(select)) {
            statements if statements.is_empty() => Ok(Vec::new()),
            statements => run(link, &statements)?,
        };
        Ok(read.and_then(|read| {
            for ((at, table), mut rows) in unknown.into_iter().zip(read) {
                rows.retain(|row| row.len() == table.columns.len());
                table.sort(&mut rows);
                table
                    .known
                    .borrow_mut()
                    .extend(digests.get(at).map(|it| (it.clone(), rows.clone())));
                image.insert(at, rows);
            }
            let is_whole = image.len() == self.tables.len();
            is_whole.then(|| image.into_values().collect()).ok_or("a table is missing".into())
        }))
    }

    /// One for each table's rows, from a single query. Reading SQLite whole is quick enough.
    fn digests(&self, link: &mut dyn Link) -> Result<Result<Row, String>> {
        if !self.is_postgres {
            return Ok(Ok(Row::new()));
        }
        let digest = |table: &Table| {
            let rows = format!("SELECT * FROM {} LIMIT {}", table.sql, MOST_ROWS + 1);
            format!("(SELECT sum(hashtextextended(t::text, 0))::text FROM ({rows}) t)")
        };
        let query = format!("SELECT {}", joined(self.tables.iter().map(digest)));
        Ok(run(link, &[query])?.map(|rows| rows.concat().concat()))
    }

    /// Makes the rows those of `wanted` again, and checks that they are.
    pub fn put_back(&self, link: &mut dyn Link, wanted: &Image) -> Result<Result<(), String>> {
        for _ in 0..MOST_ROUNDS {
            let image = match self.read(link)? {
                Ok(image) => image,
                Err(why) => return Ok(Err(why)),
            };
            let each = self.tables.iter().zip(image.iter().zip(wanted));
            let repairs = each.flat_map(|(table, (is, was))| self.repairs(table, is, was));
            let repairs = Vec::from_iter(repairs);
            if repairs.is_empty() {
                return Ok(Ok(()));
            }
            if run(link, &repairs)?.is_err() {
                for one in repairs {
                    // A statement that fails now may succeed in the next round.
                    drop(run(link, &[one])?);
                }
            }
        }
        Ok(Err("its rows keep changing, or refuse to".into()))
    }

    fn repairs(&self, table: &Table, is: &[Row], was: &[Row]) -> Vec<String> {
        if is == was {
            return Vec::new();
        }
        if !table.columns.iter().any(|column| column.is_key) {
            let inserts = was.iter().map(|row| self.insert(table, row));
            return [table.delete(None)].into_iter().chain(inserts).collect();
        }
        let (is, was) = (table.by_key(is), table.by_key(was));
        if table.sql == SEQUENCES {
            let changed = was.iter().filter(|(key, row)| is.get(*key) != Some(row));
            let set = |(_, row): (_, &&Row)| {
                format!("SELECT setval({0}, coalesce({1}, 1), {1} IS NOT NULL)", row[0], row[1])
            };
            return changed.map(set).collect();
        }
        let extra = is.iter().filter(|(key, _)| !was.contains_key(*key));
        let restored = was.iter().filter_map(|(key, row)| match is.get(key) {
            None => Some(self.insert(table, row)),
            Some(now) => {
                let cells = (0..row.len()).filter(|&at| now[at] != row[at]);
                let cells = Vec::from_iter(cells.map(|at| (at, row[at].clone())));
                (!cells.is_empty()).then(|| table.update(Some(row), &cells))
            }
        });
        extra.map(|(_, row)| table.delete(Some(row))).chain(restored).collect()
    }

    pub fn insert(&self, table: &Table, row: &Row) -> String {
        let columns = joined(table.columns.iter().map(|column| column.sql.clone()));
        let forced = if self.is_postgres { " OVERRIDING SYSTEM VALUE" } else { "" };
        format!("INSERT INTO {} ({columns}){forced} VALUES ({})", table.sql, row.join(", "))
    }

    /// Fails if one of the queries writes to a table that was too large to read.
    pub fn check_size(&self, queries: &[String]) -> Result<()> {
        let mut writes = queries.iter().filter(|query| is_write(query));
        match writes.find_map(|query| self.too_large.iter().find(|name| mentions(query, name))) {
            Some(name) => bail!("it writes to {name}, which has more than {MOST_ROWS} rows"),
            None => Ok(()),
        }
    }

    pub fn find(&self, name: &str) -> Option<(usize, &Table)> {
        self.tables.iter().enumerate().find(|(_, table)| table.name == name && table.holds_data())
    }

    /// The table that the column refers to, with its place and that of its key.
    pub fn parent_of(&self, column: &Column) -> Option<(usize, &Table, usize)> {
        let (at, parent) = self.find(&column.parent)?;
        Some((at, parent, parent.columns.iter().position(|it| it.is_key).unwrap_or_default()))
    }

    /// The tables that these queries name. With no query to go by, all of them.
    pub fn named_in(&self, queries: &[String]) -> BTreeSet<usize> {
        let is_named = |table: &Table| {
            let name = table.name.rsplit(['.', '"']).next().unwrap_or_default();
            queries.is_empty() || queries.iter().any(|query| mentions(query, name))
        };
        let all = self.tables.iter().enumerate();
        all.filter(|(_, it)| it.holds_data() && is_named(it)).map(|(at, _)| at).collect()
    }

    pub fn literal(&self, value: &Json) -> String {
        match value {
            Json::Null => NULL.into(),
            Json::Bool(it) if !self.is_postgres => u8::from(*it).to_string(),
            Json::Number(number) if !self.is_postgres => number.to_string(),
            Json::String(text) => format!("'{}'", text.replace('\'', "''")),
            other => self.literal(&other.to_string().into()),
        }
    }
}

fn unreadable(why: String) -> anyhow::Error {
    anyhow::anyhow!("the database could not be read: {why}")
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(", ")
}

impl Table {
    /// Counters are only put back. Sessions are compared decoded, and their rows are signed.
    pub fn holds_data(&self) -> bool {
        !["", "sqlite_sequence", "django_session"].contains(&self.name.as_str())
    }

    pub fn column(&self, name: &str) -> Option<(usize, &Column)> {
        self.columns.iter().enumerate().find(|(_, column)| column.name == name)
    }

    /// The cells that tell the row from the others.
    pub fn key<'r>(&self, row: &'r Row) -> Vec<(usize, &'r str)> {
        let has_key = self.columns.iter().any(|column| column.is_key);
        let cells = row.iter().map(String::as_str).enumerate();
        cells.filter(|(at, _)| !has_key || self.columns[*at].is_key).collect()
    }

    pub fn by_key<'r>(&self, rows: &'r [Row]) -> BTreeMap<Vec<(usize, &'r str)>, &'r Row> {
        rows.iter().map(|row| (self.key(row), row)).collect()
    }

    /// A row has the same place in every run, even where its id is random.
    fn sort(&self, rows: &mut [Row]) {
        rows.sort_by_cached_key(|row| {
            let number =
                self.key(row).first().and_then(|(_, it)| it.trim_matches('\'').parse().ok());
            let steady = Vec::from_iter(row.iter().filter(|cell| !is_random(cell)).cloned());
            (number.unwrap_or(0_i64), steady, row.clone())
        });
    }

    /// `None` is every row.
    fn filter(&self, row: Option<&Row>) -> String {
        let is = |(at, cell): (usize, &str)| self.columns[at].holds(cell);
        let tests = row.map(|row| Vec::from_iter(self.key(row).into_iter().map(is)));
        tests.map_or(String::new(), |tests| format!(" WHERE {}", tests.join(" AND ")))
    }

    pub fn update(&self, row: Option<&Row>, cells: &[(usize, String)]) -> String {
        let cells = cells.iter().map(|(at, cell)| format!("{} = {cell}", self.columns[*at].sql));
        format!("UPDATE {} SET {}{}", self.sql, joined(cells), self.filter(row))
    }

    pub fn delete(&self, row: Option<&Row>) -> String {
        format!("DELETE FROM {}{}", self.sql, self.filter(row))
    }
}

impl Column {
    pub fn is_a(&self, kinds: &[&str]) -> bool {
        kinds.iter().any(|kind| self.kind.contains(kind))
    }

    /// The condition that it has this cell.
    pub fn holds(&self, cell: &str) -> String {
        format!("{} {} {cell}", self.sql, if cell == NULL { "IS" } else { "=" })
    }

    /// No two rows can share a value of it.
    pub fn identifies(&self) -> bool {
        self.is_key || self.is_unique
    }

    /// What one of its cells stands for.
    pub fn value(&self, cell: &str) -> Json {
        let inside = |opening: &str| cell.strip_prefix(opening)?.strip_suffix('\'');
        let text = match (inside("'"), inside("E'")) {
            (Some(text), _) => text.replace("''", "'"),
            (_, Some(text)) => text.replace("''", "'").replace("\\\\", "\\"),
            _ if cell == NULL => return Json::Null,
            _ => cell.into(),
        };
        let is_number = text == cell || self.is_a(&["int", "numeric", "real", "double"]);
        match text.parse() {
            _ if self.is_a(&["bool"]) => Json::Bool(["1", "true"].contains(&text.as_str())),
            Ok(number) if is_number => Json::Number(number),
            _ => Json::String(text),
        }
    }
}
