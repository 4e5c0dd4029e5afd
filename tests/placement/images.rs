//! What an image changes on Nova.

use placewatch::estate::*;
use placewatch::placement::Verdict::*;
use serde_json::json;

use crate::ask::{ask, expect};
use crate::estates::{add_aggregate, add_flavor, add_image, cloud, compute, enable, image, inventory, settings};
use crate::world::{nova_of, server, texts};

fn with_image(properties: &[(&str, &str)]) -> Estate {
    let mut estate = cloud(vec![]);
    add_image(&mut estate, image("os", properties));
    for (at, architecture) in ["x86_64", "x86_64", "aarch64"].into_iter().enumerate() {
        let host = compute(&mut estate, at);
        (host.hypervisor_type, host.architecture) = ("QEMU".into(), Some(architecture.into()));
        host.hypervisor_version = 8_002_002 + at as u64 * 1_000_000;
    }
    compute(&mut estate, 3).hypervisor_type = "VMware vCenter Server".into();
    estate
}

fn hosts(estate: &Estate) -> Vec<String> {
    crate::ask::sorted(ask(estate, "flavor=m1 image=os").hosts)
}

#[test]
fn no_image_is_said_and_an_unread_one_makes_a_fit_unknown() {
    let estate = cloud(vec![]);
    expect(&estate, "flavor=m1", Fits, &[json!({"kind": "no-image"})]);
    expect(&estate, "openstack server create --flavor m1 --image $IMAGE x", Fits, &[json!({"kind": "no-image"})]);
    expect(&estate, "flavor=m1 image=os", Unknown, &[json!({"kind": "image", "image": "os"})]);
    expect(&estate, "flavor=big zone=az2 image=os", NoFit, &[]);
}

#[test]
fn the_api_refuses_an_image_that_cannot_be_used() {
    let mut estate = cloud(vec![]);
    let plain = |name| image(name, &[]);
    for image in [
        Image { status: "deactivated".into(), ..plain("retired") },
        Image { access: Access::Projects(texts(&["bank-id"])), ..plain("secret") },
        Image { access: Access::Unknown, ..plain("shared") },
        Image { unlisted: true, ..plain("hidden") },
        Image { name: "twin".into(), ..plain("a") },
        Image { name: "twin".into(), access: Access::Projects(texts(&["bank-id"])), ..plain("b") },
        image("misspelt", &[("hw_disk_bus", "virtoi")]),
    ] {
        add_image(&mut estate, image);
    }
    for (words, verdict, fact) in [
        ("image=retird", Invalid, json!({"noun": "image", "suggestion": "retired"})),
        ("image=retired", Invalid, json!({"kind": "image-not-active", "status": "deactivated"})),
        ("image=secret project=web", Invalid, json!({"kind": "private-image", "project": "web"})),
        ("image=secret project=bank", Fits, json!({})),
        ("image=secret", Fits, json!({})),
        ("image=shared project=web", Unknown, json!({"kind": "image-access"})),
        ("image=twin", Invalid, json!({"kind": "ambiguous-name", "noun": "image"})),
        ("image=twin project=web", Fits, json!({})),
        ("image=hidden", Fits, json!({})),
        ("image=misspelt", Invalid, json!({"kind": "image-property", "value": "virtoi"})),
    ] {
        expect(&estate, &format!("flavor=m1 {words}"), verdict, &[fact]);
    }
    expect(&estate, "openstack server create --flavor m1 --image hidden x", Unknown, &[json!({"id": "hidden-id"})]);
    expect(&estate, "openstack server create --flavor m1 --image hidden-id x", Fits, &[]);
}

#[test]
fn the_image_must_fit_the_flavor_or_the_volume() {
    let mut estate = cloud(vec![]);
    add_image(&mut estate, Image { min_ram_mib: 4096, ..image("ram", &[]) });
    add_image(&mut estate, Image { min_disk_gb: 11, ..image("disk", &[]) });
    add_image(&mut estate, Image { size: Some((10 << 30) + 1), ..image("file", &[]) });
    add_image(&mut estate, Image { virtual_size: Some(60 << 30), ..image("sparse", &[]) });
    expect(&estate, "flavor=m1 image=ram", Invalid, &[json!({"class": MEMORY, "has": 2048, "needed": 4096})]);
    expect(&estate, "flavor=m1 image=disk", Invalid, &[json!({"class": DISK, "has": 10, "needed": 11})]);
    expect(&estate, "flavor=m1 image=file", Invalid, &[json!({"class": DISK, "needed": 11})]);
    expect(&estate, "flavor=m1 image=sparse", NoFit, &[json!({"kind": "image-too-large", "needed_gb": 60})]);
    expect(&estate, "cores=1 image=ram", Fits, &[json!({"chosen_flavor": {"name": "big"}})]);
    let on_volume = |gib| format!("openstack server create --flavor m1 --image disk --boot-from-volume {gib} x");
    expect(&estate, &on_volume(11), Fits, &[]);
    expect(&estate, &on_volume(5), Invalid, &[json!({"flavor": null, "has": 5, "needed": 11})]);
}

#[test]
fn a_flavor_with_no_disk_is_for_an_admin_or_a_volume() {
    let with_diskless = |servers| {
        let mut estate = cloud(servers);
        add_flavor(&mut estate, "diskless", 1, &[]);
        std::sync::Arc::make_mut(&mut nova_of(&mut estate).flavors[3].shape).root_gb = 0;
        let mapping = r#"[{"boot_index": 0, "source_type": "snapshot", "destination_type": "volume"}]"#;
        add_image(&mut estate, image("backup", &[("block_device_mapping", mapping)]));
        estate
    };
    let estate = with_diskless(vec![]);
    expect(&estate, "flavor=diskless", Fits, &[]);
    expect(&estate, "flavor=diskless project=web", Invalid, &[json!({"kind": "zero-disk-flavor"})]);
    expect(&estate, "flavor=diskless project=web root-disk-source=volume", Fits, &[]);
    expect(&estate, "flavor=diskless project=web image=backup", Fits, &[]);
    expect(&estate, "cores=1 project=web", Fits, &[json!({"chosen_flavor": {"name": "m1"}})]);
    let mut unread = estate.clone();
    nova_of(&mut unread).images = None;
    expect(&unread, "flavor=diskless project=web image=os", Invalid, &[json!({"kind": "zero-disk-flavor"})]);
    let someone_did = with_diskless(vec![server("a", "node1")]);
    expect(&someone_did, "flavor=diskless project=web", Unknown, &[json!({"kind": "zero-disk"})]);
}

#[test]
fn the_architecture_and_hypervisor_choose_the_hosts() {
    for (properties, expected) in [
        (&[][..], &["node1", "node2", "node3", "node4"][..]),
        (&[("hw_architecture", "AMD64")], &["node1", "node2", "node4"]),
        (&[("hw_architecture", "i686")], &["node1", "node2", "node4"]),
        (&[("architecture", "aarch64")], &["node3"]),
        (&[("hw_architecture", "ppc64le")], &[]),
        (&[("hypervisor_type", "vmware")], &["node4"]),
        (&[("img_hv_type", "kvm"), ("img_hv_requested_version", ">=9.0, <10")], &["node2"]),
        (&[("img_hv_requested_version", ">=99")], &["node1", "node2", "node3", "node4"]),
    ] {
        assert_eq!(hosts(&with_image(properties)), expected, "{properties:?}");
    }
    let mut estate = with_image(&[]);
    assert_eq!(ask(&estate, "flavor=m1 arch=arm64").hosts, ["node3"]);
    settings(&mut estate).image_properties_default_architecture = Some("x86_64".into());
    expect(&estate, "flavor=m1 host=node3", NoFit, &[json!({"has": "aarch64", "needed": "x86_64"})]);

    let mut unshown = cloud(vec![]);
    add_image(&mut unshown, image("os", &[("hw_architecture", "aarch64")]));
    expect(&unshown, "flavor=m1 image=os", Unknown, &[json!({"kind": "host-platform"})]);
    compute(&mut unshown, 1).traits = texts(&["HW_ARCH_AARCH64"]).into();
    expect(&unshown, "flavor=m1 image=os", Fits, &[]);
}

#[test]
fn traits_come_from_the_image_and_from_the_prefilters() {
    assert_eq!(hosts(&with_image(&[("trait:CUSTOM_SSD", "required")])), ["node2"]);
    let prefiltered = |properties, by_type| {
        let mut estate = with_image(properties);
        compute(&mut estate, 0).traits = texts(&["COMPUTE_STORAGE_BUS_SCSI"]).into();
        compute(&mut estate, 2).traits = texts(&["COMPUTE_IMAGE_TYPE_RAW"]).into();
        assert_eq!(hosts(&estate).len(), 4);
        let settings = settings(&mut estate);
        (settings.image_metadata_prefilter, settings.query_placement_for_image_type_support) = (true, by_type);
        hosts(&estate)
    };
    assert_eq!(prefiltered(&[("hw_disk_bus", "scsi")], false), ["node1"]);
    assert_eq!(prefiltered(&[("hw_disk_bus", "scsi"), ("hw_viommu_model", "intel")], false).len(), 4);
    assert_eq!(prefiltered(&[], true), ["node3"]);

    let mut estate = with_image(&[("os_secure_boot", "required")]);
    expect(&estate, "flavor=m1 image=os", Unknown, &[json!({"key": "os:secure_boot"})]);
    compute(&mut estate, 1).traits = texts(&["COMPUTE_SECURITY_UEFI_SECURE_BOOT"]).into();
    assert_eq!(expect(&estate, "flavor=m1 image=os", Fits, &[]).hosts, ["node2"]);
}

#[test]
fn hosts_can_be_kept_for_certain_images() {
    let isolated = |properties| {
        let mut estate = with_image(properties);
        enable(&mut estate, &["AggregateImagePropertiesIsolation"]);
        add_aggregate(&mut estate, "ubuntu", &[("os_distro", "ubuntu,debian"), ("os_version", "1")], &[0, 1]);
        hosts(&estate).len()
    };
    assert_eq!(isolated(&[("os_distro", "rocky")]), 2);
    assert_eq!(isolated(&[("os_distro", "debian"), ("os_version", "2")]), 4, "Nova does not know os_version");

    let mut estate = with_image(&[]);
    enable(&mut estate, &["IsolatedHostsFilter"]);
    settings(&mut estate).isolated_hosts = texts(&["node2"]);
    assert_eq!(hosts(&estate), ["node1", "node3", "node4"]);
    settings(&mut estate).isolated_images = texts(&["os-id"]);
    assert_eq!(hosts(&estate), ["node2"]);
}

#[test]
fn the_image_and_the_flavor_are_read_together() {
    let mut estate = with_image(&[("hw_cpu_policy", "dedicated")]);
    estate.hosts[1].inventories.push(inventory(PCPU, 8));
    add_image(&mut estate, image("huge", &[("hw_mem_page_size", "1GB")]));
    add_flavor(&mut estate, "shared", 2, &[("hw:cpu_policy", "shared")]);
    assert_eq!(expect(&estate, "flavor=m1 image=os", Unknown, &[json!({"kind": "numa"})]).hosts, ["node2"]);
    expect(&estate, "flavor=shared image=os", Invalid, &[json!({"kind": "image-conflict", "in_flavor": "shared"})]);
    expect(&estate, "flavor=m1 image=huge", Invalid, &[json!({"kind": "image-conflict", "in_flavor": null})]);
}
