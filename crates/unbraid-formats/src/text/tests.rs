use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Field, Int8Type, Int32Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use super::*;

/// The name and cells of each leaf of a column called `c`. A null shows as `-`.
fn columns(array: impl Array + 'static) -> Vec<(String, String)> {
    let batch = RecordBatch::try_from_iter([("c", Arc::new(array) as ArrayRef)]).unwrap();
    let show = |leaf: Leaf| {
        let text = leaf.text(&batch).unwrap();
        assert_eq!(*text.data_type(), text_type(leaf.column.is_list));
        let formatter =
            ArrayFormatter::try_new(&text, &FormatOptions::new().with_null("-")).unwrap();
        let cells: Vec<_> = (0..text.len()).map(|row| formatter.value(row).to_string()).collect();
        (leaf.column.name, cells.join("|"))
    };
    leaves(batch.schema().fields()).into_iter().map(show).collect()
}

fn cells(array: impl Array + 'static) -> String {
    columns(array).remove(0).1
}

#[test]
fn equal_numbers_have_one_text() {
    assert_eq!(cells(Int8Array::from(vec![Some(7), None, Some(-7)])), "7|-|-7");
    assert_eq!(cells(UInt64Array::from(vec![u64::MAX])), "18446744073709551615");
    assert_eq!(cells(Float32Array::from(vec![7.0, 0.1, 123_456_792.0])), "7|0.1|123456792");
    let floats = vec![7.0, -0.0, 7.5, 2f64.powi(60), f64::NAN, f64::INFINITY];
    assert_eq!(cells(Float64Array::from(floats)), "7|0|7.5|1152921504606846976|NaN|inf");
    let decimals =
        |scale| Decimal128Array::from(vec![700, 750, 0, -5]).with_precision_and_scale(9, scale);
    assert_eq!(cells(decimals(2).unwrap()), "7|7.5|0|-0.05");
    assert_eq!(cells(decimals(0).unwrap()), "700|750|0|-5");
}

#[test]
fn equal_times_have_one_text() {
    let noon = 1_585_224_000;
    assert_eq!(cells(TimestampSecondArray::from(vec![noon])), "2020-03-26T12:00:00Z");
    let zoned = TimestampNanosecondArray::from(vec![noon * 1_000_000_000 + 500_000_000]);
    assert_eq!(cells(zoned.with_timezone("Asia/Tokyo")), "2020-03-26T12:00:00.500Z");
    assert_eq!(
        cells(TimestampMillisecondArray::from(vec![noon * 1000 + 500])),
        "2020-03-26T12:00:00.500Z"
    );
    assert_eq!(cells(TimestampMicrosecondArray::from(vec![i64::MAX])), i64::MAX.to_string());
    assert_eq!(cells(Date32Array::from(vec![18_347])), "2020-03-26");
    assert_eq!(cells(Date32Array::from(vec![i32::MAX])), i32::MAX.to_string());
    assert_eq!(cells(Time32SecondArray::from(vec![60, 86_400])), "00:01:00|86400");
    assert_eq!(cells(Date64Array::from(vec![18_347 * 86_400_000])), "2020-03-26");
}

#[test]
fn text_is_kept_whatever_its_layout() {
    let texts = vec![Some("007"), None, Some(" a "), Some("007")];
    let expected = "007|-| a |007";
    assert_eq!(cells(StringArray::from(texts.clone())), expected);
    assert_eq!(cells(LargeStringArray::from(texts.clone())), expected);
    assert_eq!(cells(StringViewArray::from(texts.clone())), expected);
    assert_eq!(cells(texts.iter().copied().collect::<DictionaryArray<Int8Type>>()), expected);
    assert_eq!(cells(texts.iter().copied().collect::<RunArray<Int32Type>>()), expected);
    assert_eq!(cells(StringArray::from(texts).slice(1, 2)), "-| a ");
}

#[test]
fn other_scalars() {
    assert_eq!(cells(BooleanArray::from(vec![true, false])), "true|false");
    assert_eq!(cells(NullArray::new(2)), "-|-");
    assert_eq!(cells(BinaryArray::from_vec(vec![b"id", b"\xff\x01"])), "id|ff01");
    let fixed = FixedSizeBinaryArray::try_from_iter([b"id", b"\xff\x01"].into_iter()).unwrap();
    assert_eq!(cells(fixed), "id|ff01");
}

#[test]
fn structs_give_dotted_names_and_hide_what_is_under_a_null() {
    let ids: ArrayRef = Arc::new(Int32Array::from(vec![1, 2]));
    let items =
        ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(3)]), Some([Some(4)])]);
    let fields = [("id", ids), ("items", Arc::new(items))];
    let (fields, arrays, _) = StructArray::try_from(fields.to_vec()).unwrap().into_parts();
    let order = StructArray::new(fields, arrays, Some(NullBuffer::from(vec![true, false])));
    let expected = [("c.id", "1|-"), ("c.items", "[3]|-")];
    assert_eq!(columns(order), expected.map(|(name, cells)| (name.to_owned(), cells.to_owned())));
}

#[test]
fn lists_of_lists_are_joined() {
    let inner = [Some(vec![Some(1), None]), Some(vec![Some(2)]), None, Some(vec![Some(3)])];
    let inner = LargeListArray::from_iter_primitive::<Int32Type, _, _>(inner);
    let field = Arc::new(Field::new_list_field(inner.data_type().clone(), true));
    let offsets = OffsetBuffer::from_lengths([2, 0, 2]);
    assert_eq!(cells(ListArray::new(field, offsets, Arc::new(inner), None)), "[1, -, 2]|[]|[3]");
}

#[test]
fn a_map_gives_a_list_of_keys_and_one_of_values() {
    let values = Int32Array::from(vec![1, 2, 3]);
    let map = MapArray::new_from_strings(["a", "b", "a"].into_iter(), &values, &[0, 2, 3]).unwrap();
    let cells: Vec<_> = columns(map).into_iter().map(|(_, cells)| cells).collect();
    assert_eq!(cells, ["[a, b]|[a]", "[1, 2]|[3]"]);
}

#[test]
fn a_column_of_few_values_has_few_entries_at_any_length() {
    for width in [1, 3, 4, 8, 16, 17] {
        let mut builder = TextBuilder::new(5000);
        (0..5000).for_each(|row| builder.set(row, format!("{:0width$}", row % 10).as_bytes()));
        let column = builder.finish(5000, |_| String::new()).unwrap();
        // Two values may take turns at one place.
        assert!(column.as_any_dictionary().values().len() <= 1010, "{width}");
    }
}
