//! Compiles a net from files.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Handle;
use unbraid_formats::Problem;
use unbraid_net::{Argument, Column, Host, Kernel, Net, Origin, Source, Tables, Type};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::table::Table;
use crate::runner::spawned_blocking;
use crate::{Error, Result};

const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// What a net leaves to its user.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Where relative paths of tables start. The default is the folder of the file that names them.
    pub tables: Option<PathBuf>,
    /// The values of parameters, as text.
    pub parameters: BTreeMap<String, String>,
}

/// A compiled net, which knows where its tables are.
#[derive(Clone, Debug)]
pub struct NetFile {
    pub(super) net: Arc<Net>,
    /// Its own first, and then those that it imports.
    pub(super) paths: Vec<PathBuf>,
    /// Stands for their texts and the parameters.
    pub(super) digest: u64,
    tables: Option<PathBuf>,
}

impl NetFile {
    /// Compiles a file and those that it imports. It reads only the tables that declare no columns.
    pub async fn open(path: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        let (path, settings) = (path.as_ref().to_owned(), settings.clone());
        spawned_blocking(move || Self::compile(&path, settings)).await?
    }

    fn compile(path: &Path, settings: Settings) -> Result<Self> {
        let mut host = Files { settings, paths: Vec::new(), digest: 0, declared: Vec::new() };
        let source = host.read(path).map_err(|it| it.in_file(path.display()))?;
        let net = Net::compile(source, &mut host)?;
        let Files { settings, paths, digest, declared } = host;
        if let Some(name) = settings.parameters.keys().find(|it| !declared.contains(it)) {
            let known = if declared.is_empty() { "none".to_owned() } else { declared.join(", ") };
            return Err(Error::NetUsage(format!(
                "the net has no parameter {name}; it has {known}"
            )));
        }
        Ok(Self { net, paths, digest, tables: settings.tables })
    }

    /// The net.
    pub fn net(&self) -> &Arc<Net> {
        &self.net
    }

    /// Reads each table as a run would, and returns what goes wrong.
    pub async fn check_tables(&self) -> Vec<Error> {
        let mut errors = Vec::new();
        for mut table in self.tables() {
            errors.extend(table.read().await.err());
        }
        errors
    }

    /// The rows that its tables have now, for a simulation or a verification.
    pub async fn read_tables(&self) -> Result<Tables> {
        let mut all = Tables::new();
        for mut table in self.tables() {
            all.push((table.place, table.read().await?));
        }
        Ok(all)
    }

    /// Those that come from outside.
    pub(super) fn tables(&self) -> Vec<Table> {
        self.net
            .places()
            .filter_map(|it| Table::new(&self.net, it.0, self.tables.as_deref()))
            .collect()
    }
}

struct Files {
    settings: Settings,
    paths: Vec<PathBuf>,
    digest: u64,
    /// The names of parameters.
    declared: Vec<String>,
}

impl Files {
    /// A file has one name, however it is reached.
    fn read(&mut self, path: &Path) -> Result<Source, Problem> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_SOURCE_BYTES {
            let why = format!("a file of a net has at most {} MiB", MAX_SOURCE_BYTES >> 20);
            return Err(std::io::Error::other(why).into());
        }
        self.digest = xxh3_64_with_seed(&bytes, self.digest);
        let known = self.paths.iter().find(|it| same_file::is_same_file(it, path).unwrap_or(false));
        let name = known.map_or(path, |it| it).display().to_string();
        self.paths.extend(known.is_none().then(|| path.to_owned()));
        let text = unbraid_formats::decode_text(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        if text.trim_start().starts_with('<') {
            return Err(
                std::io::Error::other("this is XML, and only `net verify` reads PNML").into()
            );
        }
        Ok(Source { name, text })
    }
}

impl Host for Files {
    fn import(&mut self, path: &str, from: &str) -> Result<Source, String> {
        let path = Path::new(from).with_file_name(path);
        self.read(&path).map_err(|it| it.in_file(path.display()).to_string())
    }

    fn columns(&mut self, origin: &Origin) -> Result<Vec<Column>, String> {
        Handle::current().block_on(super::table::columns(origin, self.settings.tables.as_deref()))
    }

    fn parameter(&mut self, name: &str) -> Option<String> {
        self.declared.push(name.to_owned());
        let value = self.settings.parameters.get(name)?;
        self.digest = xxh3_64_with_seed(format!("{name}={value}").as_bytes(), self.digest);
        Some(value.clone())
    }

    fn function(&mut self, name: &str, arguments: &[Argument]) -> Result<(Type, Kernel), String> {
        super::function::plan(name, arguments)
    }
}
