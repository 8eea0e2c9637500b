//! Tests of `unbraid-engine` through its public API.
#![cfg(test)]

mod dataframes;
mod guards;
mod labels;
mod memory;
mod naive;
mod plans;
mod properties;
mod support;
mod values;
