//! The OpenStack provider's servers and server groups, read as the provider reads them.

use serde_json::Value;

use super::attributes::Attributes;
use super::plan::{Instance, Plan};
use crate::estate::{CloudKind, Policy, Text};
use crate::intent::document::{amount_at, items_at, text_at, texts_at};
use crate::intent::{Resource, terraform};
use crate::request::{Directive, Request, RequestKind, Requirements, Unmodelled};
use crate::rollout::steps::{Action, Create, MachineRef, NewGroup, Target};

const GROUP: &str = "openstack_compute_servergroup_v2";
const PORT: &str = "openstack_networking_port_v2";
const HINTS: &str = "/scheduler_hints/0";
const UNMODELLED_HINTS: [&str; 4] = ["query", "target_cell", "different_cell", "build_near_host_ip"];

/// The resources that change which servers Nova accepts, and where.
pub const SETTINGS: [&str; 3] =
    ["openstack_compute_quotaset_v2", "openstack_compute_aggregate_v2", "openstack_compute_flavor_access_v2"];

pub fn new_groups(plan: &Plan) -> Vec<NewGroup> {
    let group =
        |instance: &Instance| Some(NewGroup { address: instance.address.as_str().into(), policy: policy(instance)? });
    plan.of_kind(GROUP).filter(|instance| instance.does("create")).filter_map(group).collect()
}

fn policy(group: &Instance) -> Option<Policy> {
    let per_host = amount_at(&group.change.after, "/rules/0/max_server_per_host").unwrap_or(1) as usize;
    let name = text_at(&group.change.after, "/policies/0")?;
    [Policy::Affinity, Policy::AntiAffinity { per_host }, Policy::SoftAffinity, Policy::SoftAntiAffinity]
        .into_iter()
        .find(|policy| name == policy.name())
}

pub fn target(server: &mut Attributes) -> Target {
    let own_region = server.text("/region").or(text_at(&server.instance.change.before, "/region"));
    let region = own_region.or_else(|| server.provider_setting(&["region"]));
    Target { kind: Some(CloudKind::OpenStack), cloud: server.provider_setting(&["cloud"]), region }
}

pub fn create(server: &mut Attributes) -> Action {
    let mut asked = terraform::requirements(Resource::Server, &server.values);
    asked.project = server.provider_setting(&["tenant_id", "tenant_name"]);
    asked.flavor = named(server, "flavor", "openstack_compute_flavor_v2");

    server.need(&["/availability_zone_hints"]);
    server.need_if_set(&["/availability_zone", "/hypervisor_hostname", "/region"]);
    let zone = server.text("/availability_zone").or(asked.zones.pop());
    match asked.directives.first_mut() {
        Some(Directive::ComputeHost { zone: of_host, .. }) => *of_host = zone,
        _ => asked.directives.extend(zone.map(Directive::Zone)),
    }
    asked.zones.clear();

    let unmodelled = [root_disk(server, &mut asked), hints(server, &mut asked), ports(server)].concat();
    Create::from(Request { unmodelled, ..RequestKind::ServerCreate(asked).into() }).into()
}

/// `None` if the update keeps the flavor.
pub fn resize(server: &mut Attributes, machine: MachineRef) -> Option<Action> {
    let change = &server.instance.change;
    let differs = |name: &&str| match server.is_unknown(&format!("/{name}")) {
        true => server.is_set_later(&format!("/{name}")),
        false => change.before[name] != change.after[name],
    };
    let pointer = format!("/{}", ["flavor_id", "flavor_name"].into_iter().find(differs)?);
    server.need(&[&pointer]);
    let flavor = server.text(&pointer);
    server.note_change_of(created(server.plan, "openstack_compute_flavor_v2", flavor.as_ref()));
    Some(Action::Resize { machine, flavor })
}

/// The flavor or the image. The provider takes the id if there is one, and else the name.
fn named(server: &mut Attributes, what: &str, kind: &str) -> Option<Text> {
    let (id, name) = (format!("/{what}_id"), format!("/{what}_name"));
    let has_configuration = !server.plan.block(&server.instance.address).is_null();
    let known = match has_configuration && server.is_set_later(&id) {
        true => None,
        false => server.text(&id).or(server.text(&name)),
    };
    if known.is_none() {
        let before = server.unknowns.len();
        server.need_if_set(&[&id, &name]);
        // With neither set, the provider reads the environment during the apply.
        if server.unknowns.len() == before {
            server.need(&[&name]);
        }
    }
    server.note_change_of(created(server.plan, kind, known.as_ref()));
    known
}

fn created<'a>(plan: &Plan<'a>, kind: &str, name: Option<&Text>) -> Option<&'a Instance> {
    let name = name?;
    let has_name = |it: &Instance| ["name", "flavor_id", "image_id"].iter().any(|key| it.change.after[key] == **name);
    plan.of_kind(kind).find(|instance| instance.is_pending() && has_name(instance))
}

fn unmodelled(name: &str, value: &str) -> Unmodelled {
    Unmodelled::Option { name: name.into(), value: value.into() }
}

fn root_disk(server: &mut Attributes, asked: &mut Requirements) -> Vec<Unmodelled> {
    let devices = items_at(&server.values, "/block_device").to_vec();
    if server.instance.change.after_unknown["block_device"] == true {
        server.need(&["/block_device"]);
    }
    // A device with no `boot_index` has index 0.
    let root = devices.iter().position(|device| device["boot_index"].as_i64().unwrap_or(0) == 0);
    let Some(root) = root.filter(|&root| devices[root]["destination_type"] != "local") else {
        asked.image = named(server, "image", "openstack_images_image_v2");
        return Vec::new();
    };
    asked.root_on_volume = true;
    let (device, uuid) = (&devices[root], format!("/block_device/{root}/uuid"));
    if device["source_type"] == "image" {
        server.need(&[&uuid]);
        (asked.image, asked.root_volume_gib) = (server.text(&uuid), amount_at(device, "/volume_size"));
        return Vec::new();
    }
    let kinds = ["openstack_blockstorage_volume_v3", "openstack_blockstorage_volume_v2"];
    if let Some(volume) = kinds.iter().find_map(|kind| server.awaited(&uuid, kind)) {
        let volume = Attributes::of(server.plan, volume);
        (asked.image, asked.root_volume_gib) = (volume.text("/image_id"), amount_at(&volume.values, "/size"));
    }
    // Nova takes the image properties of any other volume from Cinder, which placewatch does not read.
    let source = format!("source_type={}", device["source_type"].as_str().unwrap_or_default());
    asked.image.is_none().then(|| unmodelled("block_device", &source)).into_iter().collect()
}

fn hints(server: &mut Attributes, asked: &mut Requirements) -> Vec<Unmodelled> {
    let at = |name: &str| format!("{HINTS}/{name}");
    if server.instance.change.after_unknown["scheduler_hints"] == true {
        server.need(&["/scheduler_hints"]);
        return Vec::new();
    }
    match new_group(server) {
        Some(group) => asked.group = Some(group.address.as_str().into()),
        None => server.need(&[&at("group")]),
    }
    for name in UNMODELLED_HINTS.iter().chain(&["same_host", "different_host", "additional_properties"]) {
        server.need(&[&at(name)]);
    }
    let hints = server.values.pointer(HINTS).unwrap_or(&Value::Null);
    (asked.same_host, asked.different_host) = (texts_at(hints, "/same_host"), texts_at(hints, "/different_host"));
    asked.reservation = text_at(hints, "/additional_properties/reservation");
    let is_set = |name: &&str| text_at(&hints[name], "").or(text_at(&hints[name], "/0")).is_some();
    let more = hints["additional_properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let names = UNMODELLED_HINTS.into_iter().filter(is_set).chain(more.filter(|name| *name != "reservation"));
    names.map(|name| unmodelled("scheduler_hints", name)).collect()
}

/// The group that the server joins, if the plan creates it.
fn new_group<'a>(server: &Attributes<'a, '_>) -> Option<&'a Instance> {
    let pointer = format!("{HINTS}/group");
    // Locals and dynamic blocks hide the reference. But an id that is not known yet can only be a new group's.
    let only_one = || {
        let mut pending = server.plan.of_kind(GROUP).filter(|group| group.is_pending());
        let is_hidden = server.plan.sources(server.instance, &pointer).is_none_or(|sources| sources.is_incomplete);
        pending.next().filter(|_| is_hidden && server.is_unknown(&pointer) && pending.next().is_none())
    };
    server.awaited(&pointer, GROUP).or_else(only_one).filter(|group| group.does("create") && policy(group).is_some())
}

/// A port can ask for a device or for bandwidth. The plan shows that only for the ports that it manages.
fn ports(server: &Attributes) -> Vec<Unmodelled> {
    let is_plain = |port: &Instance| {
        let text = |pointer| text_at(&port.change.after, pointer);
        text("/binding/0/vnic_type").is_none_or(|kind| kind == "normal") && text("/qos_policy_id").is_none()
    };
    let needs_more = |position: usize| {
        let pointer = format!("/network/{position}/port");
        match server.text(&pointer) {
            Some(id) => !server.plan.with_id(&id).is_some_and(is_plain),
            None if server.is_set_later(&pointer) => match server.awaited(&pointer, PORT) {
                Some(port) => !is_plain(port),
                None => !server.plan.of_kind(PORT).all(is_plain),
            },
            None => false,
        }
    };
    let networks = 0..items_at(&server.values, "/network").len();
    networks.into_iter().any(needs_more).then(|| unmodelled("network", "port")).into_iter().collect()
}
