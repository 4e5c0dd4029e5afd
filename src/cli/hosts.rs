//! `placewatch hosts`.

use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::output::Stream;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::estate::words::counted;
use crate::estate::{HostDetail, HostRow, Inventory};
use crate::live::{Analysis, Overview};
use crate::text::page::Page;
use crate::text::words::no_such;

type Found<'a> = (&'a Analysis, HostRow);

pub async fn run(names: Vec<String>, setup: Setup) -> Result<Status> {
    setup.live.read(&Need::Everything).await;
    let (overview, output) = (setup.live.overview(), &setup.output);
    let complete = overview.is_complete();
    let found = if names.is_empty() { Ok(all(&overview)) } else { named(&overview, &names) };
    let found = found.inspect_err(|_| output.warn_about(&overview))?;
    if output.json {
        let entry = |(analysis, row): &Found| if names.is_empty() { brief(analysis, row) } else { full(analysis, row) };
        output.document(&json!({"complete": complete, "hosts": found.iter().map(entry).collect_vec()}))?;
    } else if names.is_empty() {
        output.page(Stream::Out, |page| list(page, &overview))?;
    } else {
        output.page(Stream::Out, |page| found.iter().for_each(|(analysis, row)| describe(page, analysis, row)))?;
    }
    output.warn_about(&overview);
    Ok(if complete { Status::Clean } else { Status::Error })
}

/// Those that are out of service come first.
fn rows_of(analysis: &Analysis) -> Vec<HostRow> {
    HostRow::all(&analysis.estate).sorted_by_key(|row| (row.status(), row.zone.clone(), row.name.clone())).collect()
}

fn all(overview: &Overview) -> Vec<Found<'_>> {
    overview.analyses().flat_map(|(_, it)| rows_of(it).into_iter().map(|row| (it.as_ref(), row))).collect()
}

fn named<'a>(overview: &'a Overview, names: &[String]) -> Result<Vec<Found<'a>>> {
    let mut found = Vec::new();
    for name in names {
        let count = found.len();
        for (_, analysis) in overview.analyses() {
            found.extend(HostRow::find(&analysis.estate, name).map(|row| (analysis.as_ref(), row)));
        }
        if found.len() == count {
            let known = overview.analyses().flat_map(|(_, it)| &it.estate.hosts).map(|host| &host.name).collect_vec();
            bail!(no_such(if overview.is_complete() { "host" } else { "visible host" }, name, known));
        }
    }
    Ok(found.into_iter().unique_by(|(analysis, row)| (analysis.estate.source.clone(), row.position)).collect())
}

fn list(page: &mut Page, overview: &Overview) {
    for (_, analysis) in overview.analyses() {
        let rows = rows_of(analysis);
        let states = rows.iter().map(HostRow::status).dedup_with_count().map(|(count, it)| format!("{count} {it}"));
        let summary = match (rows.len(), analysis.estate.is_complete()) {
            (0, true) => "no hosts".into(),
            (0, false) => "no hosts could be read".into(),
            (count, _) => format!("{}: {}", counted(count, "host"), states.format(", ")),
        };
        page.gap();
        page.line([page.theme.title.of(&analysis.estate.source), page.theme.dim.of(format!("  {summary}"))]);
        if !rows.is_empty() {
            page.hosts(&rows);
        }
    }
}

fn describe(page: &mut Page, analysis: &Analysis, row: &HostRow) {
    page.gap();
    page.line([page.theme.title.of(&row.name), page.theme.dim.of(format!("  on {}", analysis.estate.source))]);
    page.indented(|page| page.host(analysis, row.position, usize::MAX));
}

fn brief(analysis: &Analysis, row: &HostRow) -> Value {
    let resources = row.load.0.iter().map(|gauge| {
        (gauge.class.to_string(), json!({"used": gauge.used, "capacity": gauge.capacity, "physical": gauge.physical}))
    });
    json!({
        "source": analysis.estate.source, "id": row.id, "name": row.name, "state": row.status(),
        "reason": row.health.reason(), "health": row.health, "zone": row.zone, "pools": row.pools,
        "resources": resources.collect::<Map<_, _>>(), "vms": row.vms, "machine": row.machine,
        "hypervisor": {"type": row.hypervisor.kind, "version": row.hypervisor.number()},
    })
}

fn full(analysis: &Analysis, row: &HostRow) -> Value {
    let (estate, mut entry) = (&analysis.estate, brief(analysis, row));
    let machines = estate.guests(row.position).iter().map(|&at| &estate.machines[at]).map(|machine| {
        json!({
            "id": machine.id, "name": machine.name, "status": machine.status, "owner": estate.owner_of(machine),
            "cores": machine.cores, "memory_mib": machine.memory_mib,
            "rules": analysis.review.on(&machine.id).map(|finding| finding.rule).collect_vec(),
        })
    });
    entry["machines"] = machines.collect();
    entry["findings"] = json!(analysis.host_findings(row.position).collect_vec());
    match &estate.hosts[row.position].detail {
        HostDetail::Maas(record) => {
            entry["tags"] = json!(record.tags);
            entry["storage"] = json!(record.storage);
        }
        HostDetail::Nova(compute) => {
            entry["traits"] = json!(compute.traits);
            entry["aggregates"] = json!(compute.aggregates);
            let providers = compute.child_providers.as_deref();
            entry["providers"] =
                json!(providers.map(|all| all.iter().map(|it| provider(&it.name, &it.inventories)).collect_vec()));
            let disks = estate.nova().into_iter().flat_map(|nova| &nova.shared_disks);
            let disks = disks.filter(|disk| disk.hosts.contains(&row.id));
            entry["shared_disks"] =
                disks.map(|disk| provider(&disk.name, std::slice::from_ref(&disk.inventory))).collect();
        }
    }
    entry
}

fn provider(name: &str, inventories: &[Inventory]) -> Value {
    let resources =
        inventories.iter().map(|it| (it.class.to_string(), json!({"used": it.used, "capacity": it.capacity})));
    let traits = inventories.iter().flat_map(|it| &it.traits).unique().collect_vec();
    json!({"name": name, "traits": traits, "resources": resources.collect::<Map<_, _>>()})
}
