//! How much of a resource a provider has.

use serde::{Deserialize, Serialize};

use super::Text;

/// One resource class on one provider. Both clouds decide whether a VM fits by these figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    pub class: Text,
    /// With overcommit, less what is reserved.
    pub capacity: u64,
    pub used: u64,
    /// Unknown until the provider's inventory has been read.
    pub limits: Option<Limits>,
    /// The traits of the child provider that holds it. Empty on the host itself.
    pub traits: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub physical: u64,
    pub ratio: f64,
    pub min_unit: u64,
    pub max_unit: u64,
    pub step: u64,
}

impl Inventory {
    pub fn free(&self) -> u64 {
        self.capacity.saturating_sub(self.used)
    }
}
