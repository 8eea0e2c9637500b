//! One entry, taken apart.

use std::net::IpAddr;

use crate::header::{Header, Role, is_number};
use crate::token::{HOLE, Kind, Syntax, Token, is_name, is_path, prefix, tokenize};
use crate::trace::is_trace;

/// A template has the first so many tokens of a message,
pub(crate) const TEMPLATE_TOKENS: usize = 80;
/// and no longer word.
const MAX_WORD_BYTES: usize = 200;
/// Ids are looked for in so many lines of an entry.
const SEARCHED_LINES: usize = 64;
/// So many values in a row are a list, whose length varies.
const LIST: usize = 5;

const METHODS: [&str; 8] =
    ["GET ", "POST ", "PUT ", "DELETE ", "PATCH ", "HEAD ", "OPTIONS ", "CONNECT "];
/// The keys under which logfmt and JSON have the parts of a header.
const ROLE_KEYS: [(Role, &[&str]); 5] = [
    (Role::Time, &["time", "ts", "timestamp", "@timestamp", "t"]),
    (Role::Level, &["level", "lvl", "severity"]),
    (Role::Host, &["host", "hostname"]),
    (Role::Program, &["logger"]),
    (Role::Pid, &["pid"]),
];
const MESSAGE_KEYS: [&str; 2] = ["msg", "message"];
/// The names of the places of values that nothing else names: in brackets, outside them, and after a request.
const POSITIONS: [[&str; 6]; 3] = [
    ["[1]", "[2]", "[3]", "[4]", "[5]", "[6]"],
    ["1", "2", "3", "4", "5", "6"],
    ["+1", "+2", "+3", "+4", "+5", "+6"],
];
/// What counts as the word before the first token of a message.
pub(crate) const START: &str = "^";

/// A value, with all that may tell its column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Value<'a> {
    pub(crate) text: &'a str,
    pub(crate) place: Place<'a>,
    /// The word before it, or else empty.
    pub(crate) word: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place<'a> {
    /// After this key.
    Key(&'a str),
    /// At this token of the template.
    Hole(usize),
    /// In a path, after its word.
    Segment,
    /// In the header, at this position if it has no word.
    Context(&'a str),
    /// Past the template.
    Beyond,
}

/// Its buffers serve one entry after another.
#[derive(Debug, Default)]
pub(crate) struct Entry<'a> {
    pub(crate) header: Header<'a>,
    /// The tokens that a template must fit.
    pub(crate) tokens: Vec<Token<'a>>,
    pub(crate) is_route: bool,
    /// Those of the first line that are left out of the template.
    others: Vec<Token<'a>>,
    scratch: Vec<Token<'a>>,
    /// What an access log has after its usual parts.
    tail: &'a str,
    /// The lines after the first.
    more: &'a str,
}

/// Whether a line is logfmt or a JSON object.
pub(crate) fn is_structured(line: &str) -> bool {
    let first =
        line.bytes().position(|byte| matches!(byte, b'=' | b' ')).map(|at| line.split_at(at));
    let is_pair = |(key, rest): (&str, &str)| {
        rest.starts_with('=') && is_name(key) && rest[1..].contains('=')
    };
    line.starts_with("{\"") || first.is_some_and(is_pair)
}

/// Whether a message is no more than a path or a URL, perhaps after its method.
pub(crate) fn is_route(message: &str) -> bool {
    let target = METHODS.iter().find_map(|method| message.strip_prefix(method)).unwrap_or(message);
    (target.starts_with('/') || target.starts_with("http://") || target.starts_with("https://"))
        && !target.contains(' ')
}

impl<'a> Entry<'a> {
    /// Finds the header of `text`.
    pub(crate) fn open(&mut self, text: &'a str) {
        let line;
        (line, self.more) =
            text.split_at(memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len()));
        self.header = Header::of(line);
        self.header.body = self.header.body.trim_ascii();
        self.others.clear();
        self.tail = "";
        if self.header.body.is_empty() {
            let rest = self.more.trim_ascii_start();
            (self.header.body, self.more) = rest.split_once('\n').unwrap_or((rest, ""));
        } else if is_structured(self.header.body) {
            self.open_structure(line);
        } else if self.header.body.starts_with('"') {
            self.open_request();
        }
    }

    /// Of logfmt or JSON, only the message has a template.
    fn open_structure(&mut self, line: &'a str) {
        let body = self.header.body;
        tokenize(body, Syntax::Prose, &mut self.others);
        let header = &mut self.header;
        let mut take = |token: &Token<'a>| {
            let role = ROLE_KEYS
                .iter()
                .find(|(role, keys)| !header.has(*role) && keys.contains(&token.key));
            role.map(|(role, _)| header.set(*role, token.text)).is_some()
        };
        self.others.retain(|token| !take(token));
        match self.others.iter().find_map(|token| message_after(body, token)) {
            Some(message) => {
                let inside = message.as_bytes().as_ptr_range();
                self.others.retain(|token| !inside.contains(&token.text.as_ptr()));
                self.header.body = message;
            }
            None => {
                self.others.clear();
                // What seemed to be the logger is then all that says what happened.
                let logger = offset(line, self.header.get(Role::Program))
                    .filter(|_| !self.header.has(Role::Pid));
                let start = logger.zip(offset(line, body)).map(|(logger, body)| logger.min(body));
                self.header.body = start.map_or(body, |start| line[start..].trim_ascii());
            }
        }
    }

    /// `"GET /a HTTP/1.1" 200 512 "referrer" "agent"`, as web servers write it.
    fn open_request(&mut self) -> Option<()> {
        let header = &mut self.header;
        let (request, mut rest) = header.body[1..].split_once('"')?;
        header.body = Some(request.rsplit_once(" HTTP/").map_or(request, |(target, _)| target))
            .filter(|target| is_route(target))?;
        for role in [Role::Status, Role::Bytes] {
            let (number, after) =
                rest.trim_ascii_start().split_once(' ').unwrap_or((rest.trim_ascii(), ""));
            if is_number(number) || number == "-" {
                header.set(role, number);
                rest = after;
            }
        }
        for role in [Role::Referrer, Role::Agent] {
            if let Some((text, after)) =
                rest.trim_ascii_start().strip_prefix('"').and_then(|rest| rest.split_once('"'))
            {
                header.set(role, text);
                rest = after;
            }
        }
        match header.context[..] {
            [client, _, user] => [(Role::Client, client), (Role::User, user)]
                .into_iter()
                .for_each(|(role, text)| header.set(role, text)),
            [client] if client.contains(['.', ':']) && !client.starts_with('[') => {
                header.set(Role::Client, client)
            }
            _ => {}
        }
        if header.has(Role::Client) {
            header.context.clear();
        }
        header.context.push(rest);
        self.tail = rest;
        Some(())
    }

    /// Finds the tokens of the entry that is open.
    pub(crate) fn tokenize(&mut self) {
        let mut body = self.header.body;
        self.is_route = is_route(body);
        if self.is_route
            && let Some((path, query)) = body.split_once('?')
        {
            tokenize(query, Syntax::Prose, &mut self.scratch);
            self.others.extend(&self.scratch);
            body = path;
        }
        tokenize(body, if self.is_route { Syntax::Route } else { Syntax::Prose }, &mut self.tokens);
        self.shorten();
        let fitting = self
            .tokens
            .iter()
            .take(TEMPLATE_TOKENS)
            .take_while(|token| token.is_variable() || token.text.len() <= MAX_WORD_BYTES)
            .count();
        self.others.extend(self.tokens.drain(fitting..));
    }

    /// Leaves out of the template what varies in length: all but the first of a list, and the query of a URL.
    fn shorten(&mut self) {
        let mut at = 0;
        while at + 1 < self.tokens.len() {
            let rest = &self.tokens[at..];
            if rest[0].is_variable()
                && let length @ 2.. = list_length(rest).max(url_length(rest))
            {
                self.others.extend(self.tokens.drain(at + 1..at + length));
            }
            at += 1;
        }
    }

    /// Replaces `mask` by its tokens, with `hole` for each value.
    #[inline]
    pub(crate) fn write_mask(&self, mask: &mut String, hole: &str) {
        mask.clear();
        for token in &self.tokens {
            if token.is_spaced {
                mask.push(' ');
            }
            mask.push_str(if token.is_variable() { hole } else { token.text });
        }
    }

    /// The template of an entry that fits none.
    pub(crate) fn own_template(&self) -> String {
        let mut text = String::new();
        self.write_mask(&mut text, HOLE);
        if text.is_empty() { HOLE.to_owned() } else { text }
    }

    /// Gives `visit` its values, those of the header first. `is_hole` tells the words that are values too.
    #[inline]
    pub(crate) fn values(
        &mut self,
        is_hole: impl Fn(usize) -> bool,
        mut visit: impl FnMut(Value<'a>),
    ) {
        let mut counts = [0; POSITIONS.len()];
        for chunk in self.header.context.iter().filter(|chunk| **chunk != "-") {
            tokenize(chunk, Syntax::Prose, &mut self.scratch);
            let side = if offset(self.tail, chunk).is_some() {
                2
            } else {
                usize::from(!chunk.starts_with(['[', '(', '<', '{']))
            };
            // An id may have no digit.
            if let [_, only, _] = &mut self.scratch[..]
                && side == 0
                && only.kind == Kind::Word
                && !only.text.contains('.')
            {
                only.kind = Kind::Value;
            }
            let place = |_, word: &str| {
                let position = POSITIONS[side].get(counts[side]).filter(|_| word.is_empty());
                counts[side] += usize::from(word.is_empty());
                Place::Context(position.copied().unwrap_or_default())
            };
            values(&self.scratch, "", |_| false, place, &mut visit);
        }
        values(&self.tokens, START, is_hole, |at, _| Place::Hole(at), &mut visit);
        values(&self.others, "", |_| false, |_, _| Place::Beyond, &mut visit);
        for line in self.more.lines().take(SEARCHED_LINES).filter(|line| !line.is_empty()) {
            let own = Header::of_container(line).map_or(line, |(_, own)| own);
            if !is_trace(own) {
                tokenize(own, Syntax::Prose, &mut self.scratch);
                if let Some((label, value)) = label(own).zip(self.scratch.last_mut())
                    && value.is_variable()
                {
                    value.key = label;
                }
                values(&self.scratch, "", |_| false, |_, _| Place::Beyond, &mut visit);
            }
        }
    }
}

/// The label of a line that has only that and one value, as in `Job Id: 7` or `JobId = 7`. It is as good as a key.
fn label(line: &str) -> Option<&str> {
    let (label, value) = line.split_once(": ").or_else(|| line.split_once(" = "))?;
    let label = label.trim_ascii();
    (label.split(' ').all(is_name) && !value.trim_ascii().contains([' ', '=', ',']))
        .then_some(label)
}

/// The tokens of the list that these start with. Two or three values are one only if they are plainly alike.
#[inline]
fn list_length(tokens: &[Token<'_>]) -> usize {
    let is_item = |token: &Token<'_>| token.is_variable() && token.key.is_empty();
    let next = |&at: &usize| {
        let has_comma = tokens.get(at + 1)?.text == ",";
        let at = at + 1 + usize::from(has_comma);
        tokens.get(at).filter(|token| is_item(token) && (has_comma || token.is_spaced)).map(|_| at)
    };
    let Some(second) = next(&0).filter(|_| is_item(&tokens[0])) else { return 0 };
    let (count, last) =
        std::iter::successors(Some(0), next).fold((0, 0), |(count, _), at| (count + 1, at));
    let ends = [0, second, last].map(|at| tokens[at].text);
    let have_prefix =
        !prefix(ends[0]).is_empty() && ends.iter().all(|text| prefix(text) == prefix(ends[0]));
    let are_addresses = || second == 2 && ends.iter().all(|text| text.parse::<IpAddr>().is_ok());
    if count >= LIST || have_prefix || are_addresses() { last + 1 } else { 0 }
}

/// The same for a path with its query.
#[inline]
fn url_length(tokens: &[Token<'_>]) -> usize {
    let is_inside =
        |token: &&Token<'_>| !token.is_spaced && !["\"", "'", ")", "]", ">"].contains(&token.text);
    let has_query = tokens[0].kind == Kind::Path && tokens[1].text == "?";
    if has_query { 1 + tokens[1..].iter().take_while(is_inside).count() } else { 0 }
}

#[inline]
fn values<'a>(
    tokens: &[Token<'a>],
    mut word: &'a str,
    is_hole: impl Fn(usize) -> bool,
    mut place: impl FnMut(usize, &str) -> Place<'a>,
    visit: &mut impl FnMut(Value<'a>),
) {
    for (at, token @ &Token { text, key, kind, .. }) in tokens.iter().enumerate() {
        if !token.is_variable() && key.is_empty() && !is_hole(at) {
            word = if kind == Kind::Word { text } else { word };
            continue;
        }
        if !text.is_empty() && text != "-" {
            let place = if key.is_empty() { place(at, word) } else { Place::Key(key) };
            visit(Value { text, place, word });
        }
        // `prod/web-7` is one name.
        if kind == Kind::Path && is_path(text) {
            word = "";
            for segment in text.split(['/', '\\']) {
                let is_value = segment.bytes().any(|byte| byte.is_ascii_digit());
                if is_value {
                    visit(Value { text: segment, place: Place::Segment, word });
                }
                word = if is_value { "" } else { segment };
            }
        }
        word = "";
    }
}

/// Where `part` starts, if it is a slice of `text`.
fn offset(text: &str, part: &str) -> Option<usize> {
    text.as_bytes()
        .as_ptr_range()
        .contains(&part.as_ptr())
        .then(|| part.as_ptr().addr() - text.as_ptr().addr())
}

/// The message in `body`, if `token` is its key.
fn message_after<'a>(body: &'a str, token: &Token<'a>) -> Option<&'a str> {
    let start = offset(body, token.text)
        .filter(|_| token.key.is_empty() && MESSAGE_KEYS.contains(&token.text))?;
    let rest = &body[start + token.text.len()..];
    let value =
        rest.strip_prefix('=').or_else(|| Some(rest.strip_prefix("\":")?.trim_ascii_start()))?;
    let message = match value.strip_prefix('"') {
        Some(inner) => {
            &inner[..inner.match_indices('"').find(|(at, _)| !inner[..*at].ends_with('\\'))?.0]
        }
        None => value.split([' ', ',']).next()?,
    };
    Some(message).filter(|message| !message.is_empty() && !message.starts_with(['{', '[']))
}
