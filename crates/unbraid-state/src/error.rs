use unbraid_formats::Problem;

/// The result of an operation on a state.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run cannot continue from a state.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of the state cannot be read or written, or is not as it was written.
    #[error("cannot use the state at {place}: {cause}")]
    #[non_exhaustive]
    Storage {
        /// That file, or the folder.
        place: String,
        /// What is wrong.
        cause: String,
    },
    /// Another run holds this state.
    #[error("another run is using the state in {0}")]
    Busy(String),
    /// A run was stopped after it had begun to put this output in place.
    #[error("a run was stopped while it wrote {0}; run it again with that output first")]
    Unfinished(String),
    /// A file has other content than when it was labelled.
    #[error(
        "{file} has changed since run {run} labelled it; a state takes each file once, so put new events in a new file"
    )]
    #[non_exhaustive]
    Changed {
        /// Its name.
        file: String,
        /// That run, from 1.
        run: u32,
    },
    /// An input is a pipe or a database server.
    #[error("{0} cannot be recognised in a later run; save its new events to a file")]
    Stream(String),
    /// A setting that decides the cases differs from that of the state.
    #[error(
        "the state has {key} {kept}, and not {given}; its cases rest on that, so keep it or start a new state"
    )]
    #[non_exhaustive]
    OtherSetting {
        /// What the setting is.
        key: &'static str,
        /// What the state has,
        kept: String,
        /// and what was given.
        given: String,
    },
    /// New ids may be known ones in another spelling, and the state cannot join them.
    #[error(
        "ids such as {:?} and {:?} in {kind}, and the state would keep them apart, since only its first run settles spellings",
        example[0], example[1]
    )]
    #[non_exhaustive]
    OtherSpelling {
        /// Their column and what they differ in, in words.
        kind: String,
        /// Two of them.
        example: [String; 2],
    },
    /// This run was to give its output again, and cases that it continued have been retired since.
    #[error("run {0} has labelled these files, and is too old to give its output again")]
    Retired(u32),
    /// Cases were to be retired by age, and their events have no times.
    #[error("cases cannot be retired by age, since no column looks like a time")]
    NoTime,
    /// A file of the log cannot be read.
    #[error(transparent)]
    Read(#[from] unbraid_formats::Error),
    /// The cases could not be made.
    #[error(transparent)]
    Kernel(#[from] unbraid_core::Error),
}

impl Error {
    #[doc(hidden)]
    pub fn other_setting(key: &'static str, kept: String, given: String) -> Self {
        Self::OtherSetting { key, kept, given }
    }

    pub(crate) fn damaged(place: &impl ToString, why: impl ToString) -> Self {
        Self::Storage { place: place.to_string(), cause: why.to_string() }
    }

    /// Keeps the innermost cause, which is the one that says what to do: a full disk, say.
    pub(crate) fn at<P: Into<Problem>>(place: &impl ToString) -> impl Fn(P) -> Self {
        move |problem| {
            let problem: &dyn std::error::Error = &problem.into();
            let causes = std::iter::successors(Some(problem), |outer| outer.source());
            Self::damaged(place, causes.last().unwrap_or(problem))
        }
    }
}
