//! Watches the process for `--memory-limit`.

use std::time::Duration;

use super::Failure;

/// The process stays within a quarter more than its limit, and 200 MB. It is stopped so far short of
/// that, for its code and since it may go on growing until it ends.
const MARGIN_BYTES: u64 = 70_000_000;
const INTERVAL: Duration = Duration::from_millis(5);

/// Ends when this process is about to break its `limit`.
///
/// The engine refuses beforehand what it knows not to fit. This is for what it cannot know, such as a
/// workbook or a JSON document that is held whole. It sees resident memory only on Linux.
pub(super) async fn exceeded(limit: Option<u64>) -> Failure {
    let (alarm, raised) = tokio::sync::oneshot::channel();
    // The runtime's timers wait while all its threads compute.
    if let Some(limit) = limit {
        super::allocator::give_back_promptly();
        std::thread::spawn(move || {
            while let Some(held) = resident_bytes().filter(|_| !alarm.is_closed()) {
                if held > limit / 4 * 5 + 200_000_000 - MARGIN_BYTES {
                    return drop(alarm.send(Failure::Memory { held, limit }));
                }
                std::thread::sleep(INTERVAL);
            }
        });
    } else {
        drop(alarm);
    }
    match raised.await {
        Ok(failure) => failure,
        Err(_) => std::future::pending().await,
    }
}

/// Without the code.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
    Some(kibibytes?.trim().parse::<u64>().ok()? << 10)
}
