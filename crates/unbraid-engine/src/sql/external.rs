//! `CREATE EXTERNAL TABLE` for CSV and JSON, with the care that [`with_schema`] takes.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider, TableProviderFactory};
use datafusion::common::{internal_err, plan_err};
use datafusion::datasource::listing::{ListingTable, ListingTableConfig};
use datafusion::datasource::provider::DefaultTableFactory;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::CreateExternalTable;
use datafusion::prelude::SessionContext;

use super::infer::with_schema;

const ROWS_TO_INFER: &str = "format.schema_infer_max_rec";

/// Makes `CREATE EXTERNAL TABLE` infer the types of CSV and JSON from all rows, and expect line breaks
/// in quoted cells.
#[doc(hidden)]
pub fn infer_external_tables(context: &SessionContext) {
    let state = context.state_ref();
    let factories = ["CSV", "JSON"].map(|it| (it.to_owned(), Arc::new(Texts::default()) as _));
    state.write().table_factories_mut().extend(factories);
}

#[derive(Debug, Default)]
struct Texts(DefaultTableFactory);

#[async_trait]
impl TableProviderFactory for Texts {
    async fn create(
        &self,
        session: &dyn Session,
        command: &CreateExternalTable,
    ) -> Result<Arc<dyn TableProvider>> {
        let mut stock = command.clone();
        let mut set =
            |key: &str, value: String| _ = stock.options.entry(key.to_owned()).or_insert(value);
        let is_given = |key| command.options.contains_key(key);
        if command.unbounded {
            return self.0.create(session, command).await;
        }
        if !command.schema.fields().is_empty()
            || is_given(ROWS_TO_INFER)
            || is_given("format.null_regex")
        {
            set(ROWS_TO_INFER, usize::MAX.to_string());
            if command.file_type.eq_ignore_ascii_case("csv") {
                set("format.newlines_in_values", true.to_string());
            }
            return self.0.create(session, &stock).await;
        }

        // The stock factory finds the files and their options, and reads no row.
        set(ROWS_TO_INFER, 0.to_string());
        let order = std::mem::take(&mut stock.order_exprs);
        let table = self.0.create(session, &stock).await?;
        let (Some(files), Some(state)) =
            (table.downcast_ref::<ListingTable>(), session.as_any().downcast_ref::<SessionState>())
        else {
            return internal_err!("{} is not a table of files", command.name);
        };
        let config = ListingTableConfig::new_with_multi_paths(files.table_paths().clone())
            .with_listing_options(files.options().clone().with_file_sort_order(order));
        let table = ListingTable::try_new(with_schema(config, state).await?)?;
        for column in command.order_exprs.iter().flatten().flat_map(|it| it.expr.column_refs()) {
            if table.schema().index_of(&column.name).is_err() {
                return plan_err!("WITH ORDER: the files have no column {column}");
            }
        }
        Ok(Arc::new(table.with_definition(command.definition.clone())))
    }
}
