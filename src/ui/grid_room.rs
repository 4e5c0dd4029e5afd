//! Which room the grid's cells show: for the size that the user has chosen, or for the open query.

use super::app::App;
use super::query_result::{QueryResult, RequestResult};
use super::room::{RoomForSize, commonest};

impl App {
    fn size_position(&self) -> Option<usize> {
        let (rooms, chosen) = (&self.index()?.rooms, self.sizes.get(&self.source));
        rooms.iter().position(|room| Some(&room.size) == chosen).or_else(|| commonest(rooms))
    }

    pub fn room_for_size(&self) -> Option<&RoomForSize> {
        self.index()?.rooms.get(self.size_position()?)
    }

    /// Stops the size from following the commonest one.
    pub fn pin_size(&mut self) {
        if let Some(size) = self.room_for_size().map(|room| room.size.clone()) {
            self.sizes.entry(self.source).or_insert(size);
        }
    }

    pub fn choose_next_size(&mut self, larger: bool) {
        let Some((index, current)) = self.index().zip(self.size_position()) else { return };
        let count = index.rooms.len();
        let size = index.rooms[(current + if larger { 1 } else { count - 1 }) % count].size.clone();
        self.sizes.insert(self.source, size);
    }

    /// The answer to the open query, if it tells how many fit in each cell of the current source.
    pub fn query_room(&self) -> Option<&RequestResult> {
        let QueryResult::Request(result) = self.query()?.result.as_ref()? else { return None };
        let is_of_source = result.analysis.estate.source == self.analysis(self.source)?.estate.source;
        (is_of_source && result.knows_room()).then_some(result)
    }
}
