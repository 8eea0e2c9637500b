//! Nets, from their source to what they emit.

mod agents;
mod errors;
mod language;
mod naive;
mod papers;
mod pnml;
mod properties;
mod simulate;
mod support;
mod verify;
