//! Who runs this program, and on which machine.

use std::fs;
use std::net::IpAddr;

use serde::Serialize;

use super::environment::Environment;
use crate::estate::{Machine, Text};

/// Where cloud-init and the firmware keep a MAAS system id or a Nova UUID.
const ID_FILES: [&str; 2] = ["/var/lib/cloud/data/instance-id", "/sys/class/dmi/id/product_uuid"];

#[derive(Clone, Debug, Default)]
pub struct LocalMachine {
    pub user: Text,
    pub hostname: Text,
    pub addresses: Vec<IpAddr>,
    pub ids: Vec<Text>,
}

/// What a machine has in common with the one that placewatch runs on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    Id,
    Name,
    Address(Text),
}

impl LocalMachine {
    pub fn detect(environment: &Environment) -> LocalMachine {
        let named = ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(|name| environment.var(name));
        let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
        let shared = |interface: &&if_addrs::Interface| !interface.is_loopback() && !interface.is_link_local();
        LocalMachine {
            user: named.map_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()).into(), Text::from),
            hostname: rustix::system::uname().nodename().to_string_lossy().as_ref().into(),
            addresses: interfaces.iter().filter(shared).map(if_addrs::Interface::ip).collect(),
            ids: ID_FILES.iter().filter_map(|file| Some(fs::read_to_string(file).ok()?.trim().into())).collect(),
        }
    }

    /// What shows that `machine` is this one.
    pub fn sign_on(&self, machine: &Machine) -> Option<Sign> {
        let ours = |address: &&Text| address.parse().is_ok_and(|address| self.addresses.contains(&address));
        if self.ids.iter().any(|id| id.eq_ignore_ascii_case(&machine.id)) {
            Some(Sign::Id)
        } else if same_host(&self.hostname, &machine.name) {
            Some(Sign::Name)
        } else {
            machine.addresses.iter().find(ours).cloned().map(Sign::Address)
        }
    }
}

/// Host names are compared without their domains.
pub fn same_host(one: &str, other: &str) -> bool {
    let short = |name| str::split(name, '.').next().unwrap_or_default();
    !one.is_empty() && short(one).eq_ignore_ascii_case(short(other))
}
