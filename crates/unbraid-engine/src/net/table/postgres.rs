//! A table or a query in PostgreSQL.

use std::error::Error as _;
use std::time::Duration;

use tokio_postgres::config::SslMode;
use tokio_postgres::types::{Kind, Type as SqlType};
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use unbraid_net::{Column, Origin, Type};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const QUERY_TIMEOUT: Duration = Duration::from_secs(300);
const SESSION: &str = "SET default_transaction_read_only = on";

/// It keeps its connection until that fails. No message shows the URL, which may hold a password.
pub(super) struct Database {
    url: String,
    query: String,
    client: Option<Client>,
}

impl Database {
    pub(super) fn is_meant(location: &str) -> bool {
        location.starts_with("postgres://") || location.starts_with("postgresql://")
    }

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

    pub(super) async fn columns(&mut self) -> Result<Vec<Column>, String> {
        let described = connect(&self.url).await?.prepare(&self.query).await.map_err(explain)?;
        Ok(described
            .columns()
            .iter()
            .map(|it| Column::optional(it.name(), net_type(it.type_())))
            .collect())
    }

    /// The names of all its columns, and each row as a JSON object of those that are wanted.
    pub(super) async fn read(
        &mut self,
        wanted: &[Column],
    ) -> Result<(Vec<String>, Vec<String>), String> {
        let client = match self.client.take().filter(|it| !it.is_closed()) {
            Some(client) => client,
            None => connect(&self.url).await?,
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
    let selected =
        described.columns().iter().filter(|it| wanted.iter().any(|own| own.name == it.name()));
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
    Ok((described.columns().iter().map(|it| it.name().to_owned()).collect(), objects))
}

async fn connect(url: &str) -> Result<Client, String> {
    // A certificate is always verified in full.
    let url = url
        .replace("sslmode=verify-full", "sslmode=require")
        .replace("sslmode=verify-ca", "sslmode=require");
    let mut config: Config = url.parse().map_err(explain)?;
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if let (None, Ok(user)) = (config.get_user(), std::env::var("PGUSER")) {
        config.user(user);
    }
    let connecting = async {
        let client = match (config.get_ssl_mode(), encrypted(&config).await) {
            (SslMode::Prefer | SslMode::Disable, Err(_)) => {
                let (client, connection) = config.connect(NoTls).await.map_err(explain)?;
                tokio::spawn(connection);
                client
            }
            (_, outcome) => outcome?,
        };
        client.batch_execute(SESSION).await.map_err(explain)?;
        Ok(client)
    };
    tokio::time::timeout(CONNECT_TIMEOUT, connecting)
        .await
        .map_err(|_| "the server does not answer")?
}

async fn encrypted(config: &Config) -> Result<Client, String> {
    // With two providers built in, rustls needs to be told which. One may have been chosen already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let (tls, _) =
        MakeRustlsConnect::with_native_certs().map_err(|_| "this machine trusts no certificate")?;
    let (client, connection) = config.connect(tls).await.map_err(explain)?;
    tokio::spawn(connection);
    Ok(client)
}

fn explain(error: tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => format!("PostgreSQL says: {}", refusal.message()),
        (_, Some(cause)) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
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
