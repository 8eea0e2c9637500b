//! Data crosses by the Arrow C stream, in the capsules of the Arrow PyCapsule Interface.

#![allow(unsafe_code, reason = "a stream from another library comes as a pointer")]

use std::ffi::CStr;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use unbraid_engine::BatchReader;
use unbraid_engine::datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator};
use unbraid_engine::datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use unbraid_engine::datafusion::arrow::error::ArrowError;
use unbraid_engine::datafusion::arrow::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};

use crate::failure::raised;

const CAPSULE: &CStr = c"arrow_array_stream";

/// Takes the stream of an object that has `__arrow_c_stream__`. No value is copied.
pub(crate) fn import(source: &Bound<'_, PyAny>) -> PyResult<BatchReader> {
    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(CAPSULE))?;
    // SAFETY: by that interface, a capsule of this name holds a valid `ArrowArrayStream`, and `capsule` keeps it alive.
    // This moves the stream out and marks it as released, so the capsule's destructor leaves it alone.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    let reader = source.py().detach(|| ArrowArrayStreamReader::try_new(stream));
    Ok(Box::new(reader.map_err(|error| raised(unbraid_engine::Error::from(error)))?))
}

/// Batches, for any library that takes an Arrow stream.
#[pyclass(frozen, module = "unbraid._native")]
pub(crate) struct Stream {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Stream {
    pub(crate) fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { schema, batches }
    }

    /// One column, in pieces.
    pub(crate) fn of_column(
        data_type: DataType,
        pieces: Vec<ArrayRef>,
    ) -> Result<Self, ArrowError> {
        let schema = Arc::new(Schema::new(vec![Field::new("column", data_type, true)]));
        let batches =
            pieces.into_iter().map(|piece| RecordBatch::try_new(Arc::clone(&schema), vec![piece]));
        Ok(Self { batches: batches.collect::<Result<_, _>>()?, schema })
    }
}

impl From<RecordBatch> for Stream {
    fn from(batch: RecordBatch) -> Self {
        Self::new(batch.schema(), vec![batch])
    }
}

#[pymethods]
impl Stream {
    /// The interface lets a producer keep its own schema.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let reader = RecordBatchIterator::new(
            self.batches.clone().into_iter().map(Ok),
            Arc::clone(&self.schema),
        );
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), CAPSULE)
    }
}
