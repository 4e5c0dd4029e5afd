//! What each repair of Nova's or Placement's records does, and what it risks.

use std::fmt::{self, Display, Formatter};

use crate::actions::Repair;

impl Display for Repair {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Repair::DeleteAllocation { .. } => f.write_str(
                "Delete the allocation. First check that no guest with this id runs on the host, and that no other \
                 service made the allocation. If one does, the scheduler would overfill the host.",
            ),
            Repair::UnsetAllocation { is_host_down: true, .. } => f.write_str(
                "After an evacuation, Nova removes this allocation when the old host starts again. If that host will \
                 not come back, remove it now. The server keeps running, and keeps its other allocations.",
            ),
            Repair::UnsetAllocation { .. } => f.write_str(
                "Remove the allocation from the old host. The server keeps running, and keeps its other allocations. \
                 First check that no copy of it still runs there, because the scheduler will use that room.",
            ),
            Repair::HealAllocation { other_providers, .. } => write!(
                f,
                "{} The server keeps running. Run nova-manage on a controller. It fails if the host has no room left, \
                 and then another server must move first.",
                if other_providers.is_empty() {
                    "Have Nova make the allocation again."
                } else {
                    "Remove what it holds on other providers, then have Nova make the allocation again."
                }
            ),
            Repair::AllocateByHand => f.write_str(
                "Its flavor has devices, which nova-manage cannot allocate again. Find out which ones it uses, then set \
                 the whole allocation with `openstack resource provider allocation set`.",
            ),
            Repair::AwaitReclaim => f.write_str(
                "Wait. Nova frees the room after reclaim_instance_interval, if that is set on the host too. Until then \
                 its owner can restore it.",
            ),
            Repair::ForceDelete { .. } => {
                f.write_str("Delete it for good. Its local disks are lost, and it can no longer be restored.")
            }
            Repair::DiscoverHosts => f.write_str(
                "Map it, by running this on a controller. It maps every other new host too, so first disable any that \
                 is not ready for servers.",
            ),
            Repair::RenameProvider { .. } => f.write_str(
                "With the host disabled, rename the old provider, so that nova-compute can create the right one. \
                 Nothing is deleted. The new provider looks empty, and has no aggregates or custom traits. Before you \
                 enable the host, run `nova-manage placement sync_aggregates`, set the traits, and fix the \
                 no-allocation findings that will appear.",
            ),
            Repair::RestartCompute { host } => write!(
                f,
                "Restart nova-compute on {host}, which then finishes the deletion. Other servers keep running, but \
                 builds and migrations there fail."
            ),
            Repair::DeleteAgain { is_host_up: true, .. } => f.write_str(
                "Reset its state and delete it again. Its local disks are lost. Without the reset, Nova ignores the \
                 request.",
            ),
            Repair::DeleteAgain { is_host_up: false, .. } => f.write_str(
                "Delete it again. Its host is down, so Nova removes only its records and detaches its volumes. The \
                 guest may go on running until the host comes back.",
            ),
            Repair::AbortMigration { .. } => f.write_str(
                "Abort the migration. The server keeps running on its old host. A migration that has switched to \
                 post-copy cannot be aborted.",
            ),
            Repair::ConfirmResize { .. } => f.write_str(
                "If the server works, confirm the resize. That deletes its old copy, so it can no longer be reverted.",
            ),
            Repair::RevertResize { .. } => f.write_str(
                "Revert the resize. The server restarts with its old flavor on its old host. All that it has written \
                 to local disks since the resize is lost.",
            ),
        }
    }
}
