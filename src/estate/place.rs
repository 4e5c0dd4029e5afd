//! A zone with its pools.

use super::Text;

pub const NOT_PLACED: &str = "not placed";

/// Where a machine really is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place<'a> {
    pub zone: Option<&'a Text>,
    pub pools: &'a [Text],
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.zone, self.pools) {
            (None, _) => f.write_str(NOT_PLACED),
            (Some(zone), []) => f.write_str(zone),
            (Some(zone), pools) => write!(f, "{zone} / {}", pools.join(", ")),
        }
    }
}
