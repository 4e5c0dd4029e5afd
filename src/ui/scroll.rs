//! The position in a text that is longer than its box.

use ratatui::layout::Size;

use super::keys::Motion;

/// How many lines are out of view at the top.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll(usize);

impl Scroll {
    pub fn shift(&mut self, motion: Motion, screen: Size) {
        self.0 = motion.applied_to(self.0, screen);
    }

    pub fn by(&mut self, lines: isize) {
        self.0 = self.0.saturating_add_signed(lines);
    }

    /// Stops at the end of a text that has `overflow` lines more than its box.
    pub fn within(self, overflow: usize) -> Scroll {
        Scroll(self.0.min(overflow))
    }

    pub fn lines(self) -> usize {
        self.0
    }
}
