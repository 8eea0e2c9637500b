//! The folder under crashes, damage and other processes.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use unbraid_search::{
    Corrections, Disposition, Error, Event, Index, Model, PIECE_EVENTS, Profile, REJECTS_FILE,
    Rank, Search, Writer,
};

use crate::support::{event, hits, writer};

fn events(index: &Index) -> Vec<Event> {
    let mut events = Vec::new();
    let keep = |it| {
        events.push(it);
        Ok::<_, Error>(())
    };
    index.for_each_event(keep).unwrap();
    events
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

#[test]
fn a_journal_cut_at_any_byte_keeps_its_whole_commits() {
    let (folder, mut writer) = writer("rules = ['k']", &["k=1|a=first"]);
    let journal = folder.path().join("events");
    let first = fs::metadata(&journal).unwrap().len() as usize;
    writer.commit(vec![event("k=1|a=second")]).unwrap();
    drop(writer);
    let whole = fs::read(&journal).unwrap();
    for length in first..whole.len() {
        fs::write(&journal, &whole[..length]).unwrap();
        assert_eq!(Index::open(folder.path()).unwrap().events(), 1);
        let mut writer = Writer::open(folder.path()).unwrap();
        let again = writer.commit(vec![event("k=1|a=first"), event("k=1|a=second")]).unwrap();
        assert_eq!(again, [Disposition::Duplicate, Disposition::Stored]);
        assert_eq!(fs::read(&journal).unwrap(), whole);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn damage_to_the_journal_is_reported_or_kept_aside() {
    let (folder, mut writer) = writer("", &["a=first"]);
    writer.commit(vec![event("a=second")]).unwrap();
    drop(writer);
    let journal = folder.path().join("events");
    let whole = fs::read(&journal).unwrap();
    let mut damaged = whole.clone();
    damaged[20] ^= 1;
    fs::write(&journal, &damaged).unwrap();
    let notes = Index::open(folder.path()).unwrap().search(&Search::new("*")).unwrap().notes;
    assert!(notes[0].ends_with("event 0 cannot be read at byte 0, so later events are missing"));
    drop(Writer::open(folder.path()).unwrap());
    assert_eq!(fs::read(folder.path().join("events-unreadable-0")).unwrap(), damaged);

    fs::write(&journal, &whole).unwrap();
    Writer::open(folder.path()).unwrap().close().unwrap();
    fs::write(&journal, &damaged).unwrap();
    let index = Index::open(folder.path()).unwrap();
    assert_eq!(hits(&index, "second", Rank::Event), [1]);
    assert!(matches!(index.search(&Search::new("first")), Err(Error::Damaged { .. })));
    fs::write(&journal, &whole[..30]).unwrap();
    assert!(
        Index::open(folder.path())
            .unwrap_err()
            .to_string()
            .ends_with("is damaged: it is truncated")
    );
}

#[test]
fn pieces_are_only_a_cache() {
    let (folder, writer) = writer("rules = ['k']", &["k=1|a=red", "k=1|a=light blue"]);
    writer.close().unwrap();
    let piece = folder.path().join("pieces/0-2");
    let files: Vec<_> = fs::read_dir(&piece).unwrap().map(|it| it.unwrap().path()).collect();
    let found =
        || hits(&Index::open(folder.path()).unwrap(), "+red +\"light blue\"", Rank::Correlation);
    for file in files {
        let whole = fs::read(&file).unwrap();
        let flipped: Vec<_> =
            whole.iter().zip(0..).map(|(byte, at)| byte ^ u8::from(at == 3)).collect();
        for damaged in [&flipped, &whole[..whole.len() / 2]] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(found(), [0], "{file:?}");
        }
        fs::write(&file, whole).unwrap();
    }
    fs::remove_dir_all(folder.path().join("pieces")).unwrap();
    assert_eq!(found(), [0]);
    drop(Writer::open(folder.path()).unwrap());
    assert!(piece.join("facts").exists() && piece.join("meta.json").exists());
}

#[test]
fn large_and_small_commits_make_full_pieces() {
    let (folder, mut writer) = writer("rules = ['k']", &["k=first"]);
    let follower = Index::open(folder.path()).unwrap();
    let mut numbers = (1..).map(|it| event(&format!("k={}|n={it}", it % 3)));
    let sizes = [PIECE_EVENTS + 2, 30_000, 30_000, 6000, 5];
    for size in sizes {
        writer.commit(numbers.by_ref().take(size).collect()).unwrap();
    }
    writer.close().unwrap();
    follower.refresh().unwrap();
    let total = 1 + sizes.iter().sum::<usize>() as u32;
    assert_eq!(follower.events(), u64::from(total));
    for number in [7, 32_769, 32_770, 65_539, 131_538, total - 1] {
        assert_eq!(hits(&follower, &format!("n:{number}"), Rank::Event), [number]);
        assert_eq!(
            follower.event(number, "").unwrap().view.attributes[1].value,
            number.to_string()
        );
    }
    assert_eq!(hits(&follower, "*", Rank::Correlation), [0, 1, 2, 3]);
    assert_eq!(fs::read_dir(folder.path().join("pieces")).unwrap().count(), 5);
}

/// Closed with so many events that it has a catalog file. Each names the one before it, in chains of ten.
fn large_index() -> (TempDir, u32) {
    let (folder, mut writer) = writer("rules = ['id = after']", &[]);
    let count = PIECE_EVENTS as u32 + 4;
    writer.commit((0..count).map(link).collect()).unwrap();
    writer.close().unwrap();
    assert!(folder.path().join("catalog").exists());
    (folder, count)
}

fn link(number: u32) -> Event {
    event(&format!(
        "id={number}|after={}",
        if number.is_multiple_of(10) { 1 << 30 } else { number - 1 }
    ))
}

#[test]
fn a_stored_catalog_goes_on_as_one_in_memory_does() {
    let (folder, count) = large_index();
    let mut writer = Writer::open(folder.path()).unwrap();
    let joining = [link(5), event("id=new|after=9"), event(&format!("id={}|after=new", 1 << 30))];
    let dispositions = writer.commit(joining.into()).unwrap();
    assert_eq!(dispositions, [Disposition::Duplicate, Disposition::Stored, Disposition::Stored]);
    writer.close().unwrap();
    let index = Index::open(folder.path()).unwrap();
    assert_eq!(
        index.correlation("id = after", 70, "", 0..0).unwrap().correlation.events,
        count + 2
    );

    let mut writer = Writer::open(folder.path()).unwrap();
    writer.set_model(Model::from_toml("rules = ['after']").unwrap()).unwrap();
    writer.close().unwrap();
    let contents = Index::open(folder.path()).unwrap().contents();
    assert_eq!(contents.sets[0].correlations, u64::from(count - count / 10 + 3));
}

#[test]
fn a_damaged_catalog_changes_no_answer_and_stores_nothing_twice() {
    let (folder, count) = large_index();
    let (path, mut search) =
        (folder.path().join("catalog"), Search::new("*").at(Rank::Correlation));
    search.with_overview = true;
    let found = || {
        let found = Index::open(folder.path()).unwrap().search(&search).unwrap();
        serde_json::to_string(&found).unwrap()
    };
    let (whole, expected) = (fs::read(&path).unwrap(), found());
    let damage = |step: usize, start: usize| {
        let mut bytes = whole.clone();
        bytes
            .iter_mut()
            .take(whole.len() / 10 * 9)
            .skip(start)
            .step_by(step)
            .for_each(|it| *it ^= 1);
        fs::write(&path, bytes).unwrap();
    };
    for eighth in 0..8 {
        damage(whole.len(), eighth * whole.len() / 16);
        assert_eq!(found(), expected, "{eighth}");
    }
    fs::write(&path, &whole[..whole.len() - 1]).unwrap();
    assert_eq!(found(), expected);

    damage(1000, 0);
    assert_eq!(found(), expected);
    let again = || Writer::open(folder.path()).unwrap().commit((0..count).map(link).collect());
    assert!(again().unwrap_err().to_string().ends_with("has been removed, so try again"));
    assert!(again().unwrap().iter().all(|it| *it == Disposition::Duplicate));
}

#[test]
fn new_sets_correlate_the_old_events() {
    let (folder, mut writer) = writer("rules = ['k']", &["k=1|j=1", "k=2|j=1", "k=2|j=0", "j=0"]);
    let follower = Index::open(folder.path()).unwrap();
    assert_eq!(hits(&follower, "*", Rank::Correlation), [0, 1]);
    let mut model = Model::from_toml("rules = ['j']").unwrap();
    model.add_placeholder("j", "0");
    writer.set_model(model).unwrap();
    follower.refresh().unwrap();
    for index in [writer.index(), &follower] {
        assert_eq!(hits(index, "*", Rank::Correlation), [0]);
        assert_eq!(hits(index, "j:0", Rank::Event), [2, 3]);
    }
}

#[test]
fn a_correction_replaces_events_for_the_writer_and_for_readers() {
    let (folder, mut writer) = writer("rules = ['k']", &[]);
    writer.set_piece_memory(1);
    writer.commit(["k=1|a=first", "k=2|a=wrong", "k=3|a=last"].map(event).into()).unwrap();
    let follower = Index::open(folder.path()).unwrap();
    let (mut corrections, right) =
        (Corrections::new(&follower).unwrap(), event("k=1|a=now it is right"));
    corrections.push(1, &right).unwrap();
    writer.correct(&corrections).unwrap();
    let dispositions = writer.commit(vec![right, event("k=3|a=later")]).unwrap();
    assert_eq!(dispositions, [Disposition::Duplicate, Disposition::Stored]);

    follower.refresh().unwrap();
    for index in [writer.index(), &follower, &Index::open(folder.path()).unwrap()] {
        assert_eq!(hits(index, "+first +right", Rank::Correlation), [0]);
        assert_eq!(hits(index, "wrong last", Rank::Event), [2]);
        assert_eq!(events(index)[2..], ["k=3|a=last", "k=3|a=later"].map(event));
        assert_eq!(index.event(2, "").unwrap().view.attributes[1].value, "last");
    }
}

#[test]
fn wide_events_fill_a_piece_by_their_memory() {
    let (folder, mut writer) = writer("", &[]);
    let wide = |number: usize| event(&format!("n={number}|text={}", "word ".repeat(200)));
    writer.set_piece_memory(10 * wide(10).size());
    (10..40).for_each(|number| _ = writer.commit(vec![wide(number)]).unwrap());
    writer.commit((40..70).map(wide).collect()).unwrap();
    writer.close().unwrap();
    assert_eq!(fs::read_dir(folder.path().join("pieces")).unwrap().count(), 6);
}

#[test]
fn an_event_that_breaks_its_type_is_listed_once() {
    let (folder, mut writer) = writer("types.End = ['status']", &[]);
    for _ in 0..2 {
        let dispositions = writer.commit(vec![event("type=End|to=Paris")]).unwrap();
        assert_eq!(
            dispositions,
            [Disposition::Rejected("an event of type \"End\" must have \"status\"".to_owned())]
        );
    }
    let listed = fs::read_to_string(folder.path().join(REJECTS_FILE)).unwrap();
    let listed: serde_json::Value = serde_json::from_str(&listed).unwrap();
    assert_eq!(
        (listed["event"].as_str(), writer.index().events()),
        (Some(r#"{"to": "Paris"}"#), 0)
    );
}

#[test]
fn a_second_writer_a_newer_format_and_a_foreign_folder_are_refused() {
    let (folder, writer) = writer("", &["a=1"]);
    let refusal = || Writer::open(folder.path()).unwrap_err().to_string();
    assert!(refusal().contains(&format!("being written by process {}", std::process::id())));
    drop(writer);
    fs::write(folder.path().join("index.json"), r#"{"format": 3, "more": []}"#).unwrap();
    assert!(
        refusal()
            .ends_with("has index format 3, and this unbraid reads up to 2; use a newer unbraid")
    );
    assert!(matches!(Index::open(folder.path()), Err(Error::Newer { found: 3, .. })));
    fs::remove_file(folder.path().join("index.json")).unwrap();
    assert!(refusal().contains("holds other files"));
    assert!(matches!(Index::open(folder.path()), Err(Error::NoIndex(_))));
}

/// The folder was written by the first release, with its last event in no piece. It must never change.
#[test]
fn format_1_opens_whole() {
    let folder = TempDir::new().unwrap();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1"), folder.path());
    let mut writer = Writer::open(folder.path()).unwrap();
    let index = writer.index().clone();
    let stored = events(&index);
    assert_eq!(
        stored.iter().map(Event::raw).collect::<Vec<_>>(),
        [
            r#"{"type": "Demand", "time": "16.10.2006 08:00", "order": "7.0", "note": "Nu"}"#,
            r#"{"type": "Docked", "time": "16.10.2006 09:30", "order": "7.0", "transport": "T1", "note": "Zürich"}"#,
            "<End transport=\"T1\"><time>17.10.2006 10:00</time><status>FAILED</status></End>",
        ]
    );
    let page = index.correlation("Delivery", 2, "", 0..3).unwrap();
    assert_eq!(
        (&*page.correlation.key, page.correlation.duration),
        ("order = 7.0", Some(26.0 * 3600.0))
    );
    assert_eq!(hits(&index, "+zurich +failed -nu", Rank::Bridge), [0]);
    assert_eq!(
        writer.commit(stored).unwrap(),
        [Disposition::Duplicate, Disposition::Duplicate, Disposition::Duplicate]
    );
    let Profile { rank, filter, .. } = index.profile("late").unwrap();
    assert_eq!((rank, filter.from.as_deref()), (Some(Rank::Bridge), Some("2006-10-17")));
}
