//! What an estate lacks.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::Text;

/// Something that is hidden from this account or could not be read. It reads as its sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    #[serde(rename = "lack")]
    pub missing: Missing,
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// The account sees only its own share of the cloud.
    Rights,
    Machines,
    /// Hosts, their places or their room.
    Hosts,
    Flavors,
    Groups,
    Projects,
    /// What no verdict rests on.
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
