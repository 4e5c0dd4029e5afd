//! A request for one estate, split into the machines that exist and those that the cloud is asked for.

use std::sync::LazyLock;

use itertools::Itertools;

use super::outcome::Outcome;
use super::reasons::{Invalid, NoFit, Noun};
use crate::estate::{CloudKind, Estate, Text};
use crate::intent::Claims;
use crate::request::{Directive, Request, RequestKind, Requirements, Spread};

static NO_REQUIREMENTS: LazyLock<Requirements> = LazyLock::new(Requirements::default);

/// What placewatch knows about the machines, beyond what the cloud reports.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub claims: &'a Claims,
    /// Whether the machine with this id has a finding.
    pub has_finding: &'a dyn Fn(&str) -> bool,
}

pub(super) struct PlacementQuery<'a> {
    pub request: &'a Request,

    /// Empty for a `maas` command.
    pub requirements: &'a Requirements,
    pub estate: &'a Estate,
    pub context: Context<'a>,
    /// The directives that name a machine that is already there.
    pub on_existing: Vec<&'a Directive>,
    /// For each machine that the cloud is asked for, its directive.
    pub new_machines: Vec<Option<&'a Directive>>,
}

impl<'a> PlacementQuery<'a> {
    pub fn new(request: &'a Request, estate: &'a Estate, context: Context<'a>) -> Result<Self, Invalid> {
        let requirements = request.requirements().unwrap_or(&NO_REQUIREMENTS);
        if !request.suits(estate.kind()) {
            let (other, key) = match estate.kind() {
                CloudKind::Maas => (CloudKind::OpenStack, requirements.openstack_key()),
                CloudKind::OpenStack => (CloudKind::Maas, requirements.maas_key()),
            };
            let key = key.filter(|_| matches!(request.kind, RequestKind::Line(_)));
            return Err(Invalid::OnlyForCloud { cloud: other, key });
        }
        let one_each = matches!(request.kind, RequestKind::Juju(_));
        let directives =
            (0..requirements.count()).map(|index| requirements.directives.get(if one_each { index } else { 0 }));
        let (on_existing, new_machines): (Vec<_>, _) =
            directives.partition(|to| to.is_some_and(Directive::is_existing));
        let on_existing = on_existing.into_iter().flatten().collect();
        Ok(PlacementQuery { request, requirements, estate, context, on_existing, new_machines })
    }

    pub fn is_juju(&self) -> bool {
        matches!(self.request.kind, RequestKind::Juju(_))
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
        // Juju cannot ask for a pool, so a request with a pool does not come from Juju.
        let several_on_maas = self.requirements.count() > 1
            && self.estate.kind() == CloudKind::Maas
            && self.requirements.pools.is_empty();
        let by_juju =
            self.is_juju() || several_on_maas || !self.requirements.zones.is_empty() || self.requirements.app.is_some();
        self.requirements.spread.unwrap_or(if by_juju { Spread::Juju } else { Spread::None })
    }

    /// Checks the zones that it names against those that the cloud would accept.
    pub fn check_zones(&self, available: &[Text]) -> Result<(), Outcome> {
        let directed = self.new_machines.iter().flatten().filter_map(|directive| match directive {
            Directive::Zone(zone) | Directive::ComputeHost { zone: Some(zone), forced: false, .. } => Some(zone),
            _ => None,
        });
        let (listed, mut directed) = (&self.requirements.zones, directed.dedup());
        if let Some(zone) = directed.clone().chain(listed).find(|zone| !available.contains(zone)) {
            return Err(match self.estate.zones.contains(zone) {
                true => Invalid::ZoneUnavailable { zone: zone.clone() }.into(),
                false => Invalid::no_such(Noun::Zone, zone, available).into(),
            });
        }
        match directed.find(|zone| !listed.is_empty() && !listed.contains(zone)) {
            Some(zone) => Err(NoFit::ZoneConflict { zone: zone.clone(), zones: listed.clone() }.into()),
            None => Ok(()),
        }
    }
}
