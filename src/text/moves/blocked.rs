//! Why a server cannot move, and what would help.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::estate::Text;
use crate::placement::planner::moves::{Barrier, Blocked, Caution, Hardware, Help, Limit, LimitedBy, Method, Obstacle};

impl Blocked {
    /// Empty, or sentences with a space before each.
    pub fn next_steps(&self) -> String {
        let own = match &self.obstacle {
            Obstacle::HostsHidden => "Ask an admin.",
            Obstacle::Locked { .. } => "Unlock it first.",
            Obstacle::TaskUnderWay { .. } => "Try again when that has ended.",
            Obstacle::Status { status } => match status.as_str() {
                "SUSPENDED" => "Resume it first.",
                "RESCUE" => "Unrescue it first.",
                "VERIFY_RESIZE" => "Its owner has to confirm or revert the resize first.",
                "SHELVED" => "Offload it, which takes it off its host.",
                "ERROR" => "Repair it first, or delete it.",
                _ => "Try again when it is ACTIVE or SHUTOFF.",
            },
            Obstacle::Affinity { .. } => {
                "To move the group, shelve all its members and then unshelve them. That restarts them."
            }
            Obstacle::NoHost { closest: Some((_, Barrier::NoKnownHugePages { .. })), .. } => {
                "If you know a host that has them, name it with `migrate --to`."
            }
            Obstacle::Hardware { hardware: Hardware::Accelerator, .. } => {
                "Shelve it and unshelve it. That restarts it."
            }
            _ => "",
        };
        let is_pinned = match &self.obstacle {
            Obstacle::NoHost { limits, .. } => limits.iter().any(|limit| limit.set_by == LimitedBy::Pin),
            _ => false,
        };
        let helps = self.would_help.iter().map(|help| match help {
            Help::Cold { host } => format!("A cold migration to {host} would work, and restarts it."),
            Help::MoveFirst { name, from, to, .. } => format!("{from} would take it if {name} moved to {to} first."),
            Help::Enable { host } => format!("{host} would take it, if it were enabled."),
            Help::OtherZone { zone } if is_pinned => {
                format!("Zone {zone} has room. Only shelving it and unshelving it there changes its pin.")
            }
            Help::OtherZone { zone } => format!("Zone {zone} has room, if it may go there."),
            Help::OneMoreHost { like } => format!("One more host like {like} would take it."),
        });
        [own.to_owned()].into_iter().chain(helps).filter(|it| !it.is_empty()).map(|it| format!(" {it}")).collect()
    }
}

impl Display for Obstacle {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Obstacle::HostsHidden => write!(f, "this account cannot see the hosts"),
            Obstacle::OnNoHost => write!(f, "it is on no known host"),
            Obstacle::HostDown { host } => {
                write!(f, "its host {host} is down, and Nova migrates only from a host that is up")
            }
            Obstacle::BareMetal => write!(f, "it is a bare-metal server"),
            Obstacle::Locked { reason: None } => write!(f, "it is locked"),
            Obstacle::Locked { reason: Some(reason) } => write!(f, "it is locked: {reason}"),
            Obstacle::TaskUnderWay { task } => write!(f, "Nova has a task under way on it: {task}"),
            Obstacle::Status { status } => write!(f, "Nova does not migrate a server whose status is {status}"),
            Obstacle::Hardware { hardware: Hardware::PersistentMemory, how: Method::Cold } => {
                write!(f, "a cold migration would lose the contents of its persistent memory")
            }
            Obstacle::Hardware { hardware: hardware @ Hardware::Accelerator, .. } => {
                write!(f, "{hardware} cannot be migrated")
            }
            Obstacle::Hardware { hardware, how } => write!(f, "{hardware} cannot move {how}"),
            Obstacle::NovaTooOld => write!(f, "this Nova is too old to take a host for a cold migration"),
            Obstacle::AlreadyThere { host } => write!(f, "it is already on {host}"),
            Obstacle::Affinity { group } => {
                write!(f, "it is in the affinity group {group}, and Nova moves no member to a host that has none")
            }
            Obstacle::NoHost { limits, closest } => {
                if !limits.is_empty() {
                    write!(f, "{}, and ", limits.iter().take(3).format(", and "))?;
                }
                let there = if limits.is_empty() { "" } else { " there" };
                match closest {
                    None if limits.is_empty() => write!(f, "there is no other host"),
                    None => write!(f, "no other host is there"),
                    Some((host, barrier)) => {
                        write!(f, "no host{there} takes it. The closest is {host}, which {barrier}")
                    }
                }
            }
            Obstacle::NotOnThatHost { host, barrier } => write!(f, "{host} {barrier}"),
        }
    }
}

impl Display for Hardware {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Hardware::PciDevice(alias) => write!(f, "its PCI device {alias}"),
            Hardware::EncryptedMemory => write!(f, "its encrypted memory"),
            Hardware::VirtualTpm => write!(f, "its virtual TPM"),
            Hardware::VirtualGpu => write!(f, "with this version of Nova or QEMU, its virtual GPU"),
            Hardware::PersistentMemory => write!(f, "with this version of Nova, its persistent memory"),
            Hardware::Accelerator => write!(f, "its Cyborg accelerator"),
        }
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let named = |lead: &str, names: &[Text]| (!names.is_empty()).then(|| format!("{lead} {}", names.join(" or ")));
        let parts =
            [named("in zone", &self.zones), named("in pool", &self.pools), named("out of pool", &self.not_pools)];
        let place = parts.into_iter().flatten().join(" and ");
        match &self.set_by {
            LimitedBy::Pin => write!(f, "it is pinned to zone {}", self.zones.join(", ")),
            LimitedBy::PossiblePin => write!(f, "it may be pinned to zone {}", self.zones.join(", ")),
            LimitedBy::Orchestrator(orchestrator) => write!(f, "{orchestrator} asked for it {place}"),
            LimitedBy::PolicyRule(rule) => write!(f, "the policy rule '{rule}' keeps it {place}"),
        }
    }
}

/// The rest of a sentence that starts with the host's name.
impl Display for Barrier {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let version = |packed: &u64| format!("{}.{}.{}", packed / 1_000_000, packed / 1000 % 1000, packed % 1000);
        match self {
            Barrier::Scheduler { refusal } => refusal.fmt(f),
            Barrier::OutsideLimit { limit } => write!(f, "is in the wrong place, because {limit}"),
            Barrier::OlderHypervisor { has, needed } => {
                write!(f, "has hypervisor version {} ({} or later needed to move live)", version(has), version(needed))
            }
            Barrier::NoKnownHugePages { size } => {
                write!(f, "runs no server with {size} huge pages, and no API shows whether it has any")
            }
            Barrier::OtherCell => write!(f, "is in another cell"),
            Barrier::OutsideSegment { segment } => write!(f, "lacks a network segment that it may be on ({segment})"),
            Barrier::HasGroupMember { group } => write!(f, "has another member of its server group {group}"),
            Barrier::LacksGroupMember { group } => write!(f, "has no member of its affinity group {group}"),
            Barrier::HasEvenShare { rule, most } => {
                write!(f, "is where the policy rule '{rule}' already has its even share of {most}")
            }
        }
    }
}

impl Display for Caution {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Caution::Unchecked { what } => write!(f, "Nova may refuse the host. This was not checked: {what}."),
            Caution::BreaksSoftPolicy { group } => {
                write!(f, "No host with room keeps to the soft policy of its group {group}.")
            }
            Caution::Locked { reason: None } => {
                write!(f, "It is locked. Nova lets an admin migrate it, and it stays locked.")
            }
            Caution::Locked { reason: Some(reason) } => {
                write!(f, "It is locked: {reason}. Nova lets an admin migrate it, and it stays locked.")
            }
            Caution::FailedBefore => write!(f, "A move between these two hosts failed within the last hour."),
        }
    }
}
