//! The variations that are worth trying after one trial, each with its rank. The lowest go first.
//!
//! Below 10 are those that most often show a careless change: another user, another row, a second
//! send, and whatever the changed lines name. From [`FAR`] on, nothing in the code points to them.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value as Json, json};

use super::copies::COPIES;
use super::database::{Column, Database, MOST_ROWS, Row, Table};
use super::focus::{Focus, Nearness};
use super::protocol::{Request, User};
use super::request::{as_text, is_credential, leaves, set_at};
use super::values::{MARKUP, Origin, is_a_status, is_free_text, others};
use super::variation::{Cell, Choice, Input, Step, Variation};
use super::visit::{Standing, Trial};
use crate::change::diff::Side;

pub const FAR: u32 = 30;
/// Each further value for one input ranks this much later.
const NEXT_VALUE: u32 = 3;
/// Few pages are larger than this, and no list is filled to a larger limit than the next.
const USUAL_LIMIT: usize = 100;
const LARGEST_LIMIT: usize = 250;
/// In hours: past what lasts an hour, a day, and a year.
const WAITS: [u64; 3] = [2, 48, 400 * 24];
const WORDS_OF_TIME: [&str; 8] =
    ["now", "utcnow", "today", "time", "expires", "max_age", "ttl", "token"];
const MOST_OTHER_ROWS: usize = 3;
const MOST_ADDED_KEYS: usize = 32;

pub struct Proposal {
    pub rank: u32,
    pub steps: Variation,
    /// It changes what a user may do: a role, a flag or an owner.
    pub is_of_access: bool,
}

struct Proposer<'a> {
    focus: &'a Focus,
    database: &'a Database,
    trial: &'a Trial,
    /// The tables that the trial read, and that have rows.
    tables: Vec<(&'a Table, &'a [Row])>,
    all: Vec<Proposal>,
}

pub fn after(trial: &Trial, database: &Database, focus: &Focus) -> Vec<Proposal> {
    let read = database.named_in(&trial.reply.queries).into_iter();
    let tables = read.map(|at| (&database.tables[at], &trial.image[at][..]));
    let tables = tables.filter(|(_, rows)| !rows.is_empty()).collect();
    let mut proposer = Proposer { focus, database, trial, tables, all: Vec::new() };
    proposer.add(1, vec![Step::Send]);
    if let Some(request) = &trial.record.recipe.request {
        proposer.users(request);
        proposer.request(request);
        proposer.added_keys(request);
    }
    proposer.slots();
    proposer.waits();
    for (table, rows) in proposer.tables.clone() {
        proposer.table(table, rows);
    }
    proposer.all
}

/// Two spellings of one id are equal in this form.
fn as_id(value: &Json) -> String {
    as_text(value).replace('-', "").to_lowercase()
}

fn stored(table: &Table, row: usize, column: &Column) -> Choice {
    Choice::Stored(Cell { table: table.name.clone(), row: Some(row), column: column.name.clone() })
}

/// Copies the table's rows, and gives the input what the first copy has in this column.
fn to_a_copy(input: Input, table: &Table, column: &Column) -> Variation {
    let copy = Cell { table: table.name.clone(), row: None, column: column.name.clone() };
    vec![Step::CopyRows(table.name.clone()), Step::Set(input, Choice::Stored(copy))]
}

/// The places of the rows whose cell in this column is not `own`. Rows with other flags come first,
/// so that an administrator and an ordinary user are both among the few.
fn other_rows(table: &Table, rows: &[Row], column: usize, own: &str) -> Vec<usize> {
    let id = |at: &usize| as_id(&table.columns[column].value(&rows[*at][column]));
    let flags = |at: &usize| {
        let cells = table.columns.iter().zip(&rows[*at]);
        Vec::from_iter(cells.filter(|(it, _)| it.is_a(&["bool"])).map(|(_, cell)| cell))
    };
    let mut all =
        Vec::from_iter((0..rows.len()).filter(|at| !["", "null", own].contains(&&*id(at))));
    let mut seen = BTreeSet::new();
    all.sort_by_cached_key(|at| !seen.insert(flags(at)));
    all.truncate(MOST_OTHER_ROWS);
    all
}

impl<'a> Proposer<'a> {
    fn add(&mut self, rank: u32, steps: Variation) {
        self.all.push(Proposal { rank, steps, is_of_access: false });
    }

    fn set(&mut self, rank: u32, input: &Input, choices: impl IntoIterator<Item = Choice>) {
        for (rank, choice) in (rank..).step_by(NEXT_VALUE as usize).zip(choices) {
            self.add(rank, vec![Step::Set(input.clone(), choice)]);
        }
    }

    /// One of these three, by how close the name stands to the change.
    fn rank(&self, name: &str, ranks: [u32; 3]) -> u32 {
        ranks[self.focus.nearness(name) as usize]
    }

    fn others(&self, input: &Input, value: &Json, origin: Origin) -> Vec<Choice> {
        let near = self.focus.literals_near(input.name());
        others(value, &near, origin).into_iter().map(Choice::Literal).collect()
    }

    fn users(&mut self, request: &Request) {
        let user = self.trial.reply.user.as_ref();
        if user.is_some_and(|it| it.id.is_some())
            || request.headers.keys().any(|it| is_credential(it))
        {
            self.set(0, &Input::User, [Choice::Absent]);
        }
        if request.headers.contains_key("authorization") {
            self.set(2, &Input::Secret, ["wrong", ""].map(|it| Choice::Literal(it.into())));
        }
        let Some(User { id, table }) = user else { return };
        let own = id.as_deref().map(|id| as_id(&id.into())).unwrap_or_default();
        let tables = self.database.tables.iter().zip(self.trial.image.iter());
        let mut found = Vec::from_iter(tables.filter_map(|(it, rows)| {
            let holds_it = |(at, column): &(usize, &Column)| match table {
                Some(name) => *name == it.name && column.is_key,
                None => {
                    column.identifies()
                        && rows.iter().any(|row| as_id(&column.value(&row[*at])) == own)
                }
            };
            Some((it, rows, it.columns.iter().enumerate().find(holds_it)?))
        }));
        let is_of_users =
            |name: &str| ["user", "account"].iter().any(|it| name.to_lowercase().contains(it));
        found.sort_by_key(|(table, ..)| (!is_of_users(&table.name), table.name.len()));
        let Some(&(table, rows, (at, column))) = found.first() else {
            // The users lie in memory, and may well be numbered.
            let others = id
                .iter()
                .flat_map(|id| self.others(&Input::User, &id.as_str().into(), Origin::Row));
            return self.set(0, &Input::User, Vec::from_iter(others));
        };
        let others = other_rows(table, rows, at, &own);
        if others.len() < 2 && !rows.is_empty() {
            self.add(2, to_a_copy(Input::User, table, column));
        }
        for row in others {
            self.set(0, &Input::User, [stored(table, row, column)]);
        }
    }

    /// Other rows' values, where this one is a row's id or has the name of a unique column.
    fn of_other_rows(&self, input: &Input, value: &Json) -> Vec<Choice> {
        let (own, mut seen, mut all) = (as_id(value), BTreeSet::new(), Vec::new());
        for (table, rows) in &self.tables {
            for (at, column) in table.columns.iter().enumerate() {
                let id = |row: &Row| as_id(&column.value(&row[at]));
                let is_its = !value.is_null()
                    && rows.iter().any(|row| id(row) == own)
                    && (column.identifies() || own.len() >= 16)
                    || column.identifies() && column.name == input.name();
                let others = other_rows(table, rows, at, &own).into_iter().filter(|_| is_its);
                all.extend(
                    others
                        .filter(|&it| seen.insert(id(&rows[it])))
                        .map(|it| stored(table, it, column)),
                );
            }
        }
        all
    }

    fn request(&mut self, request: &Request) {
        let method = if request.method == "GET" { "POST" } else { "GET" };
        self.set(3, &Input::Method, [Choice::Literal(method.into())]);
        for (input, value) in request.inputs() {
            self.set(2, &input, self.of_other_rows(&input, &value));
            let text = as_text(&value);
            let (rank, absent) = match &input {
                Input::Segment(_) if text.parse::<u32>().is_ok() => (4, None),
                // An id that no row has.
                Input::Segment(_) if text.len() >= 16 && text.is_ascii() => {
                    self.set(4, &input, [Choice::Literal(format!("00000{}", &text[5..]).into())]);
                    continue;
                }
                Input::Segment(_) => continue,
                _ => (self.rank(input.name(), [6, 14, 24]), Some(Choice::Absent)),
            };
            let null = matches!(input, Input::Field(_)).then_some(Choice::Literal(Json::Null));
            let others = self.others(&input, &value, Origin::Request);
            self.set(rank, &input, absent.into_iter().chain(others).chain(null));
        }
    }

    /// Keys that the request lacks, and that the code may look for.
    fn added_keys(&mut self, request: &Request) {
        let looked_up = self.trial.reply.keys.iter().map(String::as_str);
        let columns = self.tables.iter().flat_map(|(table, _)| &table.columns);
        // A flag that the body may set is a way to become an administrator.
        let columns = columns.filter(|it| {
            request.has_a_body()
                && (it.is_a(&["bool"]) || self.focus.nearness(&it.name) != Nearness::Elsewhere)
        });
        let mut keys = Vec::from_iter(looked_up.map(|key| (0, key)));
        let is_told = !keys.is_empty() && !request.has_a_body();
        let guessed = self.focus.quoted().filter(|key| !is_told || key.contains('-'));
        keys.extend(columns.map(|it| it.name.as_str()).chain(guessed).map(|key| (4, key)));
        keys.iter_mut().for_each(|(rank, key)| *rank += self.rank(key, [4, 12, 24]));
        keys.sort_by_key(|(rank, _)| *rank);
        let inputs = keys.into_iter().flat_map(|(rank, key)| match () {
            () if key.contains('-') => vec![(rank, Input::Header(key.to_lowercase()))],
            () if !request.has_a_body() => vec![(rank, Input::Query(key.into()))],
            () => {
                vec![(rank, Input::Field(format!("/{key}"))), (rank + 12, Input::Query(key.into()))]
            }
        });
        let mut seen = HashSet::<Input>::from_iter(request.inputs().into_iter().map(|it| it.0));
        let inputs = Vec::from_iter(inputs.filter(|(_, input)| seen.insert(input.clone())));
        for (rank, input) in inputs.into_iter().take(MOST_ADDED_KEYS) {
            let key = input.name();
            let mut columns = self.tables.iter().filter_map(|(table, _)| table.column(key));
            let choices = match columns.any(|(_, it)| it.is_a(&["bool"])) {
                true => vec![Choice::Literal(json!(true)), Choice::Literal(json!(false))],
                false => self.others(&input, &Json::Null, Origin::Request),
            };
            self.set(rank, &input, choices);
            self.set(rank, &input, self.of_other_rows(&input, &Json::Null));
        }
    }

    fn slots(&mut self) {
        let is_a_render = self.trial.record.deferred.is_some();
        for (name, value) in &self.trial.reply.slots {
            let input = Input::Slot(name.clone());
            if let Some(list) = name.strip_suffix(".length").filter(|_| is_a_render) {
                let rank = self.rank(Input::Slot(list.into()).name(), [2, 5, FAR]);
                let sizes = self.sizes().into_iter().chain([0]);
                self.set(rank, &input, sizes.map(|size| Choice::Literal(size.into())));
                continue;
            }
            let is_setting = self.trial.reply.call.as_ref().is_none_or(|call| {
                !call.arguments.contains_key(name.split(['.', '[']).next().unwrap_or_default())
            });
            // A field that only one version reads may be tied to others, which would not follow.
            let named =
                [Side::Old, Side::New].map(|side| self.focus.is_named_in(side, input.name()));
            if is_setting && named == [false; 2] || !is_setting && named[0] != named[1] {
                continue;
            }
            let mut choices = self.others(&input, value, Origin::Caller);
            // What a component shows may come from anybody.
            let is_shown =
                is_a_render && is_free_text(value, &self.focus.literals_near(input.name()));
            choices.extend(is_shown.then(|| Choice::Literal(MARKUP.into())));
            if is_setting && !value.is_boolean() && !value.is_number() {
                choices.splice(0..0, ["", "1"].map(|text| Choice::Literal(text.into())));
            }
            self.set(self.rank(input.name(), [2, 8, FAR]), &input, choices);
        }
    }

    /// The sizes at which the changed code may cut a list or refuse one more: at and past its own
    /// limits, and past most others.
    fn sizes(&self) -> Vec<usize> {
        let is_one =
            |it: &usize| (COPIES + 2..=LARGEST_LIMIT).contains(it) && !is_a_status(*it as f64);
        let limits = BTreeSet::from_iter(self.focus.changed_numbers().filter(is_one));
        let own = limits.iter().take(2).flat_map(|limit| [limit + 1, *limit]);
        own.chain([USUAL_LIMIT + 1]).collect()
    }

    /// A token or a link may have expired by then.
    fn waits(&mut self) {
        let request = self.trial.record.recipe.request.as_ref();
        let has_a_token = request.is_some_and(|it| it.headers.contains_key("authorization"));
        let ranks = WORDS_OF_TIME.map(|word| self.rank(word, [4, 9, FAR]));
        let rank = ranks.into_iter().chain(has_a_token.then_some(9)).min().unwrap_or(FAR);
        if rank < FAR && self.trial.record.standing == Standing::Served {
            WAITS.into_iter().for_each(|hours| self.add(rank, vec![Step::Wait(hours)]));
        }
    }

    fn crowds(&mut self, table: &Table, rows: &[Row]) {
        let has_room = (1..=MOST_ROWS - 2 * (LARGEST_LIMIT + 2)).contains(&rows.len());
        if has_room && self.trial.record.standing == Standing::Served {
            // The row that is copied is there too.
            for size in self.sizes() {
                self.add(9, vec![Step::Crowd(table.name.clone(), size - 1)]);
            }
        }
    }

    fn table(&mut self, table: &'a Table, rows: &'a [Row]) {
        let is_a_list = self.trial.record.standing == Standing::Served
            && self.trial.record.recipe.request.as_ref().is_some_and(|it| it.method == "GET");
        if is_a_list {
            self.add(4, vec![Step::Send, Step::CopyRows(table.name.clone())]);
        } else if rows.len() <= COPIES {
            // A rule may turn on how many there are, as one that keeps the last administrator does.
            self.add(7, vec![Step::CopyRows(table.name.clone())]);
        }
        self.crowds(table, rows);
        if table.columns.iter().any(|it| !it.parent.is_empty()) {
            self.add(6, vec![Step::AddNeighbours(table.name.clone())]);
        }
        let mut tables = self.database.tables.iter().zip(self.trial.image.iter());
        let refers_to_it = |other: &Table| other.columns.iter().any(|it| it.parent == table.name);
        if !tables.any(|(other, rows)| !rows.is_empty() && refers_to_it(other)) {
            self.add(14, vec![Step::DeleteRows(table.name.clone())]);
        }
        for (at, column) in table.columns.iter().enumerate().filter(|(_, it)| !it.is_key) {
            let (is_of_access, choices) = self.for_column(table, rows, at);
            let is_read = self.trial.reply.fields.contains(&column.name);
            let ranks = match (is_of_access, is_read) {
                (true, _) => [5, 10, 16],
                (false, true) => [5, 14, 18],
                (false, false) => [5, 16, FAR],
            };
            let (rank, first) = (self.rank(&column.name, ranks), self.all.len());
            let cell = |row| {
                Input::Cell(Cell { table: table.name.clone(), row, column: column.name.clone() })
            };
            if !column.is_unique {
                self.set(rank, &cell(None), choices.clone());
                // With one tenant or owner in the test, nothing else can belong to another.
                if let Some((index, parent, key)) = self.database.parent_of(column)
                    && self.trial.image[index].len() == 1
                {
                    let some = [None].into_iter().chain((rows.len() > 1).then_some(Some(0)));
                    for row in some {
                        self.add(rank, to_a_copy(cell(row), parent, &parent.columns[key]));
                    }
                }
            }
            self.all[first..].iter_mut().for_each(|it| it.is_of_access = is_of_access);
            // One row that is unlike the others shows a filter or an order.
            if rank < 16 && (rows.len() > 1 || column.is_unique) {
                self.set(rank + 8, &cell(Some(0)), choices);
            }
        }
    }

    /// Other values for a column, and whether it is a flag, a role or a reference.
    fn for_column(&self, table: &Table, rows: &[Row], at: usize) -> (bool, Vec<Choice>) {
        let column = &table.columns[at];
        let held = Vec::from_iter(rows.iter().map(|row| column.value(&row[at])));
        let null = column.is_nullable.then_some(Json::Null);
        let is_new = |value: &Json| held.iter().any(|it| it != value);
        let literal =
            |all: Vec<Json>| all.into_iter().filter(is_new).map(Choice::Literal).collect();
        if let Some((index, parent, key)) = self.database.parent_of(column) {
            let own = if held.len() == 1 { as_id(&held[0]) } else { String::new() };
            let parents = &self.trial.image[index];
            // What the request deletes or changes may have nothing that depends on it yet.
            let inputs = self.trial.record.recipe.request.iter().flat_map(Request::inputs);
            let named = BTreeSet::from_iter(inputs.map(|(_, value)| as_id(&value)));
            let is_named = |row: &usize| {
                let id = parent.columns[key].value(&parents[*row][key]);
                named.contains(&as_id(&id)) && !held.contains(&id)
            };
            let named = (0..parents.len()).find(is_named);
            let others = other_rows(parent, parents, key, &own).into_iter();
            let others = named.into_iter().chain(others.filter(|row| Some(*row) != named));
            let others = others.map(|row| stored(parent, row, &parent.columns[key]));
            return (true, others.chain(null.map(Choice::Literal)).collect());
        }
        let labels = Vec::from_iter(column.labels.iter().map(|it| json!(it)));
        let allowed = self.trial.reply.choices.get(&format!("{}.{}", table.name, column.name));
        let mut allowed = if column.is_a(&["bool"]) {
            vec![json!(false), json!(true)]
        } else {
            allowed.cloned().unwrap_or(labels)
        };
        let near = self.focus.literals_near(&column.name);
        if !allowed.is_empty() {
            allowed.sort_by_key(|value| !near.contains(value));
            return (true, literal(allowed));
        }
        let sample = held.iter().find(|it| !it.is_null());
        let values = match sample {
            _ if column.is_a(&["blob", "bytea"]) => Vec::new(),
            Some(Json::String(text)) if text.starts_with('{') => self.documents(text),
            Some(sample) => others(sample, &near, Origin::Row),
            None if column.is_a(&["date", "time"]) => {
                vec![json!("2020-01-01 00:00:00"), json!("2100-01-01 00:00:00")]
            }
            None if column.is_a(&["int", "numeric", "real", "double"]) => {
                others(&json!(0), &near, Origin::Row)
            }
            None => others(&json!(""), &near, Origin::Row),
        };
        let mut values: Vec<Choice> = literal(values);
        values.splice(values.len().min(1)..values.len().min(1), literal(Vec::from_iter(null)));
        (false, values)
    }

    /// A stored JSON document, with one of the values changed or left out that the code names.
    #[allow(clippy::disallowed_methods, reason = "a cell of bounded size, in safe Rust")]
    fn documents(&self, text: &str) -> Vec<Json> {
        let Ok(document) = serde_json::from_str(text) else { return Vec::new() };
        let (mut found, mut all) = (Vec::new(), Vec::new());
        leaves(String::new(), &document, &mut found);
        found.retain(|(pointer, _)| {
            self.focus.nearness(Input::Field(pointer.clone()).name()) != Nearness::Elsewhere
        });
        let mut bare = document.clone();
        for (pointer, value) in found {
            let near = self.focus.literals_near(Input::Field(pointer.clone()).name());
            for other in others(value, &near, Origin::Row).iter().take(2).map(Some).chain([None]) {
                let mut copy = document.clone();
                all.extend(set_at(&mut copy, &pointer, other).map(|()| json!(copy.to_string())));
            }
            set_at(&mut bare, &pointer, None);
        }
        all.splice(0..0, (bare != document).then(|| json!(bare.to_string())));
        all
    }
}
