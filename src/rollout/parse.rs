//! Tells the kinds of plan file apart.

use itertools::Itertools;

use super::error::{Cause, Error, MAX_MACHINES, OtherFile};
use super::file::{Context, PlanFile};
use super::steps::{Format, Rollout};
use super::{bundle, cluster_api, lines, terraform};
use crate::intent;
use crate::intent::document::Keys;

/// How the lines start that show a file to be something else.
const OTHER_FILES: [(&str, OtherFile); 9] = [
    ("PK\u{3}\u{4}", OtherFile::TerraformArchive),
    ("resource \"", OtherFile::TerraformSource),
    ("provider \"", OtherFile::TerraformSource),
    ("module \"", OtherFile::TerraformSource),
    ("variable \"", OtherFile::TerraformSource),
    ("terraform {", OtherFile::TerraformSource),
    ("Terraform will perform", OtherFile::TerraformLog),
    ("OpenTofu will perform", OtherFile::TerraformLog),
    ("{\"@level\"", OtherFile::TerraformLog),
];

impl Rollout {
    pub fn parse(file: PlanFile, context: Context) -> Result<Rollout, Error> {
        let format = format_of(file)?.ok_or_else(|| file.error(Cause::Empty))?;
        for &other in context.more_files {
            let can_span = matches!(format, Format::JujuBundle | Format::ClusterApi);
            if !can_span || format_of(other)?.is_some_and(|other| other != format) {
                return Err(other.error(Cause::MixedKinds));
            }
        }
        let files = [&[file], context.more_files].concat();
        let rollout = match format {
            Format::Terraform => terraform::parse(file),
            Format::JujuBundle => bundle::parse(&files, context.imports),
            Format::ClusterApi => cluster_api::parse(&files, context.imports),
            Format::Lines => lines::parse(file, context),
        }?;
        if rollout.machines() > MAX_MACHINES { Err(file.error(Cause::TooManyMachines)) } else { Ok(rollout) }
    }
}

/// `None` if it holds nothing but comments.
fn format_of(file: PlanFile) -> Result<Option<Format>, Error> {
    let text = file.content()?;
    let other = |line: &str| OTHER_FILES.iter().find(|(start, _)| line.starts_with(start));
    if let Some((_, other)) = text.lines().find_map(other) {
        return Err(file.error(Cause::NotAPlan(*other)));
    }
    let Some(first) = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')) else {
        return Ok(None);
    };
    let starts_with_key = first.split_whitespace().next().is_some_and(|word| word.ends_with(':'));
    if !starts_with_key && !first.starts_with(['{', '[', '%']) && !first.starts_with("---") {
        // A tool may have printed a warning before its JSON. No query starts with a brace.
        let before_json = text.lines().any(|line| line.starts_with("{\"format_version\""));
        return match before_json {
            true => Err(Cause::Document(intent::Cause::TextBeforeDocument).at(file.name, Some((1, 1)))),
            false => Ok(Some(Format::Lines)),
        };
    }
    let documents = file.documents::<Keys>()?;
    match documents.iter().map(format_by_keys).dedup().collect_vec()[..] {
        [] => Ok(None),
        [Ok(Format::Terraform)] if documents.len() > 1 => Err(file.error(Cause::MixedKinds)),
        [Ok(format)] => Ok(Some(format)),
        [Err(other), ..] => Err(file.error(Cause::NotAPlan(other))),
        _ => Err(file.error(Cause::MixedKinds)),
    }
}

fn format_by_keys(keys: &Keys) -> Result<Format, OtherFile> {
    let has = |names: &[&str]| names.iter().any(|name| keys.contains_key(*name));
    if has(&["planned_values", "resource_changes", "errored"]) {
        Ok(Format::Terraform)
    } else if has(&["format_version", "terraform_version", "lineage"]) {
        Err(OtherFile::TerraformState)
    } else if has(&["model"]) {
        Err(OtherFile::JujuStatus)
    } else if has(&["kind", "apiVersion"]) {
        Ok(Format::ClusterApi)
    } else if has(&["applications", "services", "machines", "relations", "saas", "series", "default-base"]) {
        Ok(Format::JujuBundle)
    } else {
        Err(OtherFile::Unknown)
    }
}
