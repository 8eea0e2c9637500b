//! The canonical text of typed values.

use std::fmt::{Display, Write};
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, LazyLock};

use arrow::array::{
    Array, ArrayBuilder, ArrayRef, ArrowPrimitiveType, AsArray, DictionaryArray, Int32Array,
    PrimitiveArray, StringArray, StringBuilder,
};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int64Type, TimeUnit, UInt64Type};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use chrono::{DateTime, SecondsFormat};
use foldhash::fast::FixedState;

use super::builder::MAX_RECENT;
use super::{Kind, TextBuilder};
use crate::time::{TimeFormat, Zone};

type Result<T> = std::result::Result<T, ArrowError>;

/// What the values of a binary column stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bytes {
    /// Text with no type. A value that is not UTF-8 is given in hexadecimal.
    Text,
    /// Ids, which are all given in hexadecimal. Some are UTF-8 by chance.
    Opaque,
    Uuid,
}

/// An array of single values, not dictionary-encoded, as a text column.
pub(super) fn canonical_text(array: &ArrayRef, bytes: Bytes) -> Result<ArrayRef> {
    use DataType::*;
    match array.data_type() {
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) if bytes != Bytes::Text => {
            let values = cast(array, &LargeBinary)?;
            write_each(array, |row, text| {
                *text = hex(values.as_binary::<i64>().value(row));
                if bytes == Bytes::Uuid && text.len() == 32 {
                    [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
                }
                Ok(())
            })
        }
        Utf8 if !repeats(array.as_string())? => {
            let keys = Int32Array::try_new(counting_up(array.len()), array.nulls().cloned())?;
            Ok(Arc::new(DictionaryArray::try_new(keys, Arc::clone(array))?))
        }
        Utf8 => shared(array.as_string()),
        LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => {
            let views =
                cast(array, &if array.data_type().is_string() { Utf8View } else { BinaryView })?;
            let mut builder = TextBuilder::new(array.len());
            for (row, bytes) in cast(&views, &BinaryView)?.as_binary_view().iter().enumerate() {
                bytes.inspect(|bytes| builder.set(row, bytes));
            }
            builder.finish(array.len(), hex)
        }
        FixedSizeBinary(_) => canonical_text(&cast(array, &Binary)?, bytes),
        UInt64 => integers(array.as_primitive::<UInt64Type>()),
        other if other.is_integer() => integers(cast(array, &Int64)?.as_primitive::<Int64Type>()),
        Float16 | Float32 => floats(cast(array, &Float32)?.as_primitive::<Float32Type>()),
        Float64 => floats(array.as_primitive::<Float64Type>()),
        Timestamp(unit, _) => times(cast(array, &Int64)?.as_primitive(), *unit),
        Date64 => canonical_text(&cast(array, &Date32)?, bytes),
        other => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            write_each(array, |row, text| {
                if let Err(error) = formatter.value(row).write(text) {
                    // A date or a time beyond the calendar reads as its number, as a timestamp does.
                    let ticks = cast(&array.slice(row, 1), &Int64).map_err(|_| error)?;
                    *text = ticks.as_primitive::<Int64Type>().value(0).to_string();
                }
                if other.is_decimal() {
                    text.truncate(without_zeros(text).len());
                }
                Ok(())
            })
        }
    }
}

/// The keys of so many rows that each have an entry of their own. Columns share them, as far as a usual batch goes.
fn counting_up(rows: usize) -> ScalarBuffer<i32> {
    static SHARED: LazyLock<ScalarBuffer<i32>> = LazyLock::new(|| (0..1 << 17).collect());
    if rows <= SHARED.len() { SHARED.slice(0, rows) } else { (0..=i32::MAX).take(rows).collect() }
}

/// Whether enough of the first strings repeat for it to pay to copy them all into a dictionary.
fn repeats(strings: &StringArray) -> Result<bool> {
    let start = strings.slice(0, strings.len().min(2048));
    let entries = shared(&start)?.as_any_dictionary().values().len();
    Ok(8 * entries < 7 * (start.len() - start.null_count()))
}

fn shared(strings: &StringArray) -> Result<ArrayRef> {
    let mut builder = TextBuilder::new(strings.len());
    for (row, text) in strings.iter().enumerate() {
        text.inspect(|text| builder.set(row, text.as_bytes()));
    }
    builder.finish(strings.len(), hex)
}

/// An integer that was seen recently shares its dictionary entry. That is found by the integer, so only new ones are formatted.
fn integers<T>(array: &PrimitiveArray<T>) -> Result<ArrayRef>
where
    T: ArrowPrimitiveType<Native: itoa::Integer + Hash>,
{
    let (mut entries, mut digits) = (StringBuilder::new(), itoa::Buffer::new());
    let (mut recent, hasher) = ([(None, 0); MAX_RECENT], FixedState::default());
    let key = |&value: &T::Native| {
        let (seen, key) = &mut recent[(hasher.hash_one(value) >> 32) as usize % MAX_RECENT];
        if seen.replace(value) != Some(value) {
            *key = entries.len() as i32;
            entries.append_value(digits.format(value));
        }
        *key
    };
    let keys =
        Int32Array::try_new(array.values().iter().map(key).collect(), array.nulls().cloned())?;
    Ok(Arc::new(DictionaryArray::try_new(keys, Arc::new(entries.finish()))?))
}

fn floats<T>(array: &PrimitiveArray<T>) -> Result<ArrayRef>
where
    T: ArrowPrimitiveType<Native: Display + Into<f64>>,
{
    write_each(array, |row, text| {
        push_float(array.value(row), text);
        Ok(())
    })
}

/// A whole number reads as the integer that it equals, any other in the fewest digits that tell
/// it from its neighbours.
#[inline]
pub(crate) fn push_float(value: impl Display + Into<f64> + Copy, text: &mut String) {
    let wide: f64 = value.into();
    if wide.abs() < u64::MAX as f64 && wide == wide as i128 as f64 {
        text.push_str(itoa::Buffer::new().format(wide as i128));
    } else {
        write!(text, "{value}").expect("a string takes any text");
    }
}

/// The canonical text of a number or a time that a file spelled its own way. A decimal number keeps
/// all its digits.
pub(crate) fn push_respelled(kind: Kind, written: &str, text: &mut String) {
    let (trimmed, is_plain) = (written.trim(), |c: char| c.is_ascii_digit() || "-.".contains(c));
    if kind == Kind::Time {
        let time = TimeFormat::YearFirst.parse(trimmed, None, &Zone::default());
        *text = time.map_or(written.into(), |time| {
            time.to_utc().to_rfc3339_opts(SecondsFormat::AutoSi, true)
        });
    } else if !trimmed.chars().all(is_plain)
        && let Ok(number) = trimmed.parse::<f64>()
        && number.is_finite()
    {
        push_float(number, text);
    } else {
        text.push_str(without_zeros(trimmed));
    }
}

fn without_zeros(decimal: &str) -> &str {
    if decimal.contains('.') {
        decimal.trim_end_matches('0').trim_end_matches('.')
    } else {
        decimal
    }
}

/// RFC 3339 in UTC, with the shortest of 0, 3, 6 and 9 decimals that is exact. A time beyond the
/// calendar, such as PostgreSQL's infinity, reads as its number.
fn times(array: &PrimitiveArray<Int64Type>, unit: TimeUnit) -> Result<ArrayRef> {
    write_each(array, |row, text| {
        let ticks = array.value(row);
        let time = match unit {
            TimeUnit::Second => DateTime::from_timestamp(ticks, 0),
            TimeUnit::Millisecond => DateTime::from_timestamp_millis(ticks),
            TimeUnit::Microsecond => DateTime::from_timestamp_micros(ticks),
            TimeUnit::Nanosecond => Some(DateTime::from_timestamp_nanos(ticks)),
        };
        let rfc_3339 = time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true));
        *text = rfc_3339.unwrap_or_else(|| ticks.to_string());
        Ok(())
    })
}

/// A text column with what `write` puts in an empty string for each non-null row.
fn write_each(
    array: &dyn Array,
    mut write: impl FnMut(usize, &mut String) -> Result<()>,
) -> Result<ArrayRef> {
    let (mut builder, mut text) = (TextBuilder::new(array.len()), String::new());
    let nulls = array.logical_nulls();
    for row in
        (0..array.len()).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
    {
        text.clear();
        write(row, &mut text)?;
        builder.set(row, text.as_bytes());
    }
    builder.finish(array.len(), hex)
}

fn hex(bytes: &[u8]) -> String {
    hex::encode(bytes)
}
