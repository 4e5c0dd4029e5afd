use placewatch::estate::CloudKind;
use placewatch::request::Spread;
use placewatch::rollout::{Action, Cause, MachineRef, ManifestProblem, Note, Rollout, Unknown};

use crate::reading::{Beside, Steps, read, read_with, refusal};

pub const MANIFESTS: &str = include_str!("plans/cluster.yaml");

/// The manifests as they run, with three control plane machines and two workers.
fn today() -> String {
    let machine = |name: &str, label: &str, zone: &str, day: u8| {
        format!(
            "---\nkind: Machine\nmetadata:\n  name: {name}\n  namespace: default\n  creationTimestamp: 2026-01-0{day}T00:00:00Z\n  \
             labels: {{cluster.x-k8s.io/{label}}}\nspec: {{clusterName: shop, version: v1.33.1, failureDomain: {zone}, \
             providerID: 'openstack:///id-{name}'}}\n"
        )
    };
    let plane = [("c", 1), ("a", 2), ("b", 3)]
        .map(|(zone, day)| machine(&format!("cp-{zone}"), "control-plane: ''", zone, day));
    let workers = [1, 2].map(|n| machine(&format!("w-{n}"), "deployment-name: workers", "a", n));
    format!("{MANIFESTS}{}{}", plane.concat(), workers.concat())
}

fn applied(manifests: &str) -> Rollout {
    read_with(manifests, Beside { export: Some(&today()), ..Beside::default() }).unwrap()
}

#[test]
fn a_new_cluster_starts_with_its_control_plane() {
    let rollout = read(MANIFESTS);
    assert_eq!(rollout.labels(), ["+plane[0]", "+plane[1]", "+plane[2]", "+workers[0]", "+workers[1]"]);
    assert_eq!(rollout.notes, [Note::NewCluster { cluster: "shop".into() }]);
    assert_eq!(rollout.before("+plane[2]"), ["+plane[0]", "+plane[1]"]);
    assert_eq!(rollout.before("+workers[0]"), ["+plane[0]"]);
    let (plane, worker) = (rollout.asks("+plane[1]"), rollout.asks("+workers[1]"));
    assert_eq!(
        (plane.spread, plane.zones.len(), plane.flavor.as_deref()),
        (Some(Spread::ClusterApi), 3, Some("m1.large"))
    );
    assert_eq!((worker.asked_zones(), worker.image.as_deref()), (&["a".into()][..], Some("ubuntu")));
}

#[test]
fn a_control_plane_may_use_all_zones_or_none() {
    let with =
        |field| read(&MANIFESTS.replace("controlPlaneAvailabilityZones: [a, b, c]", field)).asks("+plane[0]").clone();
    let (all, none) = (with("tags: []"), with("controlPlaneOmitAvailabilityZone: true"));
    assert_eq!([all.spread, none.spread], [Some(Spread::ClusterApi), Some(Spread::None)]);
    assert!(all.zones.is_empty() && none.asked_zones().is_empty());
}

#[test]
fn maas_templates_give_the_size_and_the_pool() {
    let maas = MANIFESTS.replace("OpenStack", "Maas").replace("controlPlaneAvailabilityZones", "failureDomains");
    let rollout = read(&maas.replace("flavor: m1.large", "minCPU: 4, resourcePool: k8s"));
    let plane = rollout.asks("+plane[0]");
    assert_eq!((plane.cores, &plane.pools.wanted[..], plane.zones.len()), (Some(4), &["k8s".into()][..], 3));
    assert_eq!(rollout.steps[0].target.kind, Some(CloudKind::Maas));
}

#[test]
fn only_the_difference_to_today_counts() {
    assert_eq!(applied(MANIFESTS).steps, []);
    assert_eq!(applied(&MANIFESTS.replace("replicas: 2", "replicas: 3")).labels(), ["+workers[0]"]);
    assert_eq!(applied(&MANIFESTS.replace("  replicas: 2\n", "")).steps, []);
    let fewer = applied(&MANIFESTS.replace("replicas: 2", "replicas: 1"));
    assert_eq!(
        (fewer.labels().len(), &fewer.step("-w-1").action),
        (1, &Action::Remove(MachineRef::Id("id-w-1".into())))
    );
    let larger = applied(&MANIFESTS.replace("replicas: 3", "replicas: 5"));
    assert_eq!((larger.machines(), larger.steps[1].create().unwrap().peers.len()), (2, 3));
}

#[test]
fn a_lone_deployment_finds_its_template_in_the_export() {
    let deployment = MANIFESTS.split("---\n").find(|document| document.contains("kind: MachineDeployment")).unwrap();
    assert_eq!(
        applied(&deployment.replace("replicas: 2", "replicas: 3")).asks("+workers[0]").flavor.as_deref(),
        Some("m1.small")
    );
    let problem = ManifestProblem::MissingTemplate { name: "small".into() };
    assert_eq!(refusal(deployment), (Some(1), Cause::Manifest { object: "workers".into(), problem }));
}

#[test]
fn a_rolling_update_keeps_within_its_surge() {
    let rolled = |strategy: &str| {
        let strategy = format!("replicas: 2\n  rollout: {{strategy: {strategy}}}");
        applied(&MANIFESTS.replace("replicas: 2", &strategy).replace("failureDomain: a", "failureDomain: b"))
    };
    let one_more = rolled("{}");
    assert_eq!(one_more.before("-w-1"), ["+workers[0]"]);
    assert_eq!(one_more.before("+workers[1]"), ["+workers[0]", "-w-1"]);
    assert_eq!(rolled("{rollingUpdate: {maxSurge: 51%}}").before("+workers[1]"), ["+workers[0]"]);
    let none_more = rolled("{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}");
    assert_eq!(none_more.before("+workers[0]"), ["-w-1"]);
    assert_eq!(none_more.before("-w-2"), ["+workers[0]", "-w-1"]);
    assert_eq!(rolled("{type: OnDelete}").steps, []);
}

#[test]
fn an_upgraded_control_plane_needs_a_spare_machine_in_each_zone() {
    let rollout = applied(&MANIFESTS.replacen("v1.33.1", "v1.34.0", 1));
    assert_eq!(rollout.labels(), ["+plane[0]", "-cp-a", "+plane[1]", "-cp-b", "+plane[2]", "-cp-c"]);
    let zones = ["+plane[0]", "+plane[1]", "+plane[2]"].map(|label| rollout.asks(label).asked_zones()[0].as_str());
    assert_eq!((zones, rollout.before("-cp-c").len()), (["a", "b", "c"], 5));
}

#[test]
fn an_export_that_shows_too_little_is_named() {
    let machines = &today()[MANIFESTS.len()..];
    let rollout = read_with(MANIFESTS, Beside { export: Some(machines), ..Beside::default() }).unwrap();
    assert_eq!(rollout.step("+workers[0]").unknowns, [Unknown::CurrentTemplate { set: "workers".into() }]);

    let counted = MANIFESTS.replace("kind: MachineDeployment\n", "kind: MachineDeployment\nstatus: {replicas: 2}\n");
    let error = read_with(MANIFESTS, Beside { export: Some(&counted), ..Beside::default() }).unwrap_err();
    assert_eq!(error.cause, Cause::Manifest { object: "workers".into(), problem: ManifestProblem::UnlistedMachines });
}

#[test]
fn a_bastion_is_one_more_server() {
    let manifests = MANIFESTS.replace("[a, b, c]", "[a]\n  bastion: {availabilityZone: b, spec: {flavor: m1.tiny}}");
    assert_eq!(read(&manifests).asks("+shop-bastion").asked_zones(), ["b"]);
}

#[test]
fn what_cannot_be_counted_is_refused() {
    use ManifestProblem::*;
    for (old, new, object, problem) in [
        ("replicas: 2", "replicas: ${WORKERS}", "workers", BadNumber { field: "replicas" }),
        ("kind: MachineDeployment", "kind: MachineSet", "workers", NotCounted { kind: "MachineSet".into() }),
        ("replicas: 2", "replicas: 20000", "workers", TooManyReplicas { limit: 10_000 }),
        ("  controlPlaneRef", "  topology: {class: small}\n  controlPlaneRef", "shop", Topology),
        (
            "{kind: OpenStackMachineTemplate, name: small}",
            "{kind: AWSMachineTemplate}",
            "workers",
            OtherProvider { kind: "AWSMachineTemplate".into() },
        ),
    ] {
        assert_eq!(refusal(&MANIFESTS.replace(old, new)).1, Cause::Manifest { object: object.into(), problem });
    }
}
