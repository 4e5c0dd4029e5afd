//! Which hosts share a cell. No API says so, but each cell's database numbers its own rows from 1.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;

use super::mirror::Mirror;
use super::reader::Reader;
use super::request::ApiRequest;
use super::request::Service::Compute;
use crate::cloud::Error;
use crate::cloud::store::Sequence;
use crate::estate::Text;

/// The last microversion in which an id is a row's number.
const NUMBERS_VERSION: u16 = 52;

#[derive(Deserialize)]
struct Row {
    id: Option<u64>,
    #[serde(default)]
    hypervisor_hostname: Text,
}

impl Reader {
    pub async fn read_node_numbers(&self, sequence: Sequence) -> Result<(), Error> {
        let rows = async |request: ApiRequest, key| {
            let (rows, bad) = self.session.all::<Row>(request.max_microversion(NUMBERS_VERSION), key).await?;
            bad.map(|()| rows)
        };
        // The services are quick to list, and two with one number show that there are several cells.
        let services = rows(Compute.at("os-services").with("binary", "nova-compute"), "services").await?;
        let has_one_cell = services.iter().filter_map(|row| row.id).all_unique();
        // This list has no pages, and its pattern is SQL's: `_` matches every name.
        let nodes =
            if has_one_cell { Vec::new() } else { rows(Compute.at("os-hypervisors/_/search"), "hypervisors").await? };
        let numbers = nodes.into_iter().filter_map(|row| Some((row.hypervisor_hostname, row.id?))).collect();
        self.edit(&[], |mirror| mirror.node_numbers.set(sequence, Some(numbers)));
        Ok(())
    }
}

/// By node name. Nova lists the hypervisors cell by cell and by number, so a number that is no higher starts a cell.
pub fn by_node(mirror: &Mirror) -> HashMap<&Text, usize> {
    let names = mirror.hypervisors.items().iter().map(|hypervisor| &hypervisor.hypervisor_hostname);
    let numbered = names.filter_map(|name| Some((name, *mirror.node_numbers.get()?.get(name)?)));
    let cells = numbered.scan((0, 0), |(cell, last), (name, number)| {
        *cell += usize::from(number <= std::mem::replace(last, number));
        Some((name, *cell))
    });
    cells.collect()
}
