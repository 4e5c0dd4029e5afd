//! What is wrong with the words of a question of capacity.

use std::fmt::{Display, Formatter, Result};

use crate::request::CapacityQueryError;

impl Display for CapacityQueryError {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match self {
            CapacityQueryError::Syntax(error) => return error.fmt(f),
            CapacityQueryError::Command => {
                "capacity takes a query, such as project=web; to ask about a command, use placewatch place"
            }
            CapacityQueryError::AboutMachines => {
                "capacity takes no count and no machine or host name; to ask about those, use placewatch place"
            }
        })
    }
}
