//! Small plans in Terraform's format, for the resources that the lab cannot create.

use placewatch::estate::CloudKind;
use placewatch::request::{Directive, RequestKind};
use placewatch::rollout::{Action, Cause, MachineRef, Note, Unknown};
use serde_json::{Value, json};

use crate::reading::{Steps, read, refusal};

const SERVER: &str = "openstack_compute_instance_v2";

/// A resource to create. An attribute that is `{"references": [...]}` is unknown until apply.
fn resource(address: &str, mut after: Value) -> Value {
    let (block, index) = address.trim_end_matches(']').split_once('[').unwrap_or((address, "null"));
    let (kind, name) = block.split_once('.').unwrap();
    let (expressions, unknown) = take_references(&mut after);
    json!({
        "address": address, "mode": "managed", "type": kind, "name": name, "index": index.parse::<Value>().unwrap(),
        "change": {"actions": ["create"], "after": after, "after_unknown": unknown},
        "block": {"address": block, "expressions": expressions},
    })
}

/// The value's expressions, and its marks of what is unknown.
fn take_references(value: &mut Value) -> (Value, Value) {
    match value {
        Value::Object(fields) if fields.contains_key("references") => (value.take(), json!(true)),
        Value::Object(fields) => {
            let taken: Vec<_> = fields.iter_mut().map(|(name, field)| (name, take_references(field))).collect();
            let expressions = taken.iter().map(|(name, (expression, _))| (*name, expression.clone())).collect();
            (expressions, taken.into_iter().map(|(name, (_, marks))| (name, marks)).collect())
        }
        Value::Array(items) => {
            let (expressions, marks): (Vec<_>, Vec<_>) = items.iter_mut().map(take_references).unzip();
            (expressions.into(), marks.into())
        }
        constant => (json!({"constant_value": constant}), json!(false)),
    }
}

fn changed(mut resource: Value, action: &str, before: Value) -> Value {
    (resource["change"]["actions"], resource["change"]["before"]) = (json!([action]), before);
    resource
}

fn plan(resources: &[Value]) -> String {
    let blocks: Vec<_> = resources.iter().map(|resource| &resource["block"]).collect();
    json!({"resource_changes": resources, "configuration": {"root_module": {"resources": blocks}}}).to_string()
}

fn refers(references: &[&str]) -> Value {
    json!({"references": references})
}

#[test]
fn maas_instances_are_allocated_and_released() {
    let params = json!({"zone": "east", "pool": "", "tags": ["ssd"], "min_cpu_count": 8, "min_memory": 0});
    let old = changed(resource("maas_instance.old", Value::Null), "delete", json!({"id": "abc123"}));
    let rollout = read(&plan(&[resource("maas_instance.db", json!({"allocate_params": [params]})), old]));
    let asked = rollout.asks("+maas_instance.db");
    assert_eq!((asked.asked_zones(), &asked.tags.wanted[..]), (&["east".into()][..], &["ssd".into()][..]));
    assert_eq!((asked.cores, asked.mem_mib, asked.pools.is_empty()), (Some(8), None, true));
    assert_eq!(rollout.step("+maas_instance.db").target.kind, Some(CloudKind::Maas));
    assert_eq!(rollout.step("-maas_instance.old").action, Action::Remove(MachineRef::Id("abc123".into())));
}

#[test]
fn a_vm_that_is_composed_and_then_deployed_counts_once() {
    let vm = json!({"vm_host": "kvm-1", "cores": 2, "storage_disks": [{"size_gigabytes": 10}, {"size_gigabytes": 5}]});
    let vm = resource("maas_vm_host_machine.vm", vm);
    let hostname = refers(&["maas_vm_host_machine.vm.hostname", "maas_vm_host_machine.vm"]);
    let deployed = |cores| {
        resource("maas_instance.vm", json!({"allocate_params": [{"hostname": hostname, "min_cpu_count": cores}]}))
    };

    let rollout = read(&plan(&[deployed(2), vm.clone()]));
    assert_eq!(rollout.labels(), ["+maas_vm_host_machine.vm"]);
    assert_eq!(rollout.steps[0].create().unwrap().vm_host.as_deref(), Some("kvm-1"));
    let asked = rollout.asks("+maas_vm_host_machine.vm");
    assert_eq!((asked.cores, asked.mem_mib, asked.root_disk_mib), (Some(2), Some(2048), Some(15 * 1024)));

    let too_small = Unknown::ChangedByPlan { resource: "maas_vm_host_machine.vm".into() };
    assert_eq!(read(&plan(&[deployed(4), vm])).step("+maas_instance.vm").unknowns, [too_small]);
}

#[test]
fn juju_resources_inherit_the_models_constraints() {
    let model = refers(&["juju_model.m.uuid", "juju_model.m"]);
    let host = refers(&["juju_machine.host.machine_id", "juju_machine.host"]);
    let rollout = read(&plan(&[
        resource("juju_application.db", json!({"model_uuid": model, "units": 2, "constraints": "mem=8G"})),
        resource("juju_application.placed", json!({"model_uuid": model, "units": 1, "machines": host})),
        resource("juju_machine.container", json!({"model_uuid": model, "placement": host})),
        resource("juju_machine.host", json!({"model_uuid": model, "placement": "zone=east"})),
        resource("juju_machine.manual", json!({"model_uuid": model, "ssh_address": "ubuntu@192.0.2.1"})),
        resource("juju_model.m", json!({"name": "m", "constraints": "cores=4 mem=2G"})),
    ]));
    let units = ["+juju_application.db/0", "+juju_application.db/1"];
    let mut labels = rollout.labels();
    labels.sort();
    assert_eq!(labels, [units[0], units[1], "+juju_machine.host", "juju_machine.container@juju_machine.host"]);
    assert_eq!((rollout.asks(units[1]).cores, rollout.asks(units[1]).mem_mib), (Some(4), Some(8192)));
    assert!(matches!(rollout.step(units[0]).create().unwrap().request.kind, RequestKind::Juju(_)));
    let host = rollout.asks("+juju_machine.host");
    assert_eq!((host.cores, &host.directives[..]), (None, &[Directive::Zone("east".into())][..]));
}

#[test]
fn only_the_added_units_of_an_application_count() {
    let scaled = |units: u64| {
        plan(&[changed(resource("juju_application.a", json!({"units": units})), "update", json!({"units": 3}))])
    };
    assert_eq!(read(&scaled(4)).labels(), ["+juju_application.a/3"]);
    let fewer = read(&scaled(2));
    assert_eq!(
        (fewer.steps, fewer.notes),
        (vec![], vec![Note::UnitsRemoved { resource: "juju_application.a".into() }])
    );
    assert_eq!(refusal(&scaled(u64::MAX)).1, Cause::TooManyMachines);
}

#[test]
fn a_counted_group_is_matched_by_index_only_where_that_is_certain() {
    let with_servers = |count| {
        let group =
            |n| resource(&format!("openstack_compute_servergroup_v2.g[{n}]"), json!({"policies": ["affinity"]}));
        let hints = json!([{"group": refers(&["openstack_compute_servergroup_v2.g", "count.index"])}]);
        let server = |n| {
            resource(
                &format!("{SERVER}.s[{n}]"),
                json!({"flavor_name": "f", "image_name": "i", "scheduler_hints": hints}),
            )
        };
        read(&plan(&(0..2).map(group).chain((0..count).map(server)).collect::<Vec<_>>()))
    };
    assert_eq!(with_servers(2).asks("+s[1]").group.as_deref(), Some("openstack_compute_servergroup_v2.g[1]"));
    assert_eq!(
        with_servers(4).step("+s[1]").unknowns,
        [Unknown::UntilApply { attribute: "scheduler_hints.group".into() }]
    );
}

#[test]
fn a_server_cannot_be_predicted_if_the_plan_changes_its_flavor_or_the_quota() {
    let server = resource(&format!("{SERVER}.s"), json!({"flavor_name": "new", "image_name": "i"}));
    for other in ["openstack_compute_flavor_v2.f", "openstack_compute_quotaset_v2.q"] {
        let rollout = read(&plan(&[resource(other, json!({"name": "new"})), server.clone()]));
        assert_eq!(rollout.step("+s").unknowns, [Unknown::ChangedByPlan { resource: other.into() }]);
    }
}

#[test]
fn a_new_volume_and_a_plain_port_are_followed() {
    let with_port = |vnic_type| {
        let device = json!({"source_type": "volume", "destination_type": "volume", "uuid": refers(&["openstack_blockstorage_volume_v3.v.id"])});
        let network = json!({"port": refers(&["openstack_networking_port_v2.p.id"])});
        read(&plan(&[
            resource("openstack_blockstorage_volume_v3.v", json!({"image_id": "i-1", "size": 30})),
            resource("openstack_networking_port_v2.p", json!({"binding": [{"vnic_type": vnic_type}]})),
            resource(
                &format!("{SERVER}.s"),
                json!({"flavor_name": "f", "block_device": [device], "network": [network]}),
            ),
        ]))
    };
    let (plain, direct) = (with_port("normal"), with_port("direct"));
    assert_eq!((plain.asks("+s").image.as_deref(), plain.asks("+s").root_volume_gib), (Some("i-1"), Some(30)));
    assert_eq!([plain, direct].map(|it| it.step("+s").create().unwrap().request.unmodelled.len()), [0, 1]);
}

#[test]
fn many_servers_wait_for_many_through_one_step() {
    let server = |name, n, metadata| {
        resource(&format!("{SERVER}.{name}[{n}]"), json!({"flavor_name": "f", "metadata": metadata}))
    };
    let (first, second) = (|n| server("a", n, json!("")), |n| server("b", n, refers(&[&format!("{SERVER}.a")])));
    let rollout = read(&plan(&(0..200).map(second).chain((0..200).map(first)).collect::<Vec<_>>()));
    assert_eq!(rollout.before("+b[7]").len(), 200);
    assert_eq!(rollout.steps.iter().map(|step| step.after.len()).sum::<usize>(), 400);
}

#[test]
fn resources_that_wait_for_each_other_are_refused() {
    let machine = |name, other: &str| resource(&format!("maas_instance.{name}"), json!({"comment": refers(&[other])}));
    let circle = plan(&[machine("a", "maas_instance.b"), machine("b", "maas_instance.a")]);
    assert_eq!(refusal(&circle).1, Cause::Cycle { name: "maas_instance.a".into() });
}
