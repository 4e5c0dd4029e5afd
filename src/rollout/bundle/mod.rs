//! Juju bundles with their overlays.

mod machines;
mod merge;
mod placement;

pub use machines::parse;
