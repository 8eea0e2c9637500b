//! The values of flags that the commands for nets share.

use std::time::{Duration, SystemTime};

use unbraid_engine::net::{Time, parse_duration, parse_time};

use crate::failure::Failure;

pub(super) fn micros(text: &str) -> Result<i64, &'static str> {
    let micros = if text == "0" { Some(0) } else { parse_duration(text) };
    micros.filter(|it| *it >= 0).ok_or("must be a length of time, such as 500ms, 30s, 2h or 1day")
}

pub(super) fn length(text: &str) -> Result<Duration, &'static str> {
    micros(text).map(|it| Duration::from_micros(it.unsigned_abs()))
}

pub(super) fn instant(text: &str) -> Result<Time, &'static str> {
    if text == "now" {
        Ok(now())
    } else {
        parse_time(text).ok_or("must be \"now\", or a time such as 2024-03-01T12:00:00Z")
    }
}

pub(super) fn now() -> Time {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as Time
}

/// `NAME=VALUE`. Clap would print a value that it refuses, which may be a URL with its password.
pub(super) fn pair(flag: &str, text: &str) -> Result<(String, String), Failure> {
    let pair = text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned()));
    pair.ok_or_else(|| Failure::Misuse(format!("{flag}: expected NAME=VALUE")))
}
