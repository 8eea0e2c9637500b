//! Labels do not depend on how the work is divided, and typed cells stay as they are.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::compute::concat_batches;
use datafusion::prelude::SessionContext;
use futures::TryStreamExt;
use tempfile::TempDir;
use unbraid_engine::sql::SqlFunctions;
use unbraid_engine::{LabelOptions, LabelTarget, Log, RuleFinder};

use crate::support::{Serialising, non_zero, open, write_parquet, write_text};

async fn labelled(log: &Log, rule: &str) -> RecordBatch {
    let (rule, options) = (log.rule(rule).unwrap(), LabelOptions::default());
    let (_, batches) = RuleFinder::new().label(log, &rule, &options).await.unwrap();
    concat_batches(&batches.schema(), &batches.try_collect::<Vec<_>>().await.unwrap()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_file_is_the_same_however_the_work_is_divided() {
    let row = |n: usize| {
        format!("s{},{},{},\"x\n{n}\"\n", n % 3, 1_600_000_000 + n * 37 % 101, n * n % 23)
    };
    let (folder, rows) = (TempDir::new().unwrap(), (0..200).map(row).collect::<String>());
    let log = open(&[write_text(&folder, "log.csv", &format!("step,time,id,note\n{rows}"))]).await;
    let log = log
        .derive("k", "nullif(id, '1')")
        .await
        .unwrap()
        .filter("note NOT LIKE '%7'")
        .await
        .unwrap();
    let (rule, mut options) = (log.rule("k").unwrap(), LabelOptions::default());
    options.max_gap = Some(std::time::Duration::from_secs(12));
    for name in ["o.csv", "o.xes"] {
        let mut results = Vec::new();
        for (partitions, batch_rows, split_bytes) in [(1, 1000, 100_000), (2, 1, 500), (7, 9, 90)] {
            let finder = (RuleFinder::new().with_runner(Arc::new(Serialising)))
                .with_partitions(non_zero(partitions))
                .with_batch_rows(non_zero(batch_rows))
                .with_split_bytes(non_zero(split_bytes));
            let mut target = LabelTarget::claim(folder.path().join(name)).await.unwrap();
            let summary = finder.label_into(&log, &rule, &options, &mut target).await.unwrap();
            assert!(summary.events == 180 && summary.cases > 12 && summary.uncorrelated > 0);
            results.push((summary, std::fs::read_to_string(folder.path().join(name)).unwrap()));
        }
        assert!(results.iter().all(|result| *result == results[0]), "{name}");
    }
}

#[tokio::test]
async fn typed_cells_keep_their_types_where_the_files_agree() {
    let (folder, context) = (TempDir::new().unwrap(), SessionContext::new());
    let query =
        async |sql: &str| context.sql(sql).await.unwrap().collect().await.unwrap().remove(0);
    let typed = query(
        "SELECT 7 AS id, 7.50::DECIMAL(5, 2) AS price, {a: 'x', b: [1, 2]} AS nested, \
         TIMESTAMP '2020-01-01 12:00:00' AS local",
    );
    let (typed, path) = (typed.await, folder.path().join("o.parquet"));
    let log = open(&[write_parquet(&folder, "a.parquet", &typed, 10)]).await;
    let (finder, rule) =
        (RuleFinder::new().with_runner(Arc::new(Serialising)), log.rule("id").unwrap());
    let mut target = LabelTarget::claim(&path).await.unwrap();
    finder.label_into(&log, &rule, &LabelOptions::default(), &mut target).await.unwrap();
    assert_eq!(labelled(&open(&[path]).await, "id").await.columns()[..4], *typed.columns());

    let text = write_text(&folder, "b.csv", "id,local\n007,noon\n");
    let mixed = labelled(&open(&[folder.path().join("a.parquet"), text]).await, "id").await;
    let texts = |name| mixed[name].as_string::<i32>().iter().flatten().collect::<Vec<_>>();
    assert_eq!([texts("id"), texts("local")], [["7", "007"], ["2020-01-01T12:00:00", "noon"]]);
    assert_eq!(mixed["price"].data_type(), typed["price"].data_type());
}

#[tokio::test]
async fn the_sql_function_is_planned_on_a_runtime_with_one_thread() {
    let context = SessionContext::new();
    SqlFunctions::default().register(&context);
    context.sql("CREATE TABLE log (id INT) AS VALUES (1), (2), (1)").await.unwrap();
    let sql = "SELECT * FROM label_cases('log', 'id') WHERE case_id = 'case-0'";
    assert_eq!(context.sql(sql).await.unwrap().count().await.unwrap(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_file_is_the_same_however_much_the_cache_holds() {
    let row = |n: usize| {
        let (case, step) = (n / 3 + 7 * (n % 3), ["close", "check", "open"][n % 3]);
        format!("{step},{},c{case},row {n}\n", 1_600_000_000 + 60 * n)
    };
    let (folder, rows) = (TempDir::new().unwrap(), (0..900).map(row).collect::<String>());
    let path = write_text(&folder, "log.csv", &format!("step,time,id,note\n{rows}"));
    let finder = RuleFinder::new().with_split_bytes(non_zero(2000)).with_batch_rows(non_zero(17));
    let (out, options) = (folder.path().join("out.csv"), LabelOptions::default());
    let (mut results, mut logs) = (Vec::new(), Vec::new());
    for bytes in [0, 40_000, 1 << 30] {
        let log = open(std::slice::from_ref(&path)).await.with_cache(bytes);
        let mut target = LabelTarget::claim(&out).await.unwrap();
        let summary = finder.label_discovered_into(&log, &options, &mut target).await.unwrap();
        assert_eq!(summary.rule, "id");
        results.push(std::fs::read_to_string(&out).unwrap());
        logs.push(log);
    }
    assert!(results.iter().all(|result| *result == results[0] && result.lines().count() == 901));

    // Only a cache that has all splits does without the file.
    std::fs::remove_file(path).unwrap();
    for (log, has_all) in logs.iter().zip([false, false, true]) {
        assert_eq!(finder.find(log).await.is_ok(), has_all);
    }
}
