//! The scheduler's settings, from nova.conf. The file holds passwords, so nothing else is kept or quoted.

use std::path::PathBuf;
use std::str::FromStr;

use itertools::Itertools;

use super::error::{Error, NameKind, Problem};
use super::oslo::{DEFAULT, Entry, Files, Key};
use super::values::boolean;
use crate::estate::{Blazar, Coverage, PciAlias, Scheduler, Text};

const SCHEDULER: &str = "scheduler";
const FILTERS: &str = "filter_scheduler";
const BLAZAR: &str = "blazar:physical:host";

const MULTIPLIERS: [&str; 12] = [
    "ram_weight_multiplier",
    "cpu_weight_multiplier",
    "disk_weight_multiplier",
    "io_ops_weight_multiplier",
    "pci_weight_multiplier",
    "soft_affinity_weight_multiplier",
    "soft_anti_affinity_weight_multiplier",
    "build_failure_weight_multiplier",
    "cross_cell_move_weight_multiplier",
    "hypervisor_version_weight_multiplier",
    "num_instances_weight_multiplier",
    "image_props_weight_multiplier",
];

/// Options of `[filter_scheduler]`, each with the name that it once had in `[DEFAULT]`.
const RENAMED: [(&str, &str); 3] = [
    ("enabled_filters", "scheduler_default_filters"),
    ("weight_classes", "scheduler_weight_classes"),
    ("host_subset_size", "scheduler_host_subset_size"),
];

/// Options of `[filter_scheduler]` that once had the same name in `[DEFAULT]`.
const MOVED: [&str; 10] = [
    "max_io_ops_per_host",
    "max_instances_per_host",
    "ram_weight_multiplier",
    "disk_weight_multiplier",
    "io_ops_weight_multiplier",
    "isolated_images",
    "isolated_hosts",
    "restrict_isolated_hosts_to_isolated_images",
    "aggregate_image_properties_isolation_namespace",
    "aggregate_image_properties_isolation_separator",
];

/// These are in the scheduler's sections, but are often set on compute nodes too.
const ALSO_ON_COMPUTE_NODES: [&str; 2] = ["track_instance_changes", "discover_hosts_in_cells_interval"];

/// Reads files and folders in order, and later ones win. `None` if there are no paths.
pub fn scheduler(paths: &[PathBuf]) -> Result<Option<Scheduler>, Error> {
    if paths.is_empty() {
        return Ok(None);
    }
    let files = Files::read(paths)?;
    let with_old_names = Options { files: &files, takes_old_names: true }.scheduler()?;
    let without = Options { files: &files, takes_old_names: false }.scheduler()?;
    let without_old_names = (without != with_old_names).then(|| Box::new(without));
    Ok(Some(Scheduler { without_old_names, ..with_old_names }))
}

/// The settings in the config file. A misspelt multiplier is refused, because it would do nothing.
pub fn checked(scheduler: &Scheduler) -> Result<Scheduler, Problem> {
    for (name, value) in &scheduler.multipliers {
        if !MULTIPLIERS.contains(&name.as_str()) {
            return Err(Problem::unknown(NameKind::Multiplier, name, MULTIPLIERS));
        }
        if !value.is_finite() {
            return Err(Problem::NotANumber(name.clone()));
        }
    }
    Ok(Scheduler { coverage: Coverage::Full, without_old_names: None, ..scheduler.clone() })
}

/// Each pair is an option's name in `[filter_scheduler]` and its old name in `[DEFAULT]`.
fn old_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    RENAMED.into_iter().chain(MOVED.map(|name| (name, name)))
}

struct Options<'a> {
    files: &'a Files,
    takes_old_names: bool,
}

impl Options<'_> {
    fn scheduler(&self) -> Result<Scheduler, Error> {
        let mut settings = Scheduler { coverage: self.coverage(), ..Scheduler::default() };
        // Each field has the name of its option.
        macro_rules! read {
            ($target:expr, $section:expr, $($field:ident as $parse:expr),+) => {
                $(if let Some(value) = self.get(($section, stringify!($field)), $parse)? {
                    $target.$field = value;
                })+
            };
        }
        read!(settings, DEFAULT, default_schedule_zone as optional_text);
        read!(settings, "workarounds", skip_hypervisor_version_check_on_lm as flag);
        read!(
            settings,
            SCHEDULER,
            limit_tenants_to_placement_aggregate as flag,
            placement_aggregate_required_for_tenants as flag,
            enable_isolated_aggregate_filtering as flag,
            image_metadata_prefilter as flag,
            query_placement_for_image_type_support as flag,
            query_placement_for_routed_network_aggregates as flag,
            max_placement_results as number
        );
        read!(
            settings,
            FILTERS,
            enabled_filters as class_names,
            weight_classes as class_names,
            host_subset_size as number,
            max_instances_per_host as number,
            max_io_ops_per_host as number,
            pci_in_placement as flag,
            image_properties_default_architecture as optional_text,
            image_props_weight_setting as list,
            aggregate_image_properties_isolation_namespace as optional_text,
            aggregate_image_properties_isolation_separator as text,
            isolated_hosts as list,
            isolated_images as list,
            restrict_isolated_hosts_to_isolated_images as flag
        );
        let blazar: &mut Blazar = &mut settings.blazar;
        read!(
            blazar,
            BLAZAR,
            aggregate_freepool_name as text,
            allow_preemptibles as flag,
            preemptible_aggregate as text,
            blazar_owner as text,
            blazar_az_prefix as text
        );
        for name in MULTIPLIERS {
            settings.multipliers.extend(self.get((FILTERS, name), finite_number)?.map(|value| (name.into(), value)));
        }
        settings.pci_aliases = self.pci_aliases()?;
        Ok(settings)
    }

    fn get<T>(&self, key: Key, parse: fn(&str, &str) -> Parsed<T>) -> Result<Option<T>, Error> {
        let old = old_names().find(|(name, _)| self.takes_old_names && key == (FILTERS, *name));
        let keys = [key].into_iter().chain(old.map(|(_, old)| (DEFAULT, old))).collect_vec();
        let Some(entry) = self.files.last(&keys) else { return Ok(None) };
        parse(entry.key().1, self.files.value_of(entry)?).map_err(|problem| entry.error(problem))
    }

    /// The option repeats, and the aliases of all the files add up.
    fn pci_aliases(&self) -> Result<Vec<PciAlias>, Error> {
        let is_alias = |entry: &&Entry| matches!(entry.key(), ("pci", "alias") | (DEFAULT, "pci_alias"));
        let aliases = self.files.entries().filter(is_alias).filter(|entry| !entry.value().is_empty());
        aliases
            .map(|entry| serde_json::from_str(entry.value()).map_err(|_| entry.error(Problem::NotAPciAlias)))
            .collect()
    }

    fn coverage(&self) -> Coverage {
        let is_for_scheduler = |entry: &Entry| match entry.key() {
            (SCHEDULER | FILTERS | BLAZAR, name) => !ALSO_ON_COMPUTE_NODES.contains(&name),
            (DEFAULT, name) => old_names().any(|(_, old)| self.takes_old_names && name == old),
            _ => false,
        };
        if self.files.entries().any(is_for_scheduler) { Coverage::Full } else { Coverage::NoSchedulerOptions }
    }
}

/// `None` leaves the option at its default.
type Parsed<T> = Result<Option<T>, Problem>;

fn text(_: &str, value: &str) -> Parsed<Text> {
    Ok(Some(value.into()))
}

fn optional_text(_: &str, value: &str) -> Parsed<Option<Text>> {
    Ok(Some(Text::from(value).filled()))
}

fn flag(name: &str, value: &str) -> Parsed<bool> {
    (!value.is_empty()).then(|| boolean(name, value)).transpose()
}

fn number<T: FromStr>(name: &str, value: &str) -> Parsed<T> {
    (!value.is_empty()).then(|| value.parse().map_err(|_| Problem::NotANumber(name.into()))).transpose()
}

fn finite_number(name: &str, value: &str) -> Parsed<f64> {
    let parsed = number::<f64>(name, value)?;
    if parsed.is_none_or(f64::is_finite) { Ok(parsed) } else { Err(Problem::NotANumber(name.into())) }
}

fn list(_: &str, value: &str) -> Parsed<Vec<Text>> {
    Ok(Some(value.split(',').filter_map(|item| Text::from(item.trim()).filled()).collect()))
}

fn class_names(name: &str, value: &str) -> Parsed<Vec<Text>> {
    let names = list(name, value)?;
    let is_class = |name: &Text| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    if names.iter().flatten().all(is_class) { Ok(names) } else { Err(Problem::NotAListOfNames(name.into())) }
}
