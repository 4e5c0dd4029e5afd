//! Where Nova's scheduler differs by release, by driver or at a large size.

use placewatch::estate::*;
use placewatch::placement::Verdict::*;

use crate::ask::expect;
use crate::estates::{cloud, enable};
use crate::world::nova_of;

fn compute(estate: &mut Estate, at: usize) -> &mut ComputeHost {
    let HostDetail::Nova(compute) = &mut estate.hosts[at].detail else { panic!("not a compute host") };
    compute
}

#[test]
fn the_old_zone_filter_holds_a_server_to_the_default_zone() {
    let mut estate = cloud(vec![]);
    estate.zones.push("nova".into());
    estate.hosts[3].zone = "nova".into();
    compute(&mut estate, 3).aggregates.clear();
    let hosts = |estate: &Estate| expect(estate, "flavor=m1 zone=nova", Fits, &[]).hosts;
    assert_eq!(hosts(&estate).len(), 4);
    nova_of(&mut estate).microversion = 87;
    assert_eq!(hosts(&estate), ["node4"]);
    nova_of(&mut estate).microversion = 93;
    enable(&mut estate, &[ZONE_FILTER]);
    assert_eq!(hosts(&estate), ["node4"]);
}

#[test]
fn a_newer_hypervisor_counts_only_from_2023() {
    let mut estate = cloud(vec![]);
    compute(&mut estate, 1).hypervisor_version = 8_000_000;
    assert_eq!(expect(&estate, "flavor=m1", Fits, &[]).hosts[0], "node2");
    nova_of(&mut estate).microversion = 93;
    assert_eq!(expect(&estate, "flavor=m1", Fits, &[]).hosts[0], "node1");
}
