//! Keeps a second run out of a state.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use object_store::{ObjectStoreExt, PutMode, UpdateVersion};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::sleep;
use unbraid_formats::{Location, Problem};

use crate::{Error, Result};

pub(crate) const LOCK: &str = "_lock";
/// On S3 the holder rewrites its lock so often. One that stays as it is for so many turns was left by a run that died.
const RENEWAL: Duration = Duration::from_secs(1);
const IDLE_TURNS: usize = 15;

#[derive(Debug)]
pub(crate) enum Lock {
    /// It ends with the process.
    Local {
        _file: File,
    },
    Leased {
        lease: Arc<Mutex<Lease>>,
        renewing: JoinSet<()>,
    },
}

#[derive(Debug)]
pub(crate) struct Lease {
    folder: Location,
    /// That which the lock must still have.
    version: Option<UpdateVersion>,
}

impl Lock {
    pub(crate) async fn take(folder: &Location) -> Result<Self> {
        if folder.is_local() {
            let path = folder.to_string();
            std::fs::create_dir_all(&path).map_err(Error::at(folder))?;
            let file = File::options().create(true).append(true).open(Path::new(&path).join(LOCK));
            let file = file.map_err(Error::at(folder))?;
            return match file.try_lock() {
                Ok(()) => Ok(Self::Local { _file: file }),
                Err(TryLockError::WouldBlock) => Err(Error::Busy(path)),
                Err(TryLockError::Error(error)) => Err(Error::at(folder)(error)),
            };
        }
        let mut lease = Lease { folder: folder.clone(), version: None };
        lease.wait().await?;
        lease.renew().await?;
        let (lease, mut renewing) = (Arc::new(Mutex::new(lease)), JoinSet::new());
        let held = Arc::clone(&lease);
        renewing.spawn(async move {
            loop {
                sleep(RENEWAL).await;
                // Whoever commits finds out for itself.
                let _ = held.lock().await.renew().await;
            }
        });
        Ok(Self::Leased { lease, renewing })
    }

    /// Fails if another run has taken it over, and otherwise keeps that from happening for some seconds.
    pub(crate) async fn confirm(&self) -> Result<()> {
        match self {
            Self::Local { .. } => Ok(()),
            Self::Leased { lease, .. } => lease.lock().await.renew().await,
        }
    }

    /// A local lock stays until it is dropped.
    pub(crate) async fn release(&mut self) -> Result<()> {
        let Self::Leased { lease, renewing } = self else { return Ok(()) };
        let mut lease = lease.lock().await;
        if renewing.is_empty() {
            return Ok(());
        }
        renewing.shutdown().await;
        lease.renew().await?;
        let place = lease.folder.join(LOCK);
        let store = place.store().map_err(Error::at(&place))?;
        store.delete(&place.path()).await.map_err(Error::at(&place))
    }
}

impl Lease {
    /// Watches any lock that is there. No clock need agree with the server's.
    async fn wait(&mut self) -> Result<()> {
        for turn in 0..=IDLE_TURNS {
            let seen = self.current().await.map_err(Error::at(&self.folder))?;
            match std::mem::replace(&mut self.version, seen) {
                _ if self.version.is_none() => break,
                before if turn > 0 && before != self.version => return Err(self.busy()),
                _ => sleep(RENEWAL).await,
            }
        }
        Ok(())
    }

    async fn current(&self) -> Result<Option<UpdateVersion>, Problem> {
        match self.folder.store()?.head(&self.folder.join(LOCK).path()).await {
            Ok(meta) => Ok(Some(UpdateVersion { e_tag: meta.e_tag, version: meta.version })),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn renew(&mut self) -> Result<()> {
        use object_store::Error::{AlreadyExists, Precondition};
        let (place, text) = (self.folder.join(LOCK), uuid::Uuid::new_v4().to_string());
        let mode = self.version.clone().map_or(PutMode::Create, PutMode::Update);
        let store = place.store().map_err(Error::at(&place))?;
        match store.put_opts(&place.path(), text.into(), mode.into()).await {
            Ok(put) => self.version = Some(put.into()),
            Err(AlreadyExists { .. } | Precondition { .. }) => return Err(self.busy()),
            Err(error) => return Err(Error::at(&place)(error)),
        }
        Ok(())
    }

    fn busy(&self) -> Error {
        Error::Busy(self.folder.to_string())
    }
}
