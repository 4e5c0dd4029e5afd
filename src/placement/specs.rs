//! The grammar of a flavor's extra specs.

use crate::estate::{Shape, Text};

pub(super) const AGGREGATE_SCOPE: &str = "aggregate_instance_extra_specs:";

/// `trait:NAME=required`, or `trait1:NAME=forbidden` for the request group `1`.
pub(super) struct TraitSpec<'a> {
    pub key: &'a Text,
    pub group: &'a str,
    pub name: &'a str,
    pub required: bool,
}

/// The group and name in a key such as `resources1:VGPU`.
pub(super) fn grouped<'a>(key: &'a str, prefix: &str) -> Option<(&'a str, &'a str)> {
    key.strip_prefix(prefix)?.split_once(':')
}

pub(super) fn traits(shape: &Shape) -> impl Iterator<Item = TraitSpec<'_>> {
    let meant = shape.specs.iter().filter(|(_, value)| **value == "required" || **value == "forbidden");
    meant.filter_map(|(key, value)| {
        grouped(key, "trait").map(|(group, name)| TraitSpec { key, group, name, required: *value == "required" })
    })
}

/// Whether a host's `value` meets `wanted`, which may start with one of Nova's operators.
pub(super) fn meets(value: &str, wanted: &str) -> bool {
    let mut words = wanted.split_whitespace();
    let (operator, operand) = (words.next().unwrap_or_default(), words.clone().next());
    let by_number = || value.parse::<f64>().ok()?.partial_cmp(&operand?.parse().ok()?);
    let by_text = || operand.map(|operand| value.cmp(operand));
    match operator {
        "=" | ">=" => by_number().is_some_and(|order| order.is_ge()),
        "<=" => by_number().is_some_and(|order| order.is_le()),
        "==" => by_number().is_some_and(|order| order.is_eq()),
        "!=" => by_number().is_some_and(|order| order.is_ne()),
        "s==" => by_text().is_some_and(|order| order.is_eq()),
        "s!=" => by_text().is_some_and(|order| order.is_ne()),
        "s<" => by_text().is_some_and(|order| order.is_lt()),
        "s<=" => by_text().is_some_and(|order| order.is_le()),
        "s>" => by_text().is_some_and(|order| order.is_gt()),
        "s>=" => by_text().is_some_and(|order| order.is_ge()),
        "<in>" => operand.is_some_and(|part| value.contains(part)),
        "<all-in>" => operand.is_some() && words.all(|part| value.contains(part)),
        "<or>" => words.step_by(2).any(|choice| choice == value),
        _ => value == wanted,
    }
}
