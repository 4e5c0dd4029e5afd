//! A request put to one estate, with each tool's meaning of its directives settled.

use std::sync::LazyLock;

use itertools::Itertools;

use super::{Context, Halt};
use crate::estate::{CloudKind, Estate, Text};
use crate::request::{Directive, Request, RequestKind, Requirements, Spread};

static NO_WISH: LazyLock<Requirements> = LazyLock::new(Requirements::default);

pub(super) struct Query<'a> {
    pub request: &'a Request,
    pub ask: &'a RequestKind,
    /// Empty for a `maas` command.
    pub requirements: &'a Requirements,
    pub estate: &'a Estate,
    pub known: Context<'a>,
    /// The directives that name a machine that is already there.
    pub on_existing: Vec<&'a Directive>,
    /// For each machine that the cloud is asked for, its directive.
    pub new_machines: Vec<Option<&'a Directive>>,
}

impl<'a> Query<'a> {
    pub fn new(request: &'a Request, estate: &'a Estate, known: Context<'a>) -> Result<Self, Halt> {
        let requirements = request.requirements().unwrap_or(&NO_WISH);
        if !request.suits(estate.kind()) {
            let (other, key) = match estate.kind() {
                CloudKind::Maas => (CloudKind::OpenStack, requirements.openstack_key()),
                CloudKind::OpenStack => (CloudKind::Maas, requirements.maas_key()),
            };
            let key = key.filter(|_| matches!(request.ask, RequestKind::Line(_)));
            let message = format!("{} is only for {}", key.unwrap_or("this command"), other.name());
            return Err(Halt::invalid(message, key.unwrap_or_default()));
        }
        let in_turn = matches!(request.ask, RequestKind::Juju(_));
        let directives =
            (0..requirements.count()).map(|turn| requirements.directives.get(if in_turn { turn } else { 0 }));
        let (on_existing, new_machines): (Vec<_>, _) =
            directives.partition(|to| to.is_some_and(Directive::is_existing));
        let on_existing = on_existing.into_iter().flatten().collect();
        Ok(Query { request, ask: &request.ask, requirements, estate, known, on_existing, new_machines })
    }

    pub fn is_juju(&self) -> bool {
        matches!(self.ask, RequestKind::Juju(_))
    }

    /// The directive that all the new machines share.
    pub fn directive(&self) -> Option<&'a Directive> {
        self.new_machines.iter().copied().all_equal_value().ok().flatten()
    }

    /// The zones that every new machine is confined to. Empty when there are none.
    pub fn zones(&self) -> &'a [Text] {
        match self.directive() {
            Some(Directive::Zone(zone) | Directive::ComputeHost { zone: Some(zone), .. }) => std::slice::from_ref(zone),
            // Juju sends no zone with a hostname or system id.
            Some(Directive::Hostname(_) | Directive::SystemId(_)) => &[],
            _ => &self.requirements.zones,
        }
    }

    pub fn spread(&self) -> Spread {
        // Juju cannot ask for a pool, so whoever does is not Juju.
        let several_on_maas = self.requirements.count() > 1
            && self.estate.kind() == CloudKind::Maas
            && self.requirements.pools.is_empty();
        let by_juju =
            self.is_juju() || several_on_maas || !self.requirements.zones.is_empty() || self.requirements.app.is_some();
        self.requirements.spread.unwrap_or(if by_juju { Spread::Juju } else { Spread::None })
    }

    /// Checks the zones that it names against those that the cloud would accept.
    pub fn check_zones(&self, available: &[Text]) -> Result<(), Halt> {
        let directed = self.new_machines.iter().flatten().filter_map(|directive| match directive {
            Directive::Zone(zone) | Directive::ComputeHost { zone: Some(zone), forced: false, .. } => Some(zone),
            _ => None,
        });
        let (listed, mut directed) = (&self.requirements.zones, directed.dedup());
        if let Some(zone) = directed.clone().chain(listed).find(|zone| !available.contains(zone)) {
            return Err(match self.estate.zones.contains(zone) {
                true => Halt::invalid(format!("zone {zone} is not available: it has no enabled host"), zone),
                false => Halt::no_such("zone", zone, available),
            });
        }
        match directed.find(|zone| !listed.is_empty() && !listed.contains(zone)) {
            Some(zone) => {
                Err(Halt::no_fit(format!("zone={zone} conflicts with zones={}: no zone meets both", listed.join(","))))
            }
            None => Ok(()),
        }
    }
}
