//! Any request as the parameters of an allocate call.

use itertools::Itertools;

use crate::estate::words::{exact_size, suggestion};
use crate::estate::{Maas, Text};
use crate::placement::{Draft, Halt, Query};
use crate::request::{ALLOCATE_KEYS, Directive, RequestKind};

/// Accepted, and no constraint.
const OPTIONS: [&str; 9] =
    ["comment", "agent_name", "bridge_all", "bridge_type", "bridge_stp", "bridge_fd", "dry_run", "verbose", "op"];

/// All the values of one parameter.
pub(super) struct Clause {
    pub key: &'static str,
    pub values: Vec<Text>,
    /// As the user wrote it.
    pub label: Text,
}

#[derive(Default)]
pub(super) struct Clauses {
    pub constraints: Vec<Clause>,
    /// To be kept in a strict command.
    pub options: Vec<String>,
}

impl Clause {
    /// What MAAS reads of a parameter that takes one value.
    pub fn last(&self) -> &str {
        self.values.last().map_or("", Text::as_str)
    }
}

impl Clauses {
    pub fn get(&self, key: &str) -> Option<&Clause> {
        self.constraints.iter().find(|clause| clause.key == key)
    }

    pub fn values(&self, key: &str) -> &[Text] {
        self.get(key).map_or(&[], |clause| &clause.values)
    }

    /// Whether `name` passes a parameter and its `not_` form.
    pub fn admit(&self, key: &str, not_key: &str, name: &Text) -> bool {
        self.get(key).is_none_or(|clause| clause.values.contains(name)) && !self.values(not_key).contains(name)
    }

    fn add<T: Into<Text>>(&mut self, key: &'static str, label: String, values: impl IntoIterator<Item = T>) {
        let values = values.into_iter().map(Into::into).collect_vec();
        if !values.is_empty() {
            self.constraints.push(Clause { key, values, label: label.into() });
        }
    }
}

pub(super) fn of(query: &Query, maas: &Maas, draft: &mut Draft) -> Result<Clauses, Halt> {
    match query.ask {
        RequestKind::Allocate { params, .. } => pasted(params, draft),
        _ => lowered(query, maas, draft),
    }
}

fn pasted(params: &[(Text, Text)], draft: &mut Draft) -> Result<Clauses, Halt> {
    let mut clauses = Clauses::default();
    for name in params.iter().map(|(name, _)| name).unique() {
        let values = params.iter().filter(|(key, _)| key == name).map(|(_, value)| value);
        let words = values.clone().map(|value| format!("{name}={value}"));
        match ALLOCATE_KEYS.into_iter().find(|key| name == key) {
            Some(key) => clauses.add(key, words.collect_vec().join(" "), values.cloned()),
            None if name == "dry_run" => draft.warn("dry_run is no preview: with nothing Ready, it composes a real VM"),
            None if OPTIONS.contains(&name.as_str()) => clauses.options.extend(words),
            None => {
                let hint = match name.as_str() {
                    "cores" | "cpu" => "; did you mean cpu_count?".into(),
                    "spaces" | "space" => "; ask with interfaces=0:space=NAME".into(),
                    _ => suggestion(name, ALLOCATE_KEYS),
                };
                return Err(Halt::invalid(format!("MAAS has no constraint '{name}'{hint}"), name));
            }
        }
    }
    Ok(clauses)
}

/// What Juju sends, with a pool besides.
fn lowered(query: &Query, maas: &Maas, draft: &mut Draft) -> Result<Clauses, Halt> {
    let (requirements, mut clauses) = (query.requirements, Clauses::default());
    let listed = |key: &str, names: &[Text]| format!("{key}={}", names.join(","));
    let negated = |key: &str, names: &[Text]| format!("{key}=^{}", names.join(",^"));
    match query.directive() {
        Some(Directive::SystemId(id)) if requirements.must_be_vm => {
            return Err(Halt::invalid("virt-type=virtual-machine cannot go with system-id=", id));
        }
        Some(to @ Directive::SystemId(id)) => clauses.add("system_id", to.to_string(), [id.clone()]),
        Some(to @ Directive::Hostname(name)) => clauses.add("name", to.to_string(), [name.clone()]),
        _ => {}
    }
    let zones = query.zones();
    if zones.is_empty() && !requirements.zones.is_empty() {
        draft.warn("zones= is not enforced: Juju sends no zone with a hostname or system id");
    }
    let zone_key = if matches!(query.directive(), Some(Directive::Zone(_))) { "zone" } else { "zones" };
    clauses.add("zone", listed(zone_key, zones), zones.to_vec());
    clauses.add("pool", listed("pool", &requirements.pools.wanted), requirements.pools.wanted.clone());
    clauses.add("not_in_pool", negated("pool", &requirements.pools.shunned), requirements.pools.shunned.clone());
    clauses.add("tags", listed("tags", &requirements.tags.wanted), requirements.tags.wanted.clone());
    clauses.add("not_tags", negated("tags", &requirements.tags.shunned), requirements.tags.shunned.clone());
    clauses.add("arch", listed("arch", requirements.arch.as_slice()), requirements.arch.clone());
    if let Some(cores) = requirements.cores {
        clauses.add("cpu_count", format!("cores={cores}"), [cores.to_string()]);
    }
    if let Some(mib) = requirements.mem_mib {
        clauses.add("mem", format!("mem={}", exact_size(mib)), [mib.to_string()]);
    }
    if let Some(mib) = requirements.root_disk_mib {
        // Juju sends GiB, and MAAS reads the same figure as GB.
        clauses.add("storage", format!("root-disk={}", exact_size(mib)), [format!("root:{}", mib.div_ceil(1024))]);
    }
    let (wanted, shunned) = (&requirements.spaces.wanted, &requirements.spaces.shunned);
    if let Some(both) = wanted.iter().find(|space| shunned.contains(space)) {
        return Err(Halt::invalid(format!("space {both} is both required and excluded"), both));
    }
    let interfaces =
        wanted.iter().unique().enumerate().map(|(label, space)| format!("{label}:space={space}")).join(";");
    clauses.add("interfaces", listed("spaces", wanted), Text::from(interfaces).filled());
    clauses.add("not_subnets", negated("spaces", shunned), shunned.iter().map(|space| format!("space:{space}")));
    if maas.spaces.is_none() && !requirements.spaces.is_empty() {
        draft.note("the names of the spaces were not checked: their list could not be read");
    }
    if let Some(flavor) = &requirements.flavor {
        draft.warn(format!("Juju ignores instance-type={flavor} on MAAS"));
    }
    Ok(clauses)
}
