use placewatch::estate::Scheduler;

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
    config::scheduler(&User::new().with("nova.conf", text).path("nova.conf"))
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
    assert_eq!(read("[DEFAULT]\ndebug = true").unwrap(), Scheduler::default());
}

#[test]
fn a_value_that_ends_in_a_backslash_does_not_swallow_the_next_option() {
    assert_eq!(read("[filter_scheduler]\nother = a\\\nhost_subset_size = 3").unwrap().host_subset_size, 3);
}

#[test]
fn mistakes_are_named_without_quoting_the_file() {
    for (text, words) in [
        ("[database]\nSECRET\n[scheduler]\na = b", "line 2: expected a [section] or NAME = VALUE"),
        ("[filter_scheduler\nenabled_filters = A\n[database]\npassword = SECRET", "line 1: expected a [section]"),
        ("[scheduler]\nenable_isolated_aggregate_filtering = SECRET", "must be true or false"),
        ("[filter_scheduler]\nram_weight_multiplier = nan", "ram_weight_multiplier must be a number"),
        ("[filter_scheduler]\nenabled_filters = A B # SECRET", "with commas between"),
        ("clouds:\n  a: SECRET", "not a nova.conf"),
        ("", "not a nova.conf"),
    ] {
        let message = read(&text.replace("SECRET", SECRET)).unwrap_err().0;
        assert!(message.contains(words) && !message.contains(SECRET), "{message}");
    }
}

#[test]
fn the_command_lines_file_wins_over_the_config_files_settings() {
    let user = |setting: &str| {
        let user = User::new().with(CONFIG, format!("[[openstack]]\n{setting}")).with("work/nova.conf", NOVA_CONF);
        user.exporting("OS_AUTH_URL=http://k OS_USERNAME=u OS_PASSWORD=p")
    };
    let subset = |user: &User| user.openstack().scheduler.unwrap().host_subset_size;
    assert_eq!(subset(&user("nova_conf = '~/work/nova.conf'")), 3);
    let mut inline = user("scheduler.host_subset_size = 7");
    assert_eq!(subset(&inline), 7);
    inline.overrides.nova_conf = Some("nova.conf".into());
    assert_eq!(subset(&inline), 3);
    user("scheduler.multipliers.ram_weight = 2").is_told("did you mean ram_weight_multiplier?");
}
