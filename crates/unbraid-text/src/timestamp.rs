//! Where a time ends in a line. What it means is left to the one parser of times.

use unbraid_common::time::is_zone_name;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The length of the time that `text` starts with: a time of day, mostly after a date.
#[inline]
pub fn length(text: &str) -> Option<usize> {
    let start = Scanner { text: text.as_bytes(), at: 0 };
    matches!(start.peek(), b'0'..=b'9' | b'A'..=b'W').then_some(())?;
    let end =
        start.iso().or_else(|| start.dated()).or_else(|| start.clock(true).map(Scanner::zone))?;
    (!end.peek().is_ascii_alphanumeric()).then_some(end.at)
}

/// Whether it is the seconds or the milliseconds from 1970 to a day between 2001 and 2033.
pub(crate) fn is_epoch(text: &str) -> bool {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    matches!(whole.len(), 10 | 13)
        && whole.starts_with('1')
        && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
}

/// Each step gives the place after what it has passed, or `None` if that is not there.
#[derive(Clone, Copy)]
struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
}

impl Scanner<'_> {
    #[inline(always)]
    fn peek(self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn run(
        self,
        counts: std::ops::RangeInclusive<usize>,
        wanted: impl Fn(&u8) -> bool,
    ) -> Option<Self> {
        let count = self.text[self.at..]
            .iter()
            .take(counts.end() + 1)
            .take_while(|byte| wanted(byte))
            .count();
        counts.contains(&count).then_some(Self { at: self.at + count, ..self })
    }

    #[inline(always)]
    fn digits(self, fewest: usize, most: usize) -> Option<Self> {
        self.run(fewest..=most, u8::is_ascii_digit)
    }

    #[inline(always)]
    fn one_of(self, marks: &[u8]) -> Option<Self> {
        marks.iter().any(|&mark| mark == self.peek()).then_some(Self { at: self.at + 1, ..self })
    }

    fn spaces(self) -> Option<Self> {
        self.run(1..=3, |byte| matches!(byte, b',' | b' '))
    }

    #[inline(always)]
    fn or_stay(self, step: impl FnOnce(Self) -> Option<Self>) -> Self {
        step(self).unwrap_or(self)
    }

    #[inline(always)]
    fn name(self, names: &[&str]) -> Option<Self> {
        let &[first @ b'A'..=b'W', second, third, ..] = &self.text[self.at..] else { return None };
        let (second, third) = (second | 0x20, third | 0x20);
        let is_start = |name: &&&str| matches!(*name.as_bytes(), [a, b, c, ..] if a == first && b == second && c == third);
        let name = names.iter().find(is_start)?;
        let end = self.run(3..=9, u8::is_ascii_alphabetic)?;
        (end.at == self.at + 3 || self.text[self.at..end.at] == *name.as_bytes()).then_some(end)
    }

    /// The commonest form, which [`Self::dated`] takes too, more slowly.
    #[inline(always)]
    fn iso(self) -> Option<Self> {
        const FORM: &[u8; 19] = b"0000-00-00 00:00:00";
        let (start, rest) = self.text[self.at..].split_first_chunk::<19>()?;
        let fits = |(byte, form): (&u8, &u8)| match form {
            b'0' => byte.is_ascii_digit(),
            b' ' => matches!(byte, b' ' | b'T'),
            _ => byte == form,
        };
        let is_whole = !rest.first().is_some_and(u8::is_ascii_digit);
        (start.iter().zip(FORM).all(fits) && is_whole)
            .then(|| Self { at: self.at + FORM.len(), ..self }.fraction().zone())
    }

    fn dated(self) -> Option<Self> {
        let start = self.or_stay(|at| at.name(&WEEKDAYS)?.spaces());
        if let Some(month) = start.name(&MONTHS) {
            let day = month.spaces()?.digits(1, 2)?.spaces()?;
            return match day.digits(4, 4) {
                Some(year) => year.spaces()?.clock(false).map(Self::zone),
                None => Some(day.clock(false)?.zone().or_stay(Self::late_year)),
            };
        }
        let date = start.date()?;
        let joined = date.spaces().or_else(|| date.one_of(b"T:_-"))?;
        let is_compact = start.digits(6, 8).is_some();
        let compact = || Some(joined.digits(6, 6).filter(|_| is_compact)?.fraction());
        joined.clock(date.at - start.at < 8).or_else(compact).map(Self::zone)
    }

    /// `2024-03-01`, `1/Mar/2024`, `20240301`, or with no year `03-01` and `0301`.
    fn date(self) -> Option<Self> {
        if let Some(compact) = self
            .digits(4, 8)
            .filter(|end| !matches!(end.peek(), b'-' | b'/' | b'.') || end.at - self.at > 4)
        {
            return (compact.at - self.at).is_multiple_of(2).then_some(compact);
        }
        let first = self.digits(1, 4)?;
        let (mark, second) = ([first.peek()], first.one_of(b"-/. ")?);
        let number = || second.digits(1, 2).filter(|_| mark != *b" ");
        Some(second.name(&MONTHS).or_else(number)?.or_stay(|at| at.one_of(&mark)?.digits(1, 4)))
    }

    /// With little else to show that it is a time, it must be `exact`: two colons, and two digits after each.
    fn clock(self, is_exact: bool) -> Option<Self> {
        let hour = self.digits(1, 2)?;
        let (mark, fewest) = ([hour.peek()], 1 + usize::from(is_exact));
        let minute = hour.one_of(if is_exact { b":" } else { b":." })?.digits(fewest, 2)?;
        match minute.one_of(&mark).and_then(|at| at.digits(fewest, 2)) {
            Some(second) => Some(second.fraction()),
            None => (!is_exact && mark == *b":").then_some(minute),
        }
    }

    fn fraction(self) -> Self {
        self.or_stay(|at| at.one_of(b".,:")?.digits(1, 9))
    }

    #[inline]
    fn zone(self) -> Self {
        if let Some(end) = self.one_of(b"Z") {
            return end;
        }
        let spaced = |at: Self| at.or_stay(|at| at.one_of(b" "));
        let half = |at: Self| {
            spaced(at).one_of(b"AP")?.one_of(b"M").filter(|end| !end.peek().is_ascii_alphabetic())
        };
        let offset = |at: Self| {
            let sign = spaced(at).one_of(b"+-")?;
            let hours = || sign.digits(2, 2);
            let whole = sign.digits(4, 4).or_else(|| hours()?.one_of(b":")?.digits(2, 2));
            whole.or_else(hours).filter(|end| !end.peek().is_ascii_alphanumeric())
        };
        let name = |at: Self| {
            let (start, end) = (spaced(at), spaced(at).run(3..=4, u8::is_ascii_uppercase)?);
            let word = &self.text[start.at..end.at];
            (matches!(word, [.., b'T' | b'C']) && is_zone_name(word)).then_some(end)
        };
        self.or_stay(half).or_stay(offset).or_stay(name)
    }

    /// As C's `ctime` writes it.
    fn late_year(self) -> Option<Self> {
        let start = self.one_of(b" ")?;
        start.digits(4, 4).filter(|_| b"12".contains(&start.peek()))
    }
}
