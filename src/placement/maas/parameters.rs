//! Turns any request into the parameters of an allocate call.

use itertools::Itertools;

use crate::estate::words::{closest, exact_size, shell};
use crate::estate::{CloudKind, Estate, Maas, Phase, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::funnel::Constraint;
use crate::placement::note::Note;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::Invalid;
use crate::request::{ALLOCATE_KEYS, Directive, RequestKind, escaped};

/// Parameters that MAAS accepts, but that are not constraints.
const OPTIONS: [&str; 9] =
    ["comment", "agent_name", "bridge_all", "bridge_type", "bridge_stp", "bridge_fd", "dry_run", "verbose", "op"];

/// All the values of one parameter.
pub(super) struct Parameter {
    pub key: &'static str,
    pub values: Vec<Text>,
    /// As the user wrote it.
    pub written: Text,
}

#[derive(Default)]
pub(super) struct Parameters {
    pub constraints: Vec<Parameter>,
    /// Parameters that are not constraints. A strict command repeats them.
    pub options: Vec<String>,
}

impl Parameter {
    pub fn constraint(&self) -> Constraint {
        Constraint { key: self.key, written: self.written.clone() }
    }

    /// If a parameter takes one value and is repeated, MAAS uses the last.
    pub fn last(&self) -> &str {
        self.values.last().map_or("", Text::as_str)
    }
}

impl Parameters {
    pub fn get(&self, key: &str) -> Option<&Parameter> {
        self.constraints.iter().find(|parameter| parameter.key == key)
    }

    pub fn values(&self, key: &str) -> &[Text] {
        self.get(key).map_or(&[], |parameter| &parameter.values)
    }

    /// Whether `name` passes a parameter and its `not_` form.
    pub fn admit(&self, key: &str, not_key: &str, name: &Text) -> bool {
        self.get(key).is_none_or(|parameter| parameter.values.contains(name)) && !self.values(not_key).contains(name)
    }

    fn add<T: Into<Text>>(&mut self, key: &'static str, written: String, values: impl IntoIterator<Item = T>) {
        let values = values.into_iter().map(Into::into).collect_vec();
        if !values.is_empty() {
            self.constraints.push(Parameter { key, values, written: written.into() });
        }
    }
}

pub(super) fn of(query: &PlacementQuery, maas: &Maas, builder: &mut AnswerBuilder) -> Result<Parameters, Invalid> {
    match &query.request.kind {
        RequestKind::Allocate { params, .. } => from_command(params, builder),
        RequestKind::Line(_) | RequestKind::Juju(_) | RequestKind::ServerCreate(_) | RequestKind::Bundle { .. } => {
            from_requirements(query, maas, builder)
        }
    }
}

fn from_command(params: &[(Text, Text)], builder: &mut AnswerBuilder) -> Result<Parameters, Invalid> {
    let mut parameters = Parameters::default();
    for name in params.iter().map(|(name, _)| name).unique() {
        let values = params.iter().filter(|(key, _)| key == name).map(|(_, value)| value);
        let words = values.clone().map(|value| format!("{name}={value}"));
        match ALLOCATE_KEYS.into_iter().find(|key| name == key) {
            Some(key) => parameters.add(key, shell(words), values.cloned()),
            None if name == "dry_run" => builder.note(Note::DryRunComposes),
            None if OPTIONS.contains(&name.as_str()) => parameters.options.extend(words),
            None => {
                let suggestion = match name.as_str() {
                    "cores" | "cpu" => Some("cpu_count".into()),
                    "spaces" | "space" => Some("interfaces=0:space=NAME".into()),
                    _ => closest(name, ALLOCATE_KEYS),
                };
                return Err(Invalid::UnknownParameter { name: name.clone(), suggestion });
            }
        }
    }
    Ok(parameters)
}

/// The parameters that Juju would send. Juju cannot ask for a pool, but our own line can.
fn from_requirements(query: &PlacementQuery, maas: &Maas, builder: &mut AnswerBuilder) -> Result<Parameters, Invalid> {
    let (requirements, mut parameters) = (query.requirements, Parameters::default());
    let listed = |key: &str, names: &[Text]| format!("{key}={}", escaped(&names.join(",")));
    let negated = |key: &str, names: &[Text]| format!("{key}=^{}", escaped(&names.join(",^")));
    match query.directive() {
        Some(Directive::SystemId(id)) if requirements.must_be_vm => {
            return Err(Invalid::VmWithSystemId { id: id.clone() });
        }
        Some(to @ Directive::SystemId(id)) => parameters.add("system_id", to.to_string(), [id.clone()]),
        Some(to @ Directive::Hostname(name)) => parameters.add("name", to.to_string(), [name.clone()]),
        _ => {}
    }
    let zones = query.zones();
    if zones.is_empty() && !requirements.zones.is_empty() {
        builder.note(Note::ZonesNotEnforced);
    }
    let zone_key = if matches!(query.directive(), Some(Directive::Zone(_))) { "zone" } else { "zones" };
    parameters.add("zone", listed(zone_key, zones), zones.to_vec());
    parameters.add("pool", listed("pool", &requirements.pools.wanted), requirements.pools.wanted.clone());
    parameters.add("not_in_pool", negated("pool", &requirements.pools.shunned), requirements.pools.shunned.clone());
    parameters.add("tags", listed("tags", &requirements.tags.wanted), requirements.tags.wanted.clone());
    parameters.add("not_tags", negated("tags", &requirements.tags.shunned), requirements.tags.shunned.clone());
    let default = requirements
        .default_arch
        .as_ref()
        .filter(|own| requirements.arch.is_none() && has_other_architecture(query.estate, own));
    if let Some(architecture) = default.cloned() {
        builder.note(Note::JujuDefaultArchitecture { architecture });
    }
    let arch = requirements.arch.as_ref().or(default).cloned();
    parameters.add("arch", listed("arch", arch.as_slice()), arch);
    if let Some(cores) = requirements.cores {
        parameters.add("cpu_count", format!("cores={cores}"), [cores.to_string()]);
    }
    if let Some(mib) = requirements.mem_mib {
        parameters.add("mem", format!("mem={}", exact_size(mib)), [mib.to_string()]);
    }
    if let Some(mib) = requirements.root_disk_mib {
        // Juju sends GiB, and MAAS reads the same figure as GB.
        parameters.add("storage", format!("root-disk={}", exact_size(mib)), [format!("root:{}", mib.div_ceil(1024))]);
    }
    let (wanted, shunned) = (&requirements.spaces.wanted, &requirements.spaces.shunned);
    if let Some(both) = wanted.iter().find(|space| shunned.contains(space)) {
        return Err(Invalid::SpaceRequiredAndExcluded { space: both.clone() });
    }
    let interfaces =
        wanted.iter().unique().enumerate().map(|(label, space)| format!("{label}:space={space}")).join(";");
    parameters.add("interfaces", listed("spaces", wanted), Text::from(interfaces).filled());
    parameters.add("not_subnets", negated("spaces", shunned), shunned.iter().map(|space| format!("space:{space}")));
    if maas.spaces.is_none() && !requirements.spaces.is_empty() {
        builder.note(Note::SpaceNamesNotChecked);
    }
    if let Some(flavor) = &requirements.flavor {
        builder
            .note(Note::JujuIgnores { constraint: format!("instance-type={flavor}").into(), cloud: CloudKind::Maas });
    }
    Ok(parameters)
}

/// Whether a Ready machine or a VM host has another architecture. If none has, asking for this one changes nothing.
fn has_other_architecture(estate: &Estate, wanted: &str) -> bool {
    let ready =
        estate.machines.iter().filter(|machine| machine.phase == Phase::Ready).filter_map(|machine| machine.maas());
    let of_hosts = estate.hosts.iter().filter_map(|host| host.vm_host()).flat_map(|record| &record.architectures);
    let is_other = |own: &Text| own.split('/').next().is_some_and(|family| !family.is_empty() && family != wanted);
    ready.map(|detail| &detail.architecture).chain(of_hosts).any(is_other)
}
