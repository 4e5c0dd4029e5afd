//! Which projects may use a flavor or an image.

use serde::{Deserialize, Serialize};

use super::Text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Public,
    Projects(Vec<Text>),
    /// Private, and the list of projects could not be read.
    Unknown,
}

impl Access {
    /// Whether the members of this project may use it, or might. With no project it is asked for an admin.
    pub fn admits(&self, member_of: Option<&Text>) -> bool {
        match (self, member_of) {
            (Access::Projects(projects), Some(project)) => projects.contains(project),
            _ => true,
        }
    }
}
