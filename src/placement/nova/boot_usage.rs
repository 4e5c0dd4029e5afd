//! Works out the usage of a new server, and of one that exists.

use std::sync::Arc;

use super::boot::Boot;
use super::usage::{NewServer, Usage};
use crate::estate::{Estate, Machine, Server};

impl NewServer {
    pub(super) fn of(boot: &Boot) -> NewServer {
        let shape = Arc::new(boot.shape.clone());
        NewServer {
            server: Server {
                shape: shape.clone(),
                pinned_zone: None,
                node: None,
                host_key: None,
                task: None,
                lock_reason: None,
                boots_from_volume: boot.on_volume,
                security_groups: Vec::new(),
                image: boot.image.id.clone(),
                user_id: boot.user.clone(),
            },
            usage: Usage { shape, needs: boot.needs.clone() },
            project: boot.project.clone(),
            group_id: boot.group_id.clone(),
        }
    }
}

impl Usage {
    /// `None` for a MAAS machine.
    pub fn of(machine: &Machine, estate: &Estate) -> Option<Usage> {
        let (server, nova) = machine.server().zip(estate.nova())?;
        Some(Usage { shape: server.shape.clone(), needs: Boot::of_server(server, nova).needs })
    }
}
