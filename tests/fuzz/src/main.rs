//! Feeds arbitrary bytes to the parser that `UNBRAID_FUZZ` names. None may panic, and each has a
//! property of its own to keep.
#![no_main]

use std::io::Read;
use std::sync::{Arc, LazyLock};

use futures::executor::block_on;
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use unbraid_core::CaseRule;
use unbraid_formats::entries::Learner;
use unbraid_formats::grammar::cleaned;
use unbraid_formats::text::TextView;
use unbraid_formats::time::{FormatGuess, TimeFormat, Zone};
use unbraid_formats::{
    BOM, ColumnRequest, LogFile, Problem, ReadOptions, Record, Result, Split, Stager, TextFormat,
    read_message,
};
use unbraid_net::simulate::{self, Simulation};
use unbraid_net::verify::{self, PtNet, Verdict};
use unbraid_net::{Drawing, Engine, Net, PlaceId, Role, Sink, Source, Token, Value};
use unbraid_search::{Event, EventId, Index, Model, Rank, Search, Writer};

static PARSER: LazyLock<String> =
    LazyLock::new(|| std::env::var("UNBRAID_FUZZ").expect("UNBRAID_FUZZ"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match (PARSER.as_str(), str::from_utf8(bytes)) {
    ("rule", Ok(text)) => rule(text),
    ("time", Ok(text)) => time(text),
    ("query", Ok(text)) => query(text),
    ("net", Ok(text)) => net(text),
    ("pnml", Ok(text)) => pnml(text),
    ("rule" | "time" | "query" | "net" | "pnml", Err(_)) => {}
    ("message", _) => message(bytes),
    ("text", _) if is_binary(bytes) => {}
    ("text", _) => entries(bytes),
    (format, _) => log(bytes, format.parse().expect("a format")),
});

/// What parses prints as a text that parses to the same.
fn rule(text: &str) {
    if let Ok(rule) = text.parse::<CaseRule>() {
        assert_eq!(rule.to_string().parse::<CaseRule>().unwrap(), rule);
    }
}

/// What parses does so again from RFC 3339. The text is a time, or `format|date|time of day`.
fn time(text: &str) {
    let cells: Vec<_> = text.split('|').collect();
    let (format, date, time_of_day) = match cells[..] {
        [format, date, time] => (format.parse().ok(), date, Some(time).filter(|it| !it.is_empty())),
        _ => (FormatGuess::new(&[text]).map(|it| it.formats[0].clone()), text, None),
    };
    if let Some(time) =
        format.and_then(|it: TimeFormat| it.parse(date, time_of_day, &Zone::default()))
        && time.timestamp_subsec_nanos() < 1_000_000_000
    {
        assert_eq!(
            TimeFormat::YearFirst.parse(&time.to_rfc3339(), None, &Zone::default()),
            Some(time)
        );
    }
}

/// A query is refused with a place inside it, or has as many hits as it counts.
fn query(text: &str) {
    static INDEX: LazyLock<(tempfile::TempDir, Index)> = LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::open(folder.path()).unwrap();
        writer.set_model(Model::from_toml("rules = ['a OR b']").unwrap()).unwrap();
        let events =
            [["1", "Zürich 7"], ["1", "O'Brien, 2.5"], ["-3", "2024-05-06"]].map(|[a, b]| {
                let mut event = Event::new(EventId::of(&[b.as_bytes()]), "Start");
                event.push("a", a);
                event.push("b", b);
                event
            });
        writer.commit(events.into()).unwrap();
        (folder, writer.index().clone())
    });
    for rank in Rank::ALL {
        match INDEX.1.search(&Search::new(text).at(rank)) {
            Ok(found) => assert_eq!(found.total, found.hits.len() as u64),
            Err(unbraid_search::Error::Query(it)) => assert!(it.position <= text.chars().count()),
            Err(error) => panic!("{error}"),
        }
    }
}

/// Each JSON event of a message reads the same when it is sent alone.
fn message(bytes: &[u8]) {
    let texts =
        |record: &Record| -> Vec<_> { record.cells.iter().map(|cell| cell.text.clone()).collect() };
    for record in read_message(bytes).iter().flatten().filter(|it| it.element.is_none()) {
        let listed = format!("[{}]", record.original);
        let [Ok(alone)] = &read_message(listed.as_bytes())[..] else { panic!("{listed}") };
        assert_eq!(texts(alone), texts(record));
    }
}

/// A text log of any bytes gets a grammar, and its entries hold all of its text.
fn entries(bytes: &[u8]) {
    let (store, path) = (Arc::new(InMemory::new()), "log".into());
    block_on(store.put(&path, bytes.to_vec().into())).unwrap();
    let mut options = ReadOptions::default();
    // Telling the format must not panic either.
    drop(block_on(LogFile::open(store.clone(), &path, "log", &options)).map(|file| file.lines()));
    options.format = Some(TextFormat::Text);
    let Ok(file) = block_on(LogFile::open(store, &path, "log", &options)) else { return };
    if file.lines().is_none() {
        return;
    }
    let (learner, runs) =
        (Learner::new(Default::default(), true), block_on(file.sample(1000)).unwrap());
    let visible = |text: &str| text.replace(char::is_whitespace, "");
    assert_eq!(
        visible(&runs.concat().concat()),
        visible(&cleaned(bytes.strip_prefix(BOM).unwrap_or(bytes)))
    );
    for _ in 0..2 {
        let extractor = learner.learn(None, &runs, |_| true).unwrap().unwrap();
        cells(&file.with_grammar(&extractor).unwrap().unwrap(), 1).unwrap();
    }
}

/// Other crates decode the binary formats, and their panics are caught, which ends a fuzz run.
fn is_binary(bytes: &[u8]) -> bool {
    [&b"PAR1"[..], b"ARROW1", b"\xff\xff\xff\xff", b"PK"].iter().any(|it| bytes.starts_with(it))
}

fn log(mut bytes: &[u8], format: TextFormat) {
    if is_binary(bytes) {
        return;
    }
    let mut options = ReadOptions::default();
    options.format = Some(format);
    drop(unbraid_formats::unpack(&mut bytes, "log", &options, &mut Checker(format)));
}

/// What was converted can be read, and delimited text reads the same in splits of any size.
struct Checker(TextFormat);

impl Stager for Checker {
    fn add(&mut self, name: &str, content: &mut dyn Read, options: &ReadOptions) -> Result<()> {
        let (mut bytes, store, path) = (Vec::new(), Arc::new(InMemory::new()), "log".into());
        content
            .take(1 << 20)
            .read_to_end(&mut bytes)
            .map_err(|error| Problem::from(error).in_file(name))?;
        block_on(store.put(&path, bytes.into())).unwrap();
        let file = block_on(LogFile::open(store, &path, name, options));
        if self.0 == TextFormat::Delimited {
            let file = file?;
            assert_eq!(cells(&file, 1 << 20).ok(), cells(&file, 7).ok());
        } else {
            cells(&file.unwrap(), 1 << 20).unwrap();
        }
        Ok(())
    }

    fn note(&mut self, _: &str, _: String) {}
}

fn cells(file: &LogFile, split_bytes: u64) -> Result<Vec<Option<String>>> {
    let wanted: Vec<_> = (0..file.columns().len()).map(ColumnRequest::Value).collect();
    let read = |splits: Vec<Split>| -> Result<_> {
        let mut cells = Vec::new();
        for split in splits {
            for batch in block_on(file.read(split, &wanted, 100))? {
                let batch = batch?;
                let row = |at| {
                    batch
                        .columns
                        .iter()
                        .map(move |column| TextView::new(column).get(at).map(String::from))
                };
                cells.extend((0..batch.rows).flat_map(row));
            }
        }
        Ok(cells)
    };
    match read(file.splits(split_bytes, 1)) {
        Err(error) if error.needs_survey() => {
            Ok(read(block_on(file.survey(split_bytes, 1))?).unwrap())
        }
        cells => cells,
    }
}

/// A net is refused with a place inside it, or takes events until it rests or is stopped.
fn net(text: &str) {
    struct Nowhere;
    impl Sink for Nowhere {
        fn output(&mut self, _: PlaceId, _: &Token) {}
        fn refused(&mut self, _: PlaceId, _: &Token, _: &str) {}
    }
    let net = match Net::compile(Source { name: "a".to_owned(), text: text.to_owned() }, &mut ()) {
        Ok(net) => net,
        Err(flaw) => return assert!(flaw.line <= text.split('\n').count(), "{flaw}"),
    };
    assert!(Drawing::new(&net, None).unwrap().dot().starts_with("digraph"));
    analyse(&net);
    let mut engine = Engine::new(Arc::clone(&net));
    engine.set_max_firings(100);
    let inputs: Vec<_> = net.places().filter(|it| it.1.role == Role::Input).collect();
    let inputs = inputs.into_iter().cycle().take(12);
    let run = (0..).zip(inputs).try_for_each(|(step, (id, place))| {
        let value = |it: &unbraid_net::Column| {
            Value::parse(["1", "2", "x"][step % 3], &it.kind).unwrap_or_default()
        };
        // Time passes in microseconds, since a timer may tick at each.
        engine.advance(step as i64 / 2, &mut Nowhere)?;
        engine.put(
            id,
            place.columns.iter().map(value).collect(),
            Some(Value::Int(step as i64)),
            &mut Nowhere,
        )
    });
    if let Some(snapshot) = run.ok().and_then(|()| engine.snapshot()) {
        assert_eq!(Engine::restore(net, snapshot).unwrap().size(), engine.size());
    }
}

fn few_states() -> verify::Options {
    let mut options = verify::Options::default();
    options.max_states = 50;
    options
}

/// A simulation is repeatable, and only a complete search passes.
fn analyse(net: &Arc<Net>) {
    let Ok(report) = verify::verify(net, &Vec::new(), &few_states()) else { return };
    assert!(report.complete || report.verdict != Verdict::Passed);
    // Any other may fire a million times before it is stopped.
    if report.verdict == Verdict::Passed {
        let mut options = simulate::Options::default();
        (options.firings, options.replications) = (Some(20), 1);
        let simulation = Simulation::new(Arc::clone(net), Vec::new(), options).unwrap();
        let firings = || simulation.run(None).ok().map(|it| it.firings);
        assert_eq!(firings(), firings());
    }
}

/// Each state but the first is reached by an edge.
fn pnml(text: &str) {
    if let Ok(report) = PtNet::from_pnml(text).map(|it| it.verify(&few_states())) {
        assert!(report.edges + 1 >= report.states);
    }
}
