//! Who is logged in to the web UI, and what each websocket has been sent.

use std::collections::{BTreeMap, HashMap};

use super::records::{Machine, VmHost};

#[derive(Clone, Debug, Default)]
pub struct Sessions {
    /// The user of each session, by its cookie.
    pub users: HashMap<String, String>,
    pub sockets: HashMap<u64, Socket>,
    /// Numbers both sessions and sockets.
    pub last_number: u64,
}

/// A push is sent for whatever differs from these copies.
#[derive(Clone, Debug)]
pub struct Socket {
    pub session: String,
    /// The machines that it has listed, by system id.
    pub machines: BTreeMap<String, Machine>,
    /// Every VM host by id, with the number of its VMs.
    pub hosts: BTreeMap<u64, (VmHost, usize)>,
}
