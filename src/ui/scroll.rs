//! The position in a text that is longer than its box.

use std::cell::Cell;

#[derive(Debug, Default)]
pub struct Scroll(pub Cell<usize>);
