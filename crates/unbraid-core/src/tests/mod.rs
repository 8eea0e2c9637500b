//! Tests that follow a log through several kernels.

mod blocks;
mod paper;
