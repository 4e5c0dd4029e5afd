//! The steps of `placewatch doctor` for MAAS.

use super::mirror::hidden_from;
use super::read::Reader;
use crate::cloud::{Error, Health, Step};
use crate::estate::words::counted;

const OLDEST_VERSION: [u32; 2] = [3, 3];

pub async fn examine(reader: &Reader) -> Vec<Step> {
    let mut steps = Vec::new();
    if let Err((name, error)) = walk(reader, &mut steps).await {
        steps.push(Step::failed(name, &error));
    }
    steps
}

async fn walk(reader: &Reader, steps: &mut Vec<Step>) -> Result<(), (&'static str, Error)> {
    let (api, at) = (&reader.api, |name| move |error| (name, error));
    steps.extend(api.http.examine(&api.url("version/").map_err(at("reach"))?).await);
    if steps.iter().any(|step| step.health == Health::Failed) {
        return Ok(());
    }

    let version = api.version().await.map_err(at("version"))?.version;
    reader.mirror().catalog.version = version.clone();
    steps.push(match reader.mirror().catalog.is_before(OLDEST_VERSION) {
        true => {
            let found = format!("MAAS {version}, which may allocate by other rules and be slow to read");
            Step::limited("version", found, "upgrade to MAAS 3.3 or later")
        }
        false => Step::good("version", format!("MAAS {version}").trim_end()),
    });

    let user = api.whoami().await.map_err(at("login"))?;
    steps.push(Step::good("login", format!("the key is {}'s", user.username)));
    steps.push(match user.is_superuser {
        true if user.is_local == Some(false) => Step::limited(
            "role",
            "admin through an outside login; with RBAC, MAAS silently shows only the pools granted",
            "with RBAC, grant this user at least Auditor on all resource pools",
        ),
        true => Step::good("role", "admin"),
        false => Step::limited("role", hidden_from(&user.username), "use an admin's key to see all and to relabel"),
    });

    reader.hosts().await.map_err(at("VM hosts"))?;
    let has_hosts = !reader.mirror().lacks_vm_hosts;
    let hosts = reader.mirror().hosts.rows().count();
    steps.push(match has_hosts {
        true => Step::good("VM hosts", counted(hosts, "VM host")),
        false => Step::good("VM hosts", "this MAAS has none, and never composes"),
    });

    api.events("").await.map_err(at("events"))?;
    steps.push(Step::good("events", "readable, so changes show within one interval"));

    reader.catalog().await.map_err(at("checks"))?;
    let mirror = reader.mirror();
    let catalog = &mirror.catalog;
    let lists = [
        ("tags", catalog.tags.is_some()),
        ("spaces", catalog.spaces.is_some()),
        ("subnets", catalog.subnets.is_some()),
        ("architectures", catalog.architectures.is_some()),
    ];
    let unchecked: Vec<_> = lists.into_iter().filter(|(_, read)| !read).map(|(name, _)| name).collect();
    steps.push(match (mirror.unread.first_key_value(), unchecked.as_slice()) {
        (Some((list, why)), _) => {
            Step::limited("checks", format!("cannot read {list}: {why}"), "check this account's rights and MAAS's log")
        }
        (None, [_, ..]) => {
            let found = format!("a query's {} cannot be checked", unchecked.join(", "));
            Step::limited("checks", found, "use a key that may read them")
        }
        (None, []) if hosts == 0 => Step::good("checks", "bare metal needs --intent to be judged misplaced"),
        (None, []) if user.is_superuser => Step::good("checks", "all available"),
        (None, []) => Step::good("checks", "all available, on the machines that this account sees"),
    });
    Ok(())
}
