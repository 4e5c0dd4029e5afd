//! What an estate lacks.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::Text;

/// Something that is hidden from this account or could not be read. A client makes one from a
/// `cloud::GapCause`. Only the sentence is kept, because snapshots store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    #[serde(rename = "lack")]
    pub missing: Missing,
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// The account is not an admin, and sees only part of the cloud.
    Rights,
    /// A machine or server may be unknown, or out of date.
    Machines,
    /// A host, or its zone, pool or capacity, may be unknown.
    Hosts,
    Flavors,
    Groups,
    Projects,
    /// Something that no verdict depends on.
    Details,
}

impl Missing {
    pub fn gap(self, text: impl Into<Text>) -> Gap {
        Gap { missing: self, text: text.into() }
    }
}

impl Deref for Gap {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}
