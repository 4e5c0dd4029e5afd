//! The two kinds of cloud.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CloudKind {
    Maas,
    OpenStack,
}

impl CloudKind {
    pub fn name(self) -> &'static str {
        match self {
            CloudKind::Maas => "MAAS",
            CloudKind::OpenStack => "OpenStack",
        }
    }
}
