//! The formats that are staged.

use std::io::{Cursor, Read, Write};

use unbraid_formats::{ColumnRequest, MAX_COLUMNS, MAX_NESTING, ReadOptions, TextFormat};
use zip::write::SimpleFileOptions;

use crate::{Unpacked, unpacked};

/// Each event as `a=1 b=[2, 3]`, joined by ` / `; or the error.
fn shown_with(
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
    want: fn(usize) -> ColumnRequest,
) -> String {
    let event = |cells: &Vec<(String, String)>| {
        cells.iter().map(|(name, text)| format!("{name}={text}")).collect::<Vec<_>>().join(" ")
    };
    match unpacked(bytes.as_ref(), options, want) {
        Ok(Unpacked { events, .. }) => events.iter().map(event).collect::<Vec<_>>().join(" / "),
        Err(error) => error.to_string(),
    }
}

fn shown(bytes: impl AsRef<[u8]>) -> String {
    shown_with(bytes, &ReadOptions::default(), ColumnRequest::Written)
}

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all(flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()))
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn any_format_inside_any_packing() {
    let xes = r#"<log><event><string key="id" value="007"/></event><event><string key="id" value="é"/></event></log>"#;
    for text in [
        "id\n007\né\n",
        "{\"id\":\"007\"}\r\n\r\n{\"id\":\"\\u00e9\"}",
        r#"[{"id":"007"},{"id":"é"}]"#,
        xes,
    ] {
        let bytes = text.as_bytes();
        for packed in [
            format!("\u{feff}{text}").into_bytes(),
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [gzip(&bytes[..5]), gzip(&bytes[5..])].concat(),
            zstd::encode_all(bytes, 1).unwrap(),
            all(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast())),
            all(liblzma::read::XzEncoder::new(bytes, 1)),
            zip(&[("log.bin", &gzip(bytes))]),
        ] {
            assert_eq!(shown(packed), "id=007 / id=é", "{text}");
        }
    }
}

#[test]
fn an_archive_is_read_like_a_folder() {
    let archive = zip(&[
        ("b/day=2/x.csv", b"id\n2\n"),
        ("__MACOSX/._a.csv", b"\0\0"),
        ("README.txt", b"hello\n"),
        ("a.json", br#"[{"id": 1}]"#),
    ]);
    assert_eq!(shown(&archive), "id=1 / id=2 day=2");
    let notes = unpacked(&archive, &ReadOptions::default(), ColumnRequest::Value).unwrap().notes;
    assert_eq!(notes, ["log/README.txt: left out, as it is not named like a log"]);
}

#[test]
fn json_is_flattened_and_keeps_every_digit() {
    let text = r#"{"id": 9007199254740993123, "a": {"b": 1.50, "c": [{"d": "x"}, {"d": "y"}]}, "n": NaN, "i": -Infinity, "t": "NaN\"N", "z": null}
        {"id": 2, "id": 3, "a": {"b": 1e3}}"#;
    assert_eq!(
        shown(text),
        r#"id=[9007199254740993123] a.b=1.50 a.c.d=[x, y] i=-1e999999 t=NaN"N / id=[2, 3] a.b=1e3"#
    );
    let values = shown_with(
        r#"[{"x": 7.0}, {"x": 1e3}, {"x": 100}, {"x": 12345678901234567890.50}]"#,
        &ReadOptions::default(),
        ColumnRequest::Value,
    );
    assert_eq!(values, "x=7 / x=1000 / x=100 / x=12345678901234567890.5");
}

#[test]
fn a_null_keeps_its_place_in_a_list_and_half_a_character_is_no_error() {
    assert_eq!(
        shown(r#"[{"l": [1, null, 2], "t": "a\ud83d"}]"#).replace('\u{fffd}', ""),
        "l=[1, , 2] t=a"
    );
    let pages =
        unpacked(br#"{"e": [{"a": 1}]} {"e": []}"#, &ReadOptions::default(), ColumnRequest::Value)
            .unwrap();
    assert!(pages.notes[0].contains("not each item of its list \"e\" (see --records)"));
}

#[test]
fn a_wrapped_list_is_found_or_named() {
    let (one, two) = (
        r#"{"n": 2, "hits": {"hits": [{"a": 1}, {"a": 2}]}}"#,
        r#"{"x": [{"a": 1}], "y": [{"a": 2}]}"#,
    );
    assert_eq!(shown(one), "a=1 / a=2");
    assert!(shown(two).contains(r#"such as "x" and "y""#));
    let mut options = ReadOptions::default();
    options.format = Some(TextFormat::JsonLines);
    assert_eq!(shown_with(two, &options, ColumnRequest::Written), "x.a=[1] y.a=[2]");
    options.records = Some("y".to_owned());
    assert_eq!(shown_with(two, &options, ColumnRequest::Written), "a=2");
}

#[test]
fn a_span_has_its_attributes_and_its_resource() {
    let batch = r#"{"resourceSpans": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]},
        "scopeSpans": [{"scope": {"name": "lib"}, "spans": [{"spanId": "00a1", "status": {"code": 2}, "attributes": [
          {"key": "n", "value": {"intValue": "7"}},
          {"key": "tags", "value": {"arrayValue": {"values": [{"stringValue": "x"}, {"stringValue": "y"}]}}},
          {"key": "user", "value": {"kvlistValue": {"values": [{"key": "ok", "value": {"boolValue": true}}]}}}],
          "links": [{"spanId": "b2"}]}]}]}]}"#;
    let span = "spanId=00a1 status.code=2 attributes.n=7 attributes.tags=[x, y] attributes.user.ok=true \
        links.spanId=[b2] resource.attributes.service.name=shop scope.name=lib";
    assert_eq!(
        shown(format!("{batch}\n{{\"resourceSpans\": []}}\n{batch}")),
        format!("{span} / {span}")
    );
}

#[test]
fn both_versions_of_ocel_give_a_list_for_each_type() {
    let first = r#"{"ocel:events": {"e1": {"ocel:activity": "pay", "ocel:timestamp": "2020-01-01T00:00:00",
        "ocel:omap": ["o1", "o2", "x"], "ocel:vmap": {"order": 5}}},
        "ocel:objects": {"o1": {"ocel:type": "order"}, "o2": {"ocel:type": "order"}}}"#;
    let second = r#"{"objectTypes": [], "objects": [{"id": "o1", "type": "order"}, {"id": "o2", "type": "order"}],
        "events": [{"id": "e1", "type": "pay", "time": "2020-01-01T00:00:00", "attributes": [{"name": "order", "value": 5}],
        "relationships": [{"objectId": "o1"}, {"objectId": "o2"}, {"objectId": "x"}]}]}"#;
    for text in [first, second] {
        let event = "ocel:eid=e1 ocel:activity=pay ocel:timestamp=2020-01-01T00:00:00 order=[o1, o2] ocel:unlisted=[x] event:order=5";
        assert_eq!(shown(text), event);
    }
}

#[test]
fn xes_has_trace_attributes_lists_and_nested_attributes() {
    let text = r#"<?xml version="1.0" encoding="ISO-8859-1"?><!-- made by hand -->
      <log xmlns="http://www.xes-standard.org/"><global scope="event"><string key="a" value="default"/></global>
      <string key="about" value="the log"><int key="n" value="1"/></string>
      <trace><string key="concept:name" value="A&amp;&#10;B"/>
        <event><date key="t" value="2020-01-01T01:00:00.000+01:00"/><float key="x" value="35.0"><string key="unit" value="@"/></float>
          <list key="l"><values><int key="i" value="1"/><container key="c"><id key="k" value="2"/></container></values></list></event>
        <event/><boolean key="late" value="true"/></trace>
      <trace/></log>"#;
    let bytes: Vec<_> = text.bytes().map(|byte| if byte == b'@' { 0xb5 } else { byte }).collect();
    let rest = "x.unit=µ l=[1] l.k=[2] case:late=true / case:concept:name=A&\nB case:late=true";
    assert_eq!(
        shown(&bytes),
        format!("case:concept:name=A&\nB t=2020-01-01T01:00:00.000+01:00 x=35.0 {rest}")
    );
    let values = shown_with(&bytes, &ReadOptions::default(), ColumnRequest::Value);
    assert_eq!(values, format!("case:concept:name=A&\nB t=2020-01-01T00:00:00Z x=35 {rest}"));
}

#[test]
fn entities_are_neither_expanded_nor_fetched() {
    let secret = tempfile::NamedTempFile::new().unwrap();
    for definition in
        ["\"&b;&b;\"".to_owned(), format!("SYSTEM \"file://{}\"", secret.path().display())]
    {
        let text = format!(
            "<!DOCTYPE log [<!ENTITY b \"x\"><!ENTITY a {definition}>]>\n<log><event><string key=\"k\" value=\"&a;\"/></event></log>"
        );
        let message = shown(text);
        assert!(
            message.starts_with("log, line 2: cannot read the XES")
                && message.contains("entity `a`"),
            "{message}"
        );
    }
}

#[test]
fn a_flaw_is_named() {
    let long = gzip("id\n".repeat(50_000).as_bytes());
    let deep = |open: &str, close: &str| {
        open.repeat(MAX_NESTING + 1) + "1" + &close.repeat(MAX_NESTING + 1)
    };
    let wide: String = (0..=MAX_COLUMNS).map(|n| format!("{{\"k{n}\":null}}\n")).collect();
    let cases: [(Vec<u8>, &str); 16] = [
        (b"// export\n[{\"a\": 1}]".into(), "cannot read the JSON: expected value at line 1"),
        (long[..long.len() - 20].into(), "the gzip data is damaged or truncated"),
        (b"PK\x03\x04".into(), "the zip data is damaged or truncated"),
        (b"ARROW1\0\0\xff\xff".into(), "the Arrow data is damaged or truncated"),
        ((0..5).fold(b"a\n1\n".to_vec(), |it, _| gzip(&it)), "packed more than the limit of 4"),
        (b"{\"a\": 1}\n{\"a\": ".into(), "it looks truncated"),
        (b"{\"a\": 1}\n{\"a\": 1,}\n".into(), "at line 2"),
        (b"[{\"a\": 1}, 5]".into(), "after 1 events, 5 is not an object"),
        (br#"{"id": {"0": 1, "1": 1}, "x": {"0": 2}}"#.into(), "use orient=\"records\""),
        (b"{\"a\": \"\xe9\"}".into(), "line 1 is not valid UTF-8"),
        (
            deep("{\"a\":", "}").replacen('{', "{\"b\":1,", 1).into(),
            "nested deeper than the limit of 64",
        ),
        (
            format!("<log><event>{}", deep("<container key='c'>", "")).into(),
            "nested deeper than the limit of 64",
        ),
        (wide.into(), "with \"k20000\" it has more than the limit of 20000 columns"),
        (
            b"<log>\n<trace>\n<event/>\n".into(),
            "line 4: cannot read the XES: it ends before </log>",
        ),
        (
            b"<log>\n<trace><note/></trace></log>".into(),
            "line 2: cannot read the XES: <note> does not belong",
        ),
        (b"<?xml version=\"1.0\"?><WorkflowLog/>".into(), "this is XML that is not XES"),
    ];
    for (bytes, expected) in cases {
        let message = shown(bytes);
        assert!(
            message.starts_with("log") && message.contains(expected),
            "{expected}: {message:.200}"
        );
    }
}

#[test]
fn a_bomb_and_a_huge_value_are_refused() {
    let frame = zstd::encode_all(&vec![b'a'; 1 << 20][..], 1).unwrap();
    assert!(
        shown(frame.repeat(10_000)).contains("expands beyond the limit of 256 MiB and 400 times")
    );
    let start = zstd::encode_all(&b"<log><event><string value='"[..], 1).unwrap();
    assert!(shown([start, frame.repeat(70)].concat()).contains("longer than the limit of 64 MiB"));
}

#[test]
fn a_column_that_comes_late_gets_into_a_later_piece() {
    let text = "{\"a\":1}\n".repeat(140_000) + "{\"b\":[2]}\n";
    let Unpacked { events, files, .. } =
        unpacked(text.as_bytes(), &ReadOptions::default(), ColumnRequest::Value).unwrap();
    assert!(files > 1 && events.len() == 140_001);
    assert_eq!(events[140_000], [("b".to_owned(), "[2]".to_owned())]);
}

#[test]
fn a_long_file_of_json_lines_reads_as_its_array_does() {
    let padding = "x".repeat(4000);
    let line = |at: usize| match at % 1000 {
        0 => {
            format!(r#"{{"id": {at}, "more{at}": {{"list": [1, 2]}}, "log": "{{\"a{at}\": 1}}"}}"#)
        }
        _ => format!(r#"{{"id":{at},"n":-1.50,"is":true,"none":null,"text":"é{padding}"}}"#),
    };
    let mut lines = Vec::from_iter((0..5600).map(line));
    let read =
        |text: String| unpacked(text.as_bytes(), &ReadOptions::default(), ColumnRequest::Value);
    let sorted = |mut all: crate::Unpacked| {
        all.events.iter_mut().for_each(|cells| cells.sort());
        (all.events, all.notes)
    };
    let (expected, _) = sorted(read(format!("[{}]", lines.join(","))).unwrap());
    assert!(sorted(read(lines.join("\r\n")).unwrap()) == (expected.clone(), Vec::new()));

    lines.insert(3000, "a remark".to_owned());
    lines[5500] = lines[5500].replace(',', ",\n");
    let (events, notes) = sorted(read(lines.join("\n")).unwrap());
    assert!(events == expected);
    assert_eq!(notes, ["log: skipped lines that are not JSON: 1, from line 3001 on"]);
    lines[5500] = "{oops}".to_owned();
    let error = read(lines.join("\n")).err().unwrap().to_string();
    assert!(error.contains("line 5501 "), "{error}");
}
