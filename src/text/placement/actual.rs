//! What a MAAS machine really has.

use std::fmt::{Display, Formatter, Result};

use crate::estate::words::counted;
use crate::estate::{MEMORY, VCPU, quantity};
use crate::placement::Actual;
use crate::text::words::few;

/// The rest of a sentence such as "It has …".
impl Display for Actual {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let gb = |bytes: &u64| format!("{} GB", bytes / 1_000_000_000);
        match self {
            Actual::Cores(cores) => f.write_str(&quantity(VCPU, *cores)),
            Actual::MemoryMib(mib) => f.write_str(&quantity(MEMORY, *mib)),
            Actual::CpuMhz(mhz) => write!(f, "a CPU speed of {mhz} MHz"),
            Actual::LinkMbps(mbps) => write!(f, "a link speed of {mbps} Mbit/s"),
            Actual::DiskBytes { root, unused } if unused.is_empty() => write!(f, "a root disk of {}", gb(root)),
            Actual::DiskBytes { root, unused } => {
                let count = counted(unused.len(), "unused disk");
                write!(f, "a root disk of {} and {count} of {}", gb(root), few(unused.iter().map(gb)))
            }
            Actual::Architecture(name) => write!(f, "architecture {name}"),
            Actual::Zone(zone) => write!(f, "zone {zone}"),
            Actual::Pool(pool) => write!(f, "pool {pool}"),
            Actual::Tags(tags) if tags.is_empty() => write!(f, "no tags"),
            Actual::Tags(tags) => write!(f, "tags {}", tags.join(",")),
            Actual::PowerState(state) => write!(f, "power state {state}"),
        }
    }
}
