//! What the name of a column says of the table that it refers to.

use foldhash::{HashMap, HashSet};
use unbraid_common::names::{is_id_word, words_of};
use unbraid_core::AttributeId;

use super::spec::{ColumnHint, TableSpec};

/// An abbreviation has so many letters at least.
const ABBREVIATION: usize = 3;
/// What counts of a name that fits only in part.
const IN_PART: f64 = 0.6;

/// The names of a spec's tables and columns, each as its words in the singular with nothing between them.
pub(super) struct Names<'a> {
    spec: &'a TableSpec,
    tables: Vec<String>,
    /// The words of each of those.
    words: Vec<Vec<String>>,
    /// The first column of each table that tells its rows apart.
    keys: Vec<Option<AttributeId>>,
    /// What each column has ids of, and whether its name says that they are ids.
    subjects: Vec<(String, bool)>,
    /// Whether the name of each is one that most tables have for a number of their own.
    are_generic: Vec<bool>,
}

impl<'a> Names<'a> {
    pub(super) fn new(spec: &'a TableSpec) -> Self {
        let mut uses = HashMap::<_, usize>::default();
        for column in spec.columns.iter().filter(|column| column.may_be_key()) {
            *uses.entry(column.name.to_lowercase()).or_default() += 1;
        }
        let is_generic = |name: &str| {
            uses.get(&name.to_lowercase())
                .is_some_and(|&uses| uses > 1 && 2 * uses > spec.tables.len())
        };
        let words = |name: &str| Vec::from_iter(words_of(name).iter().map(|word| singular(word)));
        let words = Vec::from_iter(spec.tables.iter().map(|table| words(&table.name)));
        Self {
            spec,
            tables: words.iter().map(|words| words.concat()).collect(),
            words,
            keys: (0..spec.tables.len()).map(|table| spec.first_key(table)).collect(),
            subjects: spec.columns.iter().map(|column| subject(&column.name)).collect(),
            are_generic: spec.columns.iter().map(|column| is_generic(&column.name)).collect(),
        }
    }

    /// The columns such as the `id` of `orders` whose values repeat, as when an export has rows twice, has versions of them,
    /// or counts them for each tenant. Without these, `order_id` would be taken to name some other counter.
    /// Only those count that `may_be_id`.
    pub(super) fn repeated_ids(&self, may_be_id: impl Fn(AttributeId) -> bool) -> Vec<AttributeId> {
        let (spec, tables) = (self.spec, || 0..self.tables.len());
        let named = Vec::from_iter(self.subjects.iter().map(|subject| self.table_of(subject)));
        let pairs =
            spec.columns.iter().zip(&named).filter_map(|(own, to)| Some((own.table, (*to)?)));
        let pairs = HashSet::from_iter(pairs);
        let names = |from: usize, to: usize| from != to && pairs.contains(&(from, to));
        let repeated = tables().filter_map(|table| {
            let is_repeated = |&id: &AttributeId| {
                let (ColumnHint { cells, distinct, .. }, subject) =
                    (spec.column(id), &self.subjects[id.index()]);
                (named[id.index()] == Some(table) || subject.0.is_empty() && subject.1)
                    && spec.is_full(id)
                    && (2..*cells).contains(distinct)
                    && may_be_id(id)
            };
            Some((table, spec.columns_of(table).find(is_repeated)?))
        });
        let (named, others): (Vec<_>, Vec<_>) =
            repeated.partition(|&(table, _)| tables().any(|other| names(other, table)));
        // If most rows repeat it, as in a history, an `id` may be that of the record which they are about.
        let others = others.into_iter().filter(|&(table, id)| {
            let ColumnHint { cells, distinct, .. } = *spec.column(id);
            tables().any(|other| names(table, other))
                && (!named.is_empty() || cells <= 2 * distinct)
        });
        others.chain(named.iter().copied()).map(|(_, id)| id).collect()
    }

    /// The one table whose name is the subject of some ids, or else ends in it.
    fn table_of(&self, (subject, is_id): &(String, bool)) -> Option<usize> {
        let tables = || 0..self.tables.len();
        let mut longer = tables().filter(|&at| self.tables[at].ends_with(subject));
        let only = longer.next().filter(|_| longer.next().is_none());
        let named = tables().find(|&at| self.tables[at] == *subject);
        named.or(only).filter(|_| *is_id && !subject.is_empty())
    }

    /// Whether a column is named after another table than its own.
    pub(super) fn names_a_parent(&self, id: AttributeId) -> bool {
        let named = self.table_of(&self.subjects[id.index()]);
        named.is_some_and(|table| table != self.spec.column(id).table)
    }

    /// From 1, for `order_id` and the key of `orders`, down to 0 if the names say nothing.
    pub(super) fn affinity(&self, child: AttributeId, key: AttributeId) -> f64 {
        self.by_table(child, key).max(self.by_column(child, key))
    }

    /// As far as the name of `child` is that of the table of `key`.
    pub(super) fn by_table(&self, child: AttributeId, key: AttributeId) -> f64 {
        let [own, other] = [child, key].map(|id| &*self.subjects[id.index()].0);
        let [from, to] = [child, key].map(|id| self.spec.column(id).table);
        let [own_table, table] = [from, to].map(|at| &*self.tables[at]);
        // `order_notes` are under `orders`, and so is an order under another.
        let above =
            self.tables.iter().filter(|above| own_table.starts_with(*above) && own_table != *above);
        let above = above.max_by_key(|above| above.len()).map_or(own_table, |above| above);
        let is_namesake = |id: AttributeId| {
            self.subjects[id.index()].0 == own && !self.spec.column(id).may_be_key()
        };
        let likeness = match likeness(own, table) {
            // `order_id` in `orders` is that table's own.
            _ if own == own_table => 0.0,
            _ if self.is_called(to, own, from) => 1.0,
            _ if own.ends_with("parent") && (from == to || table == above) => 1.0,
            // So is an `entity_id` that most tables have.
            ..1.0 if self.are_generic[child.index()] && self.spec.column(child).may_be_key() => 0.0,
            // If `order_items` has an `order_id` too, both name an order.
            ..1.0 if from != to && self.spec.columns_of(to).any(is_namesake) => 0.0,
            likeness => likeness,
        };
        // `order_id` names the `id` of `orders` sooner than its `quote_id`.
        // Beside an id that repeats, a further one only numbers its versions.
        let has_versions = self.keys[to].is_some_and(|id| self.spec.column(id).is_repeated_id);
        let is_its_id =
            self.keys[to] == Some(key) || (other.is_empty() || other == table) && !has_versions;
        if is_its_id { likeness } else { IN_PART * likeness }
    }

    /// Whether a `name` is that of a `table`, apart from any words that this shares with the table `within` which it is used.
    /// So `order` is `sales_orders` within `sales_invoices`, and not `purchase_orders`.
    fn is_called(&self, table: usize, name: &str, within: usize) -> bool {
        let is_needed = |word: &&String| {
            word.len() >= ABBREVIATION && name.contains(*word) || !self.words[within].contains(word)
        };
        let rest = self.words[table].iter().filter(is_needed).flat_map(|word| word.chars());
        table != within && name.len() >= ABBREVIATION && rest.eq(name.chars())
    }

    /// As far as both have one name. That shows one kind of id, and not which table gives it out.
    fn by_column(&self, child: AttributeId, key: AttributeId) -> f64 {
        let [own, other] = [child, key].map(|id| &*self.subjects[id.index()].0);
        let [from, to] = [child, key].map(|id| self.spec.column(id).table);
        // A name with one letter, or one that has lost a number, is a place in its table.
        let is_telling = other.len() >= ABBREVIATION
            && !self.are_generic[key.index()]
            && self.is_unnumbered(key);
        if own != other || !is_telling || own == self.tables[from] {
            return 0.0;
        }
        let fit = |table: &String| likeness(own, table);
        let names_another = self.tables.iter().any(|table| fit(table) > fit(&self.tables[to]));
        match (names_another, self.keys[to] == Some(key)) {
            (false, true) => 1.0,
            (true, false) => IN_PART * IN_PART,
            _ => IN_PART,
        }
    }

    fn is_unnumbered(&self, id: AttributeId) -> bool {
        !self.spec.column(id).name.ends_with(|c: char| c.is_ascii_digit())
    }

    /// Whether the name of a column has a word such as `id`, and says of what.
    pub(super) fn names_something(&self, id: AttributeId) -> bool {
        let (subject, is_id) = &self.subjects[id.index()];
        *is_id && !subject.is_empty()
    }

    /// Each text of a column that names another table, with that table, as in a log of changes.
    pub(super) fn tables_in(&self, id: AttributeId) -> impl Iterator<Item = (&'a str, usize)> {
        let column = self.spec.column(id);
        column.texts.iter().filter_map(move |text| {
            let name = joined(&words_of(text));
            let named = self.tables.iter().enumerate().filter(|(at, table)| {
                *at != column.table && !table.is_empty() && name.ends_with(*table)
                    || self.is_called(*at, &name, column.table)
            });
            Some((&**text, named.max_by_key(|(_, table)| table.len())?.0))
        })
    }
}

/// `owneruser` is like `user`, and in part `item` is like `orderitem` and `cust` like `customer`.
fn likeness(subject: &str, table: &str) -> f64 {
    if subject.len().min(table.len()) < ABBREVIATION {
        0.0
    } else if subject == table {
        1.0
    } else if subject.ends_with(table) {
        (1.0 + IN_PART) / 2.0
    } else if table.ends_with(subject) || table.starts_with(subject) {
        IN_PART
    } else {
        0.0
    }
}

/// `order` for `order_id`, `ORDERID` and `l_orderkey`.
fn subject(name: &str) -> (String, bool) {
    let mut words = words_of(name);
    let is_id = words.iter().any(|word| is_id_word(word));
    words.retain(|word| !is_id_word(word) && word.len() > 1 && word != "fk");
    let joined = joined(&words);
    let bare = ["id", "key"].iter().find_map(|end| joined.strip_suffix(end));
    match bare.filter(|bare| !is_id && bare.len() >= ABBREVIATION) {
        Some(bare) => (bare.to_owned(), true),
        None => (joined, is_id),
    }
}

fn joined(words: &[String]) -> String {
    words.iter().map(|word| singular(word)).collect()
}

/// It need not be a word, as long as the singular gives the same.
fn singular(word: &str) -> String {
    let stem = match word.strip_suffix("ies") {
        Some(stem) => return format!("{stem}y"),
        None => word.trim_end_matches(['s', 'e']),
    };
    if stem.len() >= ABBREVIATION { stem } else { word.trim_end_matches('s') }.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_like_the_table_that_it_names() {
        for (column, table, expected) in [
            ("order_id", "orders", 1.0),
            ("DeliveryID", "DELIVERIES", 1.0),
            ("address_no", "addresses", 1.0),
            ("l_orderkey", "orders", 1.0),
            ("case_ref", "cases", 1.0),
            ("OwnerUserId", "Users", 0.8),
            ("item_id", "order_items", IN_PART),
            ("cust_id", "customer", IN_PART),
            ("PostTypeId", "Posts", 0.0),
            ("id", "ids", 0.0),
        ] {
            let found = likeness(&subject(column).0, &joined(&words_of(table)));
            assert_eq!(found, expected, "{column}, {table}");
        }
    }
}
