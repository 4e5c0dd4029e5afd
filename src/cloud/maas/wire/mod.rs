//! The fields that we use of MAAS's replies. Null and missing mean the same; unknown fields are skipped.

mod host;
mod machine;
mod summary;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cloud::http::or_default;
use crate::estate::{self, BootImage, Text};
pub use host::*;
pub use machine::*;
pub use summary::*;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub id: Text,
    pub name: Text,
}

/// The ids of a machine's or a host's zone and pool.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LabelIds {
    pub zone: Option<Text>,
    pub pool: Option<Text>,
}

impl LabelIds {
    fn of(zone: Option<&Named>, pool: Option<&Named>) -> LabelIds {
        let [zone, pool] = [zone, pool].map(|named| named?.id.clone().filled());
        LabelIds { zone, pool }
    }
}

#[derive(Deserialize)]
pub struct Version {
    pub version: Text,
}

#[derive(Deserialize)]
pub struct User {
    pub username: Text,
    #[serde(default, deserialize_with = "or_default")]
    pub is_superuser: bool,
    /// False for a user of Candid or RBAC, which nothing tells apart.
    pub is_local: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Vlan {
    vid: Option<u16>,
    fabric: Text,
    space: Text,
    dhcp_on: Option<bool>,
}

#[derive(Deserialize)]
pub struct Subnet {
    id: u64,
    #[serde(default)]
    name: Text,
    cidr: Text,
    #[serde(default)]
    space: Text,
    vlan: Option<Vlan>,
}

impl From<Subnet> for estate::Subnet {
    fn from(Subnet { id, name, cidr, space, vlan }: Subnet) -> Self {
        estate::Subnet { id, name, cidr, space, vid: vlan.and_then(|vlan| vlan.vid) }
    }
}

/// A row of a subnet's `ip_addresses`.
#[derive(Deserialize)]
pub struct Address {
    node_summary: Option<NodeSummary>,
}

#[derive(Deserialize)]
struct NodeSummary {
    system_id: Text,
    node_type: u8,
}

impl Address {
    /// The system id of the machine that has it. `None` for a device's or a controller's.
    pub fn machine(self) -> Option<Text> {
        self.node_summary.filter(|node| node.node_type == 0).map(|node| node.system_id)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BootResource {
    name: Text,
    architecture: Text,
    subarches: Text,
    platform: Text,
    supported_platforms: Text,
}

impl BootResource {
    pub fn into_image(self) -> BootImage {
        BootImage { architectures: self.architectures(), name: self.name }
    }

    /// Those that allocate accepts. `ga-` and `hwe-` name kernels.
    fn architectures(&self) -> Vec<Text> {
        let Some((main, own)) = self.architecture.split_once('/') else { return Vec::new() };
        [own, &self.subarches, &self.platform, &self.supported_platforms]
            .into_iter()
            .flat_map(|list| list.split(',').map(str::trim))
            .filter(|sub| !sub.is_empty() && !sub.contains("ga-") && !sub.contains("hwe-"))
            .map(|sub| format!("{main}/{sub}").into())
            .collect()
    }
}

#[derive(Deserialize)]
pub struct Event {
    pub id: u64,
    #[serde(default)]
    pub node: Text,
    #[serde(default)]
    pub username: Text,
    #[serde(default, rename = "type")]
    pub kind: Text,
    #[serde(default)]
    description: Text,
    #[serde(default)]
    created: Text,
}

impl Event {
    /// Written as `Sat, 02 Jan. 2027 04:51:50`, and taken as UTC here. The log corrects for other zones.
    pub fn time(&self) -> Option<Timestamp> {
        let (_weekday, time) = self.created.split_once(", ")?;
        let time = jiff::civil::DateTime::strptime("%d %b. %Y %H:%M:%S", time).ok()?;
        jiff::tz::Offset::UTC.to_timestamp(time).ok()
    }

    /// The status that the machine entered.
    pub fn entered(&self) -> Option<&str> {
        match self.kind.as_str() {
            "Node changed status" => self.description.split_once("' to '")?.1.split('\'').next(),
            kind @ ("Commissioning" | "Ready" | "Deploying" | "Deployed" | "Releasing") => Some(kind),
            _ => None,
        }
    }
}
