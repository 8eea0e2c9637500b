//! The tables of one schema, as they were at one moment.

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use tokio_postgres::Client;

use crate::connect::{open, take_parameter};
use crate::text::{explain, quoted};

/// A server may be set to write dates and texts in other ways, and to end a session that waits for its reader. With
/// `row_security` off, a policy fails the read, and does not hide rows.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL datestyle = ISO; SET LOCAL timezone = UTC; \
    SET LOCAL bytea_output = hex; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL row_security = off";
/// A partition is read through its table.
const TABLES: &str = "SELECT c.oid, n.nspname::text, c.relname::text, c.relkind = 'p', has_table_privilege(c.oid, 'SELECT') \
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE n.nspname = coalesce($1::text, current_schema()) AND c.relkind IN ('r', 'p') AND NOT c.relispartition \
    ORDER BY c.relname::text COLLATE \"C\"";
/// Each primary and foreign key of a table, with its columns, and any other table of the schema with its columns.
const KEYS: &str = "SELECT k.contype = 'p', \
    ARRAY(SELECT attname::text FROM unnest(k.conkey) WITH ORDINALITY u(n, at) JOIN pg_attribute ON attrelid = k.conrelid AND attnum = n ORDER BY at), \
    (SELECT relname::text FROM pg_class WHERE oid = k.confrelid AND relnamespace = k.connamespace AND NOT relispartition), \
    ARRAY(SELECT attname::text FROM unnest(k.confkey) WITH ORDINALITY u(n, at) JOIN pg_attribute ON attrelid = k.confrelid AND attnum = n ORDER BY at) \
    FROM pg_constraint k WHERE k.conrelid = $1 AND k.contype IN ('p', 'f') ORDER BY k.conname";

/// A table, with the keys that it declares.
#[derive(Debug)]
pub struct Table {
    /// Its name.
    pub name: String,
    /// Whether the user may read it.
    pub is_readable: bool,
    /// The columns of its primary key.
    pub key: Vec<String>,
    /// Its foreign keys to the tables of its schema.
    pub foreign_keys: Vec<ForeignKey>,
    /// What follows `FROM`.
    relation: String,
}

/// Columns that name rows.
#[derive(Debug)]
pub struct ForeignKey {
    /// Those columns.
    pub columns: Vec<String>,
    /// The table of those rows,
    pub table: String,
    /// and its columns.
    pub to: Vec<String>,
}

/// A transaction that only reads.
pub struct Snapshot {
    client: Client,
    /// The tables, by name.
    pub tables: Vec<Table>,
}

impl Snapshot {
    /// Of the schema that the URL's parameter `schema` names, or else of the first on the search path.
    pub async fn open(url: &str) -> Result<Self, String> {
        let (url, schema) = take_parameter(url, "schema");
        let client = open(&url).await?;
        let tables = tables(&client, schema).await.map_err(explain)?;
        Ok(Self { client, tables })
    }

    /// A table as CSV with a header, in the order of its key.
    pub async fn rows(
        &self,
        table: &Table,
    ) -> Result<impl Stream<Item = Result<Bytes, String>> + use<>, String> {
        let key = Vec::from_iter(table.key.iter().map(|column| quoted(column)));
        let order =
            if key.is_empty() { String::new() } else { format!(" ORDER BY {}", key.join(", ")) };
        let copy = format!(
            "COPY (SELECT * FROM {}{order}) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE *)",
            table.relation
        );
        Ok(self.client.copy_out(&copy).await.map_err(explain)?.map_err(explain))
    }
}

async fn tables(
    client: &Client,
    schema: Option<String>,
) -> Result<Vec<Table>, tokio_postgres::Error> {
    client.batch_execute(BEGIN).await?;
    let mut tables = Vec::new();
    for row in client.query(TABLES, &[&schema]).await? {
        let (oid, name): (u32, String) = (row.try_get(0)?, row.try_get(2)?);
        // A table that others inherit from would give their rows again.
        let only = if row.try_get(3)? { "" } else { "ONLY " };
        let relation = format!("{only}{}.{}", quoted(row.try_get(1)?), quoted(&name));
        let mut table = Table {
            name,
            is_readable: row.try_get(4)?,
            key: Vec::new(),
            foreign_keys: Vec::new(),
            relation,
        };
        for key in client.query(KEYS, &[&oid]).await? {
            match (key.try_get(0)?, key.try_get(1)?, key.try_get(2)?) {
                (true, columns, _) => table.key = columns,
                (false, columns, Some(other)) => table.foreign_keys.push(ForeignKey {
                    columns,
                    table: other,
                    to: key.try_get(3)?,
                }),
                (false, _, None) => {}
            }
        }
        tables.push(table);
    }
    Ok(tables)
}
