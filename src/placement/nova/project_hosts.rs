//! The hosts that the scheduler lets each project use. They are worked out once, and not for each of its flavors.

use foldhash::{HashMap, HashSet};

use super::{filters, settings};
use crate::estate::{Estate, TENANT_FILTER, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::filter::HostFilters;
use crate::request::Requirements;

pub(in crate::placement) struct ProjectHosts<'a> {
    estate: &'a Estate,
    runs_tenant_filter: bool,
    /// The scheduler tells projects apart only by the ids in aggregates' metadata.
    in_metadata: HashSet<&'a str>,
    /// By the project, if there is one, and its id, if that is in the metadata.
    known: HashMap<Option<Option<&'a Text>>, ProjectKind>,
    /// For each kind, one of its projects, and by host position whether it may use the host.
    kinds: Vec<(Option<&'a Text>, Vec<bool>)>,
}

/// It is equal for projects that may use the same hosts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::placement) struct ProjectKind(usize);

impl<'a> ProjectHosts<'a> {
    pub fn new(estate: &'a Estate) -> ProjectHosts<'a> {
        let settings =
            estate.nova().map(|it| settings::of(it, &Requirements::default(), &mut AnswerBuilder::trial()).0);
        let aggregates = estate.nova().into_iter().flat_map(|nova| &nova.aggregates);
        let values = aggregates.flat_map(|aggregate| aggregate.metadata.values());
        ProjectHosts {
            estate,
            runs_tenant_filter: settings.is_some_and(|settings| settings.runs(TENANT_FILTER)),
            in_metadata: values.flat_map(|value| value.split(',').map(str::trim)).collect(),
            known: HashMap::default(),
            kinds: Vec::new(),
        }
    }

    pub fn kind_of(&mut self, project: Option<&'a Text>) -> ProjectKind {
        let named = project.map(|project| self.in_metadata.contains(project.as_str()).then_some(project));
        *self.known.entry(named).or_insert_with(|| {
            let (hosts, mut filters) = (&self.estate.hosts, HostFilters::new());
            if let Some((nova, project)) = self.estate.nova().zip(project) {
                filters::add_project(&mut filters, hosts, nova, project, self.runs_tenant_filter);
            }
            self.kinds.push((project, (0..hosts.len()).map(|at| filters.failures(at) == 0).collect()));
            ProjectKind(self.kinds.len() - 1)
        })
    }

    pub fn example(&self, kind: ProjectKind) -> Option<&'a Text> {
        self.kinds[kind.0].0
    }

    pub fn may_use(&self, kind: ProjectKind, host: usize) -> bool {
        self.kinds[kind.0].1[host]
    }
}
