//! The scheduler's settings, from nova.conf. The file holds passwords, so nothing else is kept or quoted.

use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;

use super::Error;
use super::input::{MAX_FILE_BYTES, read_text, switch};
use crate::estate::{Scheduler, Text, words};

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

pub fn scheduler(path: &Path) -> Result<Scheduler, Error> {
    let text = read_text(path, MAX_FILE_BYTES)?;
    let options = Options::of(&text).map_err(|(line, problem)| Error::in_file(path, line, problem))?;
    options.scheduler().map_err(|error| Error::in_file(path, None, error))
}

/// Refuses a misspelt multiplier in the config file, which would otherwise do nothing.
pub fn checked(scheduler: &Scheduler) -> Result<Scheduler, Error> {
    for (name, value) in &scheduler.multipliers {
        if !MULTIPLIERS.contains(&name.as_str()) {
            return Err(Error::new(words::no_such("multiplier", name, MULTIPLIERS)));
        }
        if !value.is_finite() {
            return Err(Error::new(format!("{name} must be a number")));
        }
    }
    Ok(scheduler.clone())
}

/// Values by lower-case section and name. As in Nova, the last one wins.
struct Options<'a>(HashMap<(String, &'a str), String>);

impl<'a> Options<'a> {
    /// Nova's dialect has no escapes and no trailing comments, so a general INI parser would misread some lines.
    fn of(text: &'a str) -> Result<Self, (Option<usize>, &'static str)> {
        let (mut options, mut section, mut last) = (HashMap::<_, String>::new(), None, None);
        for (line, number) in text.lines().map(str::trim_end).zip(1..) {
            if line.is_empty() {
                last = None;
            } else if line.trim_start().starts_with(['#', ';']) {
                continue;
            } else if line.starts_with([' ', '\t']) {
                let value = last.as_ref().and_then(|key| options.get_mut(key));
                value.ok_or((Some(number), "an indented line must continue a value"))?.push_str(line);
            } else if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                (section, last) = (Some(name.to_lowercase()), None);
            } else {
                let option = line.split_once(['=', ':']).filter(|_| !line.starts_with('['));
                let (name, value) = option.ok_or((Some(number), "expected a [section] or NAME = VALUE"))?;
                let section =
                    section.clone().ok_or((Some(number), "no [section] comes first, so it is not a nova.conf"))?;
                options.insert(last.insert((section, name.trim_end())).clone(), value.to_owned());
            }
        }
        section.map(|_| Options(options)).ok_or((None, "it has no [section], so it is not a nova.conf"))
    }

    fn text(&self, section: &str, name: &'a str) -> Option<&str> {
        let value = self.0.get(&(section.to_owned(), name))?.trim();
        let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        within('"').or(within('\'')).or(Some(value))
    }

    fn filled(&self, section: &str, name: &'a str) -> Option<&str> {
        self.text(section, name).filter(|value| !value.is_empty())
    }

    fn switch(&self, name: &'a str) -> Result<bool, Error> {
        self.filled("scheduler", name).map_or(Ok(false), |value| switch(name, value))
    }

    fn number<T: FromStr>(&self, name: &'a str) -> Result<Option<T>, Error> {
        let number = self.filled("filter_scheduler", name).map(str::parse).transpose();
        number.map_err(|_| Error::new(format!("{name} must be a number")))
    }

    fn filters(&self) -> Result<Option<Vec<Text>>, Error> {
        let Some(list) = self.text("filter_scheduler", "enabled_filters") else { return Ok(None) };
        let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        if !names.clone().all(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))) {
            return Err(Error::new("enabled_filters must be filter names with commas between, and no comment after"));
        }
        Ok(Some(names.map(Text::from).collect()))
    }

    fn scheduler(&self) -> Result<Scheduler, Error> {
        let inventory = Scheduler::default();
        let multipliers =
            MULTIPLIERS.map(|name| Some(self.number(name).transpose()?.map(|value| (name.into(), value))));
        checked(&Scheduler {
            enabled_filters: self.filters()?.unwrap_or(inventory.enabled_filters),
            limit_tenants_to_placement_aggregate: self.switch("limit_tenants_to_placement_aggregate")?,
            placement_aggregate_required_for_tenants: self.switch("placement_aggregate_required_for_tenants")?,
            enable_isolated_aggregate_filtering: self.switch("enable_isolated_aggregate_filtering")?,
            default_schedule_zone: self.filled("default", "default_schedule_zone").map(Text::from),
            host_subset_size: self.number("host_subset_size")?.unwrap_or(inventory.host_subset_size),
            max_instances_per_host: self.number("max_instances_per_host")?.unwrap_or(inventory.max_instances_per_host),
            multipliers: multipliers.into_iter().flatten().collect::<Result<_, _>>()?,
        })
    }
}
