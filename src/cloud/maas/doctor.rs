//! The steps of `placewatch doctor` for MAAS.

use super::gaps;
use super::load::Loader;
use super::mirror::Mirror;
use super::reader::Reader;
use super::websocket::Listener;
use crate::cloud::doctor::check_connection;
use crate::cloud::{Check, GapCause, List, Need, Observation, Step};

const OLDEST_VERSION: [u32; 2] = [3, 3];

/// Adds each step that passes to `steps`. The error is the step that failed.
pub async fn examine(
    reader: &Reader,
    loader: &Loader,
    listener: Option<&Listener>,
    steps: &mut Vec<Step>,
) -> Result<(), Step> {
    let (api, at) = (&reader.api, |check| move |error| Step::failed(check, error));
    check_connection(&api.http, &api.url("version/").map_err(at(Check::Reach))?, steps).await?;
    let mut found = |check, observation| steps.push(Step::found(check, observation));

    reader.read_version().await.map_err(at(Check::Version))?;
    found(Check::Version, version(&reader.mirror()));

    reader.read_account().await.map_err(at(Check::Login))?;
    found(Check::Login, Observation::MaasUser(reader.mirror().account.user.clone()));
    found(Check::Role, role(&reader.mirror()));

    reader.read_hosts().await.map_err(at(Check::VmHosts))?;
    found(Check::VmHosts, vm_hosts(&reader.mirror()));

    api.events("").await.map_err(at(Check::Events))?;
    found(Check::Events, Observation::EventsReadable);
    found(Check::Websocket, websocket(listener).await);

    // A hidden machine can be found only by comparing with every visible one.
    let searches = reader.mirror().may_be_limited_by_pool();
    if searches {
        loader.load(&Need::Everything, &|| ()).await.map_err(at(Check::Pools))?;
    } else {
        reader.read_catalog().await.map_err(at(Check::Checks))?;
    }
    let mirror = reader.mirror();
    match gaps::hidden_pools(&mirror).into_iter().next() {
        Some(gap) => found(Check::Pools, Observation::Gap(gap)),
        None if searches => found(Check::Pools, Observation::NoHiddenPools),
        None => {}
    }
    found(Check::Checks, checks(&mirror));
    Ok(())
}

fn version(mirror: &Mirror) -> Observation {
    match mirror.catalog.is_before(OLDEST_VERSION) {
        true => Observation::OldMaasVersion(mirror.catalog.version.clone()),
        false => Observation::MaasVersion(mirror.catalog.version.clone()),
    }
}

fn role(mirror: &Mirror) -> Observation {
    match (mirror.account.admin, mirror.has_external_login) {
        (true, true) => Observation::ExternalMaasAdmin,
        (true, false) => Observation::MaasAdmin,
        (false, _) => Observation::Gap(GapCause::NotMaasAdmin { user: mirror.account.user.clone() }),
    }
}

fn vm_hosts(mirror: &Mirror) -> Observation {
    match mirror.unread.get(&List::VmHosts) {
        Some(error) => Observation::Gap(GapCause::unread(List::VmHosts, error)),
        None if mirror.lacks_vm_hosts => Observation::NoVmHostSupport,
        None => Observation::VmHosts(mirror.hosts.rows().count()),
    }
}

async fn websocket(listener: Option<&Listener>) -> Observation {
    let Some(listener) = listener else { return Observation::NoMaasPassword };
    listener
        .try_out()
        .await
        .map_or_else(Observation::WebsocketUnusable, |machines| Observation::WebsocketWorks { machines })
}

fn checks(mirror: &Mirror) -> Observation {
    let catalog = &mirror.catalog;
    let lists = [
        (List::Tags, catalog.tags.is_some()),
        (List::Spaces, catalog.spaces.is_some()),
        (List::Subnets, catalog.subnets.is_some()),
        (List::BootImages, catalog.architectures.is_some()),
    ];
    let withheld: Vec<_> = lists.into_iter().filter(|(_, is_read)| !is_read).map(|(list, _)| list).collect();
    match mirror.unread.first_key_value() {
        Some((&list, error)) => Observation::Gap(GapCause::unread(list, error)),
        None if !withheld.is_empty() => Observation::ListsWithheld(withheld),
        None if mirror.hosts.rows().next().is_none() => Observation::OnlyBareMetal,
        None => Observation::AllMaasChecks {
            on_every_machine: mirror.account.admin && gaps::hidden_pools(mirror).is_empty(),
        },
    }
}
