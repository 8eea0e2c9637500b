//! A table or a query in PostgreSQL.

use std::time::Duration;

use unbraid_net::{Column, Origin, Type};
use unbraid_postgres::tokio_postgres::types::{Kind, Type as SqlType};
use unbraid_postgres::tokio_postgres::{self, Client, SimpleQueryMessage};
use unbraid_postgres::{explain, open, quoted};

const QUERY_TIMEOUT: Duration = Duration::from_secs(300);

/// It keeps its connection until that fails. No message shows the URL, which may hold a password.
pub(super) struct Database {
    url: String,
    query: String,
    client: Option<Client>,
}

impl Database {
    pub(super) fn new(origin: &Origin) -> Self {
        let relation = origin.relation.trim().trim_end_matches(';');
        let query = match relation.contains(char::is_whitespace) && !relation.starts_with('"') {
            true => relation.to_owned(),
            false if relation.contains('"') => format!("TABLE {relation}"),
            false => {
                format!("TABLE {}", relation.split('.').map(quoted).collect::<Vec<_>>().join("."))
            }
        };
        Self { url: origin.location.clone(), query, client: None }
    }

    /// Each with whether it is a `NUMERIC` or a list of those, whose values may need another type.
    pub(super) async fn columns(&mut self) -> Result<Vec<(Column, bool)>, String> {
        let client = self.client.insert(open(&self.url).await?);
        let described = client.prepare(&self.query).await.map_err(explain)?;
        let column = |own: &tokio_postgres::Column| {
            (Column::optional(own.name(), net_type(own.type_())), is_numeric(own.type_()))
        };
        Ok(described.columns().iter().map(column).collect())
    }

    /// The names of all its columns, and each row as a JSON object of those that are wanted.
    pub(super) async fn read(
        &mut self,
        wanted: &[Column],
    ) -> Result<(Vec<String>, Vec<String>), String> {
        let client = match self.client.take().filter(|client| !client.is_closed()) {
            Some(client) => client,
            None => open(&self.url).await?,
        };
        let read = tokio::time::timeout(QUERY_TIMEOUT, rows(&client, &self.query, wanted)).await;
        let read = read.map_err(|_| "the query takes more than 5 minutes")?.map_err(explain)?;
        self.client = Some(client);
        Ok(read)
    }
}

async fn rows(
    client: &Client,
    query: &str,
    wanted: &[Column],
) -> Result<(Vec<String>, Vec<String>), tokio_postgres::Error> {
    let described = client.prepare(query).await?;
    let item = |column: &tokio_postgres::Column| match (quoted(column.name()), column.type_()) {
        (name, &SqlType::INTERVAL) => format!("extract(epoch FROM {name}) || 's' AS {name}"),
        (name, _) => name,
    };
    let selected = described
        .columns()
        .iter()
        .filter(|column| wanted.iter().any(|own| own.name == column.name()));
    let items = selected.map(item).collect::<Vec<_>>().join(", ");
    // The server's order may change from one read to the next, though the rows do not.
    let objects = format!(
        "SELECT row_to_json(unbraid_row)::text COLLATE \"C\" FROM (SELECT {items} FROM (\n{query}\n) q) unbraid_row ORDER BY 1"
    );
    let object = |message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
        _ => None,
    };
    let objects = client.simple_query(&objects).await?.into_iter().filter_map(object).collect();
    Ok((described.columns().iter().map(|column| column.name().to_owned()).collect(), objects))
}

fn is_numeric(sql: &SqlType) -> bool {
    match sql.kind() {
        Kind::Array(inner) | Kind::Domain(inner) => is_numeric(inner),
        _ => *sql == SqlType::NUMERIC,
    }
}

fn net_type(sql: &SqlType) -> Type {
    match (sql, sql.kind()) {
        (_, Kind::Array(element)) => Type::List(Box::new(net_type(element))),
        (_, Kind::Domain(base)) => net_type(base),
        (&SqlType::BOOL, _) => Type::Bool,
        (&(SqlType::INT2 | SqlType::INT4 | SqlType::INT8), _) => Type::Int,
        (&(SqlType::FLOAT4 | SqlType::FLOAT8 | SqlType::NUMERIC), _) => Type::Float,
        (&(SqlType::DATE | SqlType::TIMESTAMP | SqlType::TIMESTAMPTZ), _) => Type::Time,
        (&SqlType::INTERVAL, _) => Type::Duration,
        _ => Type::Text,
    }
}
