//! What the first line of an entry has before its message.
//!
//! There is no list of formats. A header is a series of *chunks*, and ends with the last *anchor*: a time, a level,
//! a program, a bracket or a separator. The other chunks before an anchor belong to the header only if they are
//! unlikely to say what happened. In doubt they are left to the message, where they cost a longer template and no more.

mod word;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use self::word::{CAPITAL, COLON, DIGIT, DOT, PAIR, SMALL, Word, is_dotted};
use crate::timestamp;

/// A header has no more chunks than this, and no longer bracket.
const MAX_CHUNKS: usize = 16;
const MAX_BRACKET_BYTES: usize = 512;

const LEVELS: [&str; 25] = [
    "INFO", "WARN", "ERROR", "DEBUG", "WARNING", "LOG", "NOTICE", "TRACE", "FATAL", "CRITICAL",
    "CRIT", "SEVERE", "ALERT", "EMERG", "PANIC", "ERR", "INF", "WRN", "DBG", "FTL", "FINE",
    "FINER", "FINEST", "VERBOSE", "NOTE",
];
/// By the last three bits of syslog's priority.
const SEVERITIES: [&str; 8] =
    ["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"];

/// A part of a header that has a column of its own. The last six are those of a web server's access log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is what its name says")]
pub enum Role {
    Time,
    Host,
    Program,
    Pid,
    Level,
    Client,
    User,
    Status,
    Bytes,
    Referrer,
    Agent,
}

impl Role {
    pub(crate) const ALL: [Self; 11] = [
        Self::Time,
        Self::Host,
        Self::Program,
        Self::Pid,
        Self::Level,
        Self::Client,
        Self::User,
        Self::Status,
        Self::Bytes,
        Self::Referrer,
        Self::Agent,
    ];

    /// That of its column.
    pub fn name(self) -> &'static str {
        [
            "time", "host", "program", "pid", "level", "client", "user", "status", "bytes",
            "referrer", "agent",
        ][self as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Header<'a> {
    /// Each is empty if the line lacks it.
    roles: [&'a str; Role::ALL.len()],
    /// Its other chunks, which may hold ids.
    pub(crate) context: SmallVec<[&'a str; 6]>,
    /// The rest of the line.
    pub(crate) body: &'a str,
}

impl<'a> Header<'a> {
    /// A line with neither a time nor a level is all body.
    pub(crate) fn of(line: &'a str) -> Self {
        let own = |line| Self::of_syslog(line).unwrap_or_else(|| Scan::run(line));
        let Some((mut header, line)) = Self::of_container(line) else { return own(line) };
        header.add(own(line));
        header
    }

    #[inline]
    pub(crate) fn get(&self, role: Role) -> &'a str {
        self.roles[role as usize]
    }

    #[inline]
    pub(crate) fn has(&self, role: Role) -> bool {
        !self.get(role).is_empty()
    }

    /// The first text stays. A dash stands for none.
    #[inline]
    pub(crate) fn set(&mut self, role: Role, text: &'a str) {
        if !self.has(role) && text != "-" {
            self.roles[role as usize] = text;
        }
    }

    pub(crate) fn is_there(&self) -> bool {
        self.has(Role::Time) || self.has(Role::Level)
    }

    /// Takes in a header that stands in its body.
    fn add(&mut self, inner: Self) {
        Role::ALL.into_iter().for_each(|role| self.set(role, inner.get(role)));
        self.context.extend(inner.context);
        self.body = inner.body;
    }

    /// What Kubernetes or Docker Compose puts before each line of a container, and that line.
    #[inline]
    pub(crate) fn of_container(line: &'a str) -> Option<(Self, &'a str)> {
        let (first, rest) = line.split_at(memchr::memchr(b' ', line.as_bytes())?);
        let (role, rest) = match rest.as_bytes() {
            [b' ', b's', b't', b'd', b'o', b'u', b't', b' ', b'F' | b'P', ..]
            | [b' ', b's', b't', b'd', b'e', b'r', b'r', b' ', b'F' | b'P', ..] => {
                (timestamp::length(first).map(|_| Role::Time)?, &rest[9..])
            }
            [b' ', b' ' | b'|', ..] if first.starts_with(|c: char| c.is_ascii_lowercase()) => {
                (Role::Host, rest.trim_start_matches(' ').strip_prefix('|')?)
            }
            _ => return None,
        };
        let mut header = Self::default();
        header.set(role, first);
        Some((header, rest.strip_prefix(' ').unwrap_or(rest)))
    }

    /// A line with syslog's priority in front, by RFC 3164 or RFC 5424.
    fn of_syslog(line: &'a str) -> Option<Self> {
        let (priority, rest) = line.strip_prefix('<')?.split_once('>')?;
        let mut header = Self::default();
        header.set(Role::Level, SEVERITIES[usize::from(priority.parse::<u8>().ok()? % 8)]);
        let Some(rest) = rest.strip_prefix("1 ") else {
            header.add(Scan::run(rest));
            return Some(header);
        };
        let mut fields = rest.splitn(6, ' ');
        for role in [Role::Time, Role::Host, Role::Program, Role::Pid] {
            header.set(role, fields.next()?);
        }
        header.context.push(fields.next()?);
        let mut rest = fields.next()?;
        while let Some(end) = bracket_length(rest) {
            header.context.push(&rest[..end]);
            rest = &rest[end..];
        }
        header.body = rest.strip_prefix('-').unwrap_or(rest).trim_start_matches([' ', '\u{feff}']);
        Some(header)
    }
}

/// The way along one line.
#[derive(Default)]
struct Scan<'a> {
    header: Header<'a>,
    /// The chunks since the last anchor,
    pending: SmallVec<[&'a str; 6]>,
    /// and how many of those have no digit and no dot: all of them, and the ones with small letters.
    words: usize,
    small_words: usize,
    last: Anchor,
    /// A time that is only a number gives way to any other.
    is_epoch: bool,
    has_bracket: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Anchor {
    #[default]
    None,
    Time,
    /// A time such as `Jun 14 15:16:01`, after which syslog has the host.
    SyslogTime,
    /// A level of one letter.
    Letter,
    Other,
}

impl<'a> Scan<'a> {
    fn run(line: &'a str) -> Header<'a> {
        let (mut scan, mut rest) = (Self::default(), line);
        for _ in 0..MAX_CHUNKS {
            rest = rest.trim_ascii_start();
            let Some(after) = scan.chunk(rest) else { break };
            rest = after;
            let is_complete = scan.header.has(Role::Level) && scan.header.has(Role::Time);
            // Once all is there, no anchor can follow a word.
            let most_words = usize::from(!scan.header.has(Role::Program) || scan.is_epoch);
            if scan.small_words > 1 || is_complete && scan.words > most_words {
                break;
            }
        }
        if scan.header.is_there() {
            scan.header
        } else {
            Header { body: line, ..Header::default() }
        }
    }

    /// Takes the chunk that `text` starts with, and gives what follows. `None` if the header cannot go on.
    fn chunk(&mut self, text: &'a str) -> Option<&'a str> {
        let is_open = !self.header.has(Role::Time) || self.is_epoch;
        let (letter, timed) = match text.as_bytes() {
            [] => return None,
            // As klog writes it: `I0301 12:00:00`.
            [b'I' | b'W' | b'E' | b'F', b'0' | b'1', ..] => text.split_at(1),
            _ => ("", text),
        };
        if (is_open || self.words == 0)
            && let Some(length) = timestamp::length(timed)
        {
            self.header.set(Role::Level, letter);
            return Some(self.time(&timed[..length], &timed[length..]));
        }
        if let Some(length) = bracket_length(text) {
            return self.bracket(&text[..length], &text[length..]);
        }
        let word = Word::at(text);
        let rest = &text[word.text.len()..];
        self.process(word.text, rest)
            .or_else(|| self.level(text, word.text))
            .or_else(|| self.word(word, rest))
    }

    fn time(&mut self, time: &'a str, rest: &'a str) -> &'a str {
        if std::mem::take(&mut self.is_epoch) {
            self.header.roles[Role::Time as usize] = "";
        }
        let is_syslog =
            time.starts_with(char::is_alphabetic) && time.len() == "Jun 14 15:16:01".len();
        let rest = self.anchor(rest, if is_syslog { Anchor::SyslogTime } else { Anchor::Time });
        self.header.set(Role::Time, time);
        rest
    }

    fn bracket(&mut self, whole: &'a str, rest: &'a str) -> Option<&'a str> {
        let inner = whole[1..whole.len() - 1].trim_ascii();
        if !self.header.has(Role::Time) && whole.len() > 8 {
            let own = Self::run(if inner.starts_with('[') { "" } else { inner });
            if own.has(Role::Time) {
                self.pending.extend(Some(own.body).filter(|body| !body.is_empty()));
                let rest = self.anchor(rest, Anchor::Time);
                self.header.add(Header { body: self.header.body, ..own });
                return Some(rest);
            }
        }
        // Apache has `[core:error]`.
        if !self.header.has(Role::Level)
            && let Some(level) = inner.rsplit(':').next().filter(|name| is_level(name))
        {
            self.header.set(Role::Level, level);
            return Some(self.anchor(rest, Anchor::Other));
        }
        self.has_bracket = true;
        // `[START]` says what happened.
        let is_word = inner.bytes().all(|byte| byte.is_ascii_uppercase());
        self.pending.push(whole);
        if self.words > 0 || is_word {
            self.words += usize::from(is_word);
            return Some(rest);
        }
        Some(self.anchor(rest, Anchor::Other))
    }

    /// `sshd[123]:`
    fn process(&mut self, name: &'a str, rest: &'a str) -> Option<&'a str> {
        let (pid, rest) = rest.strip_prefix('[')?.split_once(']')?;
        let is_first = self.header.has(Role::Time) && !self.header.has(Role::Program);
        let is_placed = self.last == Anchor::SyslogTime || rest.starts_with(':');
        (is_first && is_placed && is_number(pid)).then_some(())?;
        self.header.set(Role::Pid, pid);
        Some(self.program(name, rest))
    }

    fn program(&mut self, name: &'a str, rest: &'a str) -> &'a str {
        if matches!(self.last, Anchor::Time | Anchor::SyslogTime)
            && !self.header.has(Role::Level)
            && !self.pending.is_empty()
        {
            self.header.set(Role::Host, self.pending.remove(0));
        }
        self.header.set(Role::Program, name);
        self.anchor(rest, Anchor::Other)
    }

    fn level(&mut self, text: &'a str, word: &'a str) -> Option<&'a str> {
        (!self.header.has(Role::Level)).then_some(())?;
        let name = &word[..word.bytes().take_while(u8::is_ascii_alphabetic).count()];
        let rest = &text[name.len()..];
        (name.len() == word.len() || rest.starts_with([':', ',', '/'])).then_some(())?;
        let is_timed = self.header.has(Role::Time);
        let is_letter =
            is_timed && self.words == 0 && matches!(word, "V" | "D" | "I" | "W" | "E" | "F");
        let is_capitals = name.bytes().all(|byte| byte.is_ascii_uppercase());
        // "Error reading the file" is a sentence.
        let is_set_off = !rest.starts_with(' ') || rest[1..].starts_with([' ', '|', '-', '[']);
        let is_plain = match is_capitals {
            true => is_timed || self.words == 0,
            false => {
                self.words == 0
                    && (is_set_off
                        || self.last == Anchor::Time && name.starts_with(char::is_lowercase))
            }
        };
        (is_letter || is_plain && is_level(name)).then_some(())?;
        self.header.set(Role::Level, name);
        // Python has `INFO:root:message`.
        let logger = rest.strip_prefix(':').and_then(|rest| rest.split_once(':'));
        if let Some((logger, rest)) = logger.filter(|(logger, _)| !logger.contains(' ')) {
            self.header.set(Role::Program, logger);
            return Some(self.anchor(rest, Anchor::Other));
        }
        // And `time - name - INFO - message`.
        if let [.., logger, "-"] = self.pending[..]
            && !is_number(logger)
        {
            self.header.set(Role::Program, logger);
            self.pending.truncate(self.pending.len() - 2);
        }
        Some(self.anchor(rest, if is_letter { Anchor::Letter } else { Anchor::Other }))
    }

    fn word(&mut self, Word { text: word, kinds }: Word<'a>, rest: &'a str) -> Option<&'a str> {
        let has = |wanted: u8| kinds & wanted != 0;
        let (is_there, name) = (self.header.is_there(), word.trim_end_matches([':', ']']));
        if !self.header.has(Role::Time) && self.words == 0 && timestamp::is_epoch(name) {
            let rest = self.time(name, rest);
            self.is_epoch = true;
            return Some(rest);
        }
        if is_there && matches!(word, "-" | "--" | "---" | ":" | "|") {
            // Beside a thread, one word before a dash is the logger.
            let is_logger = |name: &str| {
                self.has_bracket && self.pending.len() == 1 && !name.starts_with('[')
                    || is_dotted(name)
            };
            if let Some(&name) = self
                .pending
                .first()
                .filter(|name| !self.header.has(Role::Program) && is_logger(name))
                && (self.words == 0 || self.words == 1 && !is_dotted(name))
            {
                self.header.set(Role::Program, self.pending.remove(0));
                self.words = 0;
            }
            if self.words == 0 {
                return Some(self.anchor(rest, Anchor::Other));
            }
        }
        let is_ended = name.len() < word.len();
        // A process with its thread: `1433#1433:`.
        if is_there
            && is_ended
            && self.words == 0
            && let Some((pid, thread)) = name.split_once('#')
            && is_number(pid)
            && is_number(thread)
        {
            self.header.set(Role::Pid, pid);
            return Some(self.anchor(rest, Anchor::Other));
        }
        if is_there && !self.header.has(Role::Program) && name.starts_with(char::is_alphabetic) {
            let is_program = match self.last {
                Anchor::SyslogTime => is_ended && self.pending.len() == 1,
                Anchor::Letter if is_ended => self.pending.is_empty(),
                _ if self.words > 0 => false,
                _ if rest.starts_with('|') => true,
                _ => {
                    has(DOT | COLON)
                        && (is_ended || rest.starts_with('\t') || rest.starts_with(" ["))
                        && is_dotted(name)
                }
            };
            if is_program {
                return Some(self.program(name, rest));
            }
        }
        self.pending.push(word);
        if is_there && self.words == 0 && rest.starts_with('|') {
            return Some(self.anchor(rest, Anchor::Other));
        }
        if has(PAIR) && self.header.has(Role::Level) {
            return None;
        } else if has(SMALL | CAPITAL) && !has(DIGIT) && !(has(DOT | COLON) && is_dotted(word)) {
            self.words += 1;
            self.small_words += usize::from(has(SMALL));
        }
        Some(rest)
    }

    /// The header reaches at least up to `rest`, which it gives back without what ends a chunk.
    fn anchor(&mut self, rest: &'a str, kind: Anchor) -> &'a str {
        for chunk in self.pending.drain(..) {
            let number = chunk.trim_matches(['[', ']']);
            match is_number(number)
                && number.len() < 10
                && self.header.has(Role::Time)
                && !self.header.has(Role::Pid)
            {
                true => self.header.set(Role::Pid, number),
                false => self.header.context.push(chunk),
            }
        }
        (self.words, self.small_words, self.last) = (0, 0, kind);
        let rest = rest.strip_prefix([':', ',', '|', '/']).unwrap_or(rest);
        self.header.body = rest.strip_prefix(' ').unwrap_or(rest);
        rest
    }
}

/// The length of the square bracket that `text` starts with.
#[inline]
fn bracket_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    let is_end = |byte: u8| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        depth == 0
    };
    text.starts_with('[').then_some(())?;
    Some(text.bytes().take(MAX_BRACKET_BYTES).position(is_end)? + 1)
}

fn is_level(word: &str) -> bool {
    LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
}

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
