//! The fields of `juju status` that are read.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::estate::Text;

pub type Named<T> = Option<BTreeMap<Text, Option<T>>>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "the output of juju status")]
pub struct Document {
    pub model: Model,
    pub machines: Named<Machine>,
    pub applications: Named<Application>,
    /// Applications of other models that this one is related to.
    pub application_endpoints: Named<IgnoredAny>,
    pub offers: Named<Offer>,
    pub storage: Option<Storage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "a model as juju status writes it")]
pub struct Model {
    pub name: Text,
    #[serde(default)]
    pub controller: Text,
    pub model_status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", expecting = "a machine")]
pub struct Machine {
    pub instance_id: Text,
    pub hostname: Text,
    pub dns_name: Text,
    pub ip_addresses: Option<Vec<Text>>,
    pub network_interfaces: Named<Interface>,
    pub constraints: Text,
    pub hardware: Text,
    pub controller_member_status: Text,
    pub juju_status: Option<Status>,
    pub machine_status: Option<Status>,
    pub modification_status: Option<Status>,
    pub containers: Named<Machine>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", expecting = "a network interface")]
pub struct Interface {
    pub ip_addresses: Option<Vec<Text>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an offer")]
pub struct Offer {
    pub application: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "the storage of a model")]
pub struct Storage {
    pub volumes: Named<Volume>,
    pub filesystems: Named<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a volume or filesystem")]
pub struct Volume {
    #[serde(alias = "Attachments")]
    pub attachments: Option<Attachments>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "attachments")]
pub struct Attachments {
    pub machines: Named<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a status")]
pub struct Status {
    pub current: Text,
    pub life: Text,
    pub since: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", expecting = "an application")]
pub struct Application {
    pub application_status: Option<Status>,
    /// By endpoint, the related applications: names in Juju 2, and objects from Juju 3.
    pub relations: Named<Vec<Value>>,
    pub subordinate_to: Option<Vec<Text>>,
    pub units: Named<Unit>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", expecting = "a unit")]
pub struct Unit {
    pub machine: Text,
    pub leader: bool,
    pub juju_status: Option<Status>,
    pub workload_status: Option<Status>,
}
