//! The page of `capacity`: what the loss of a host or a zone would mean.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::estate::CloudKind;
use crate::estate::words::counted;
use crate::placement::planner::{Capacity, Loss, Losses, LostGroup, StuckReason};
use crate::text::PLAIN;
use crate::text::page::{Page, sentence};
use crate::text::words::few;

impl Display for StuckReason {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            StuckReason::PinnedToLostZone => write!(f, "pinned to this zone"),
            StuckReason::ServerGroup { group } => write!(f, "server group {group} allows no host that has room"),
            StuckReason::NoRoom { zone: Some(zone) } => write!(f, "pinned to {zone}, where no suitable host has room"),
            StuckReason::NoRoom { zone: None } => write!(f, "no suitable host has room"),
        }
    }
}

impl Display for LostGroup {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let LostGroup { name, lost, members } = self;
        match (lost == members, members) {
            (true, 1) => write!(f, "{name} loses its only machine"),
            (true, _) => write!(f, "{name} loses all its {members} machines"),
            (false, _) => write!(f, "{name} loses its majority ({lost} of {members})"),
        }
    }
}

impl Page<'_> {
    pub fn losses_summary(&mut self, capacity: &Capacity) {
        let theme = self.theme;
        let losses = match &capacity.losses {
            Ok(losses) => losses,
            Err(reason) => {
                return self.bullet(
                    (theme.warning, "?"),
                    &format!("The loss of a host or zone was not checked. {}", sentence(&reason.to_string())),
                );
            }
        };
        for (noun, all) in
            [("host", &losses.hosts), ("zone", &losses.zones)].into_iter().filter(|(_, all)| !all.is_empty())
        {
            let (harm, count): (_, fn(&&Loss) -> bool) = match capacity.kind {
                CloudKind::OpenStack => {
                    ("some of their servers would have nowhere to go", |loss| !loss.stuck.is_empty())
                }
                CloudKind::Maas => ("an application or a control plane would go down", |loss| !loss.groups.is_empty()),
            };
            let mut reasons = all.iter().flat_map(|loss| &loss.stuck).map(|server| &server.reason).peekable();
            if reasons.peek().is_some() && reasons.all(|reason| *reason == StuckReason::PinnedToLostZone) {
                let text = "If any one zone fails, other zones have room for its servers, except those pinned to it.";
                self.bullet((theme.warning, "▲"), text);
                continue;
            }
            match (all.iter().filter(count).count(), capacity.kind) {
                (0, CloudKind::OpenStack) => self.bullet(
                    (theme.good, "✔"),
                    &format!("If any one {noun} fails, other hosts have room for its servers."),
                ),
                // Without exports, no application is known. So nothing is promised.
                (0, CloudKind::Maas) => {}
                (some, CloudKind::Maas | CloudKind::OpenStack) => {
                    let text = format!("{some} of {} in use cannot fail safely: {harm}.", counted(all.len(), noun));
                    self.bullet((theme.misplaced, "✖"), &text)
                }
            }
        }
    }

    pub(super) fn losses(&mut self, losses: &Losses, kind: CloudKind, most_listed: usize) {
        let host = match kind {
            CloudKind::Maas => "VM host",
            CloudKind::OpenStack => "host",
        };
        for (noun, all) in [(host, &losses.hosts), ("zone", &losses.zones)] {
            let harmful = all.iter().filter(|loss| !loss.stuck.is_empty() || !loss.lost.is_empty()).collect_vec();
            if !harmful.is_empty() {
                self.section(&format!("If one {noun} fails"));
                harmful.iter().take(most_listed).for_each(|loss| self.loss(loss));
                self.left_out(harmful.len().saturating_sub(most_listed));
            }
        }
    }

    fn loss(&mut self, loss: &Loss) {
        let theme = self.theme;
        let is_serious = !loss.stuck.is_empty() || !loss.groups.is_empty();
        let mark = if is_serious { theme.misplaced.of("    ✖ ") } else { theme.dim.of("    · ") };
        let text = match loss.stuck.len() {
            0 => format!("{} lost: {}", counted(loss.lost.len(), "machine"), few(&loss.lost)),
            stuck => format!("{stuck} of {} would have nowhere to go", counted(loss.machines, "server")),
        };
        self.hang([mark, theme.title.of(format!("{}  ", loss.name))], PLAIN, &text);
        let by_reason = loss.stuck.iter().into_group_map_by(|server| &server.reason);
        for reason in loss.stuck.iter().map(|server| &server.reason).unique() {
            let names = few(by_reason[reason].iter().map(|server| &server.name));
            self.hang([PLAIN.of("        ")], PLAIN, &format!("{names}: {reason}"));
        }
        if !loss.groups.is_empty() {
            self.hang([PLAIN.of("        ")], PLAIN, &few(&loss.groups));
        }
    }
}
