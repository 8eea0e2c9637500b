//! The work folder, as the store of a split rule's shuffle files.

use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use datafusion::error::{DataFusionError, Result};
use object_store::ObjectStoreExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use unbraid_core::split::Store;
use unbraid_log::Scratch;
use unbraid_log::fault::{self, external, root_cause, writing};

struct ShuffleStore<R> {
    folder: Scratch,
    runtime: Handle,
    reply: oneshot::Sender<R>,
}

/// Runs a kernel on one of Rayon's threads, where it can wait for storage. The allocator keeps memory
/// for each thread, and Tokio would start ever more of them.
///
/// If the future is dropped, the kernel fails at its next access.
pub(crate) async fn with_shuffle_files<T: Send + 'static>(
    folder: &Scratch,
    kernel: impl FnOnce(&dyn Store) -> unbraid_core::Result<T> + Send + 'static,
) -> Result<T> {
    let (reply, outcome) = oneshot::channel();
    let store = ShuffleStore { folder: folder.clone(), runtime: Handle::current(), reply };
    rayon::spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| kernel(&store)));
        drop(store.reply.send(outcome));
    });
    let outcome = outcome.await.map_err(external)?;
    outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(fault::kernel)
}

/// Names the work folder as the place of an error.
pub(crate) fn in_work_folder(folder: &Scratch, error: &DataFusionError) -> String {
    let (folder, cause) = (folder.0.parent().parent(), root_cause(error));
    format!("cannot keep a split rule in {folder}: {cause}")
}

impl<R> ShuffleStore<R> {
    fn wait<T>(&self, access: impl Future<Output = Result<T>>) -> io::Result<T> {
        if self.reply.is_closed() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        // Outside a runtime, a local file is read on this thread.
        let outcome = if self.folder.0.is_local() {
            futures::executor::block_on(access)
        } else {
            self.runtime.block_on(access)
        };
        outcome.map_err(|error| io::Error::other(in_work_folder(&self.folder, &error)))
    }
}

impl<R> Store for ShuffleStore<R> {
    fn put(&self, bytes: Vec<u8>) -> io::Result<String> {
        self.wait(self.folder.add(|file| async move { file.write(bytes).await.map_err(writing) }))
    }

    fn get(&self, name: &str, range: Range<u64>) -> io::Result<Vec<u8>> {
        let file = self.folder.0.join(name);
        self.wait(async {
            let bytes = file.store().map_err(writing)?.get_range(&file.path(), range).await;
            bytes.map(Vec::from).map_err(writing)
        })
    }
}
