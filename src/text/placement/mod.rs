//! The sentences of an answer to a placement query.

mod actual;
mod candidates;
mod headline;
mod json;
mod note;
mod reasons;
mod refusal;

pub use candidates::picks_summary;
pub use json::answer_json;
pub(super) use json::{joined, note_json, with_text};
