use placewatch::estate::{Blazar, Coverage, PciAlias, Scheduler, Text};

use crate::*;

const NOVA_CONF: &str = r#"[DEFAULT]
transport_url = rabbit://nova:it's"odd\q@host:5672/
default_schedule_zone = "rack-a"
log_dir =
state_path = C:\nova\

[filter_scheduler]
#enabled_filters = AllHostsFilter
enabled_filters = ComputeFilter
host_subset_size: 3

[scheduler]
  # Tenants stay on their own hosts.
limit_tenants_to_placement_aggregate = True

[Filter_Scheduler]
enabled_filters = ComputeFilter, AggregateInstanceExtraSpecsFilter,
    NumInstancesFilter,
ram_weight_multiplier=-1.5

[metrics]
weight_multiplier = 9
"#;

fn read(text: &str) -> Result<Scheduler, config::Error> {
    config::scheduler(&[User::new().with("nova.conf", text).path("nova.conf")]).map(Option::unwrap)
}

fn texts<const N: usize>(items: [&str; N]) -> Vec<Text> {
    items.map(Text::from).into()
}

#[test]
fn it_is_read_as_nova_reads_it() {
    let expected = Scheduler {
        enabled_filters: ["ComputeFilter", "AggregateInstanceExtraSpecsFilter", "NumInstancesFilter"]
            .map(Into::into)
            .into(),
        limit_tenants_to_placement_aggregate: true,
        default_schedule_zone: Some("rack-a".into()),
        host_subset_size: 3,
        multipliers: [("ram_weight_multiplier".into(), -1.5)].into(),
        ..Scheduler::default()
    };
    assert_eq!(read(NOVA_CONF).unwrap(), expected);
    assert_eq!(read(&from_windows(NOVA_CONF)).unwrap(), expected);
    assert_eq!(read(&NOVA_CONF.replace('\n', "\r")).unwrap(), expected);
}

#[test]
fn a_value_that_ends_in_a_backslash_does_not_swallow_the_next_option() {
    assert_eq!(read("[filter_scheduler]\nother = a\\\nhost_subset_size = 3").unwrap().host_subset_size, 3);
}

#[test]
fn mistakes_are_named_without_quoting_the_file() {
    for (text, line, problem) in [
        ("[database]\nSECRET\n[scheduler]\na = b", Some(2), Problem::NotAnOption),
        ("[filter_scheduler\nenabled_filters = A\n[database]\npassword = SECRET", Some(1), Problem::NotAnOption),
        (
            "[scheduler]\nimage_metadata_prefilter = SECRET",
            Some(2),
            Problem::NotTrueOrFalse("image_metadata_prefilter".into()),
        ),
        (
            "[filter_scheduler]\nram_weight_multiplier = nan",
            Some(2),
            Problem::NotANumber("ram_weight_multiplier".into()),
        ),
        (
            "[filter_scheduler]\nenabled_filters = A B # SECRET",
            Some(2),
            Problem::NotAListOfNames("enabled_filters".into()),
        ),
        (
            "[filter_scheduler]\nisolated_hosts = $SECRET",
            Some(2),
            Problem::UnknownSubstitution("isolated_hosts".into()),
        ),
        ("[pci]\nalias = {SECRET}", Some(2), Problem::NotAPciAlias),
        ("[pci]\n  alias = SECRET", Some(2), Problem::UnexpectedIndent),
        ("clouds:\n  a: SECRET", Some(1), Problem::OptionBeforeSection),
        ("", None, Problem::NoSection),
    ] {
        let error = without_secret(read(&text.replace("SECRET", SECRET)).unwrap_err());
        assert!(matches!(error.location, Some(Location::File { line: found, .. }) if found == line), "{error}");
        assert_eq!(error.problem, problem);
    }
}

#[test]
fn the_options_for_images_devices_and_reservations_are_read() {
    let text = r#"[DEFAULT]
default_availability_zone = rack-b
default_schedule_zone = $default_availability_zone
[scheduler]
image_metadata_prefilter = yes
[filter_scheduler]
weight_classes = nova.scheduler.weights.ram.RAMWeigher
max_io_ops_per_host = 0
pci_in_placement = true
image_properties_default_architecture = aarch64
isolated_hosts = a, b
restrict_isolated_hosts_to_isolated_images = false
[pci]
alias = {"name": "a10", "vendor_id": "10de",
    "product_id": "2236", "capability_type": "pci"}
alias = {"name": "disk", "resource_class": "nvme", "traits": "fast,safe"}
[blazar:physical:host]
allow_preemptibles = True
preemptible_aggregate = spot
"#;
    let some = |text: &str| Some(Text::from(text));
    let expected = Scheduler {
        default_schedule_zone: some("rack-b"),
        image_metadata_prefilter: true,
        weight_classes: texts(["nova.scheduler.weights.ram.RAMWeigher"]),
        max_io_ops_per_host: 0,
        pci_in_placement: true,
        image_properties_default_architecture: some("aarch64"),
        isolated_hosts: texts(["a", "b"]),
        restrict_isolated_hosts_to_isolated_images: false,
        pci_aliases: vec![
            PciAlias { name: "a10".into(), vendor_id: some("10de"), product_id: some("2236"), ..PciAlias::default() },
            PciAlias {
                name: "disk".into(),
                resource_class: some("nvme"),
                traits: some("fast,safe"),
                ..PciAlias::default()
            },
        ],
        blazar: Blazar { allow_preemptibles: true, preemptible_aggregate: "spot".into(), ..Blazar::default() },
        ..Scheduler::default()
    };
    assert_eq!(read(text).unwrap(), expected);
}

#[test]
fn later_files_win_and_a_folder_is_read_in_the_order_of_its_names() {
    let file = |size| format!("[filter_scheduler]\nhost_subset_size = {size}\n[pci]\nalias = {{\"name\": \"{size}\"}}");
    let user = User::new().with("nova.conf", file(1)).with("d/9.conf", file(9)).with("d/10.conf", file(10));
    let user = user.with("d/empty.conf", "").with("d/.swap.conf", "junk").with("d/9.conf.bak", "junk");
    let read = |names: &[&str]| config::scheduler(&Vec::from_iter(names.iter().map(|name| user.path(name))));
    let settings = read(&["nova.conf", "d"]).unwrap().unwrap();
    assert_eq!(settings.host_subset_size, 9);
    assert_eq!(Vec::from_iter(settings.pci_aliases.into_iter().map(|alias| alias.name)), texts(["1", "10", "9"]));
    assert_eq!(read(&["d", "nova.conf"]).unwrap().unwrap().host_subset_size, 1);
    assert_eq!(read(&[".config"]).unwrap_err().problem, Problem::NoConfFiles);
    assert_eq!(read(&[]), Ok(None));
}

#[test]
fn old_names_count_up_to_wallaby_and_lose_to_new_ones() {
    let text = "[filter_scheduler]\nhost_subset_size = 2\n[DEFAULT]\nscheduler_host_subset_size = 5\n\
                scheduler_default_filters = IoOpsFilter\nmax_io_ops_per_host = 3";
    let settings = read(text).unwrap();
    let wallaby = settings.at_version(88);
    assert_eq!((wallaby.host_subset_size, wallaby.max_io_ops_per_host), (2, 3));
    assert_eq!(wallaby.enabled_filters, texts(["IoOpsFilter"]));
    assert_eq!(*settings.at_version(90), Scheduler { host_subset_size: 2, ..Scheduler::default() });
}

#[test]
fn a_file_with_no_scheduler_option_may_be_a_compute_nodes() {
    let compute_node = "[libvirt]\nvirt_type = kvm\n[scheduler]\n[filter_scheduler]\ntrack_instance_changes = false";
    assert_eq!(
        read(compute_node).unwrap(),
        Scheduler { coverage: Coverage::NoSchedulerOptions, ..Scheduler::default() }
    );
    assert_eq!(read("[scheduler]\nworkers = 4").unwrap(), Scheduler::default());
}

#[test]
fn an_old_snapshots_settings_are_known_to_be_incomplete() {
    let old: Scheduler = serde_json::from_str(r#"{"host_subset_size": 2, "multipliers": {}}"#).unwrap();
    assert_eq!((old.host_subset_size, old.coverage), (2, Coverage::Basic));
    let new = read(NOVA_CONF).unwrap();
    assert_eq!(serde_json::from_value::<Scheduler>(serde_json::to_value(&new).unwrap()).unwrap(), new);
}

#[test]
fn the_command_lines_file_wins_over_the_config_files_settings() {
    let user = |setting: &str| {
        let user = User::new().with(CONFIG, format!("[[openstack]]\n{setting}")).with("work/nova.conf", NOVA_CONF);
        user.exporting("OS_AUTH_URL=http://k OS_USERNAME=u OS_PASSWORD=p")
    };
    let subset = |user: &User| user.openstack().scheduler.unwrap().host_subset_size;
    assert_eq!(subset(&user("nova_conf = '~/work/nova.conf'")), 3);
    let later = user("nova_conf = ['~/work/nova.conf', '~/later.conf']");
    assert_eq!(subset(&later.with("later.conf", "[filter_scheduler]\nhost_subset_size = 4")), 4);
    let mut inline = user("scheduler.host_subset_size = 7");
    assert_eq!(inline.openstack().scheduler, Some(Scheduler { host_subset_size: 7, ..Scheduler::default() }));
    inline.overrides.nova_conf = vec!["nova.conf".into()];
    assert_eq!(subset(&inline), 3);
    assert!(matches!(
        user("scheduler.multipliers.ram_weight = 2").problem(),
        Problem::UnknownName { kind: NameKind::Multiplier, .. }
    ));
}
