use placewatch::rollout::{Cause, Format};

use crate::bundles::BUNDLE;
use crate::reading::{Beside, Steps, read, read_with, refusal};

#[test]
fn each_query_or_command_follows_the_one_before_it() {
    let rollout = read(
        "# two racks\ncores=4 count=2\n\njuju add-machine \\\n  -n 3 && juju deploy mysql; juju add-machine\njuju add-machine && juju add-machine",
    );
    assert_eq!(rollout.labels(), ["+line 2", "+line 4", "+line 5.1", "+line 5.2", "+line 6.1", "+line 6.2"]);
    assert_eq!((rollout.machines(), rollout.before("+line 6.2").len()), (9, 5));
}

#[test]
fn a_mistake_is_shown_with_its_line_and_column() {
    let error = read_with("cores=4\n  cores=2 mme=4G", Beside::default()).unwrap_err();
    assert_eq!((error.position, matches!(error.cause, Cause::Query(_))), (Some((2, 11)), true));
    assert_eq!(refusal(&"cores=1 count=1000\n".repeat(12)), (Some(11), Cause::TooManyMachines));
}

#[test]
fn a_deployed_bundle_is_read_with_its_overlays() {
    let folder = [("./shop.yaml", BUNDLE), ("more.yaml", "applications: {web: {num_units: 1}}")];
    let run = |text| read_with(text, Beside { folder: &folder, ..Beside::default() });
    let alone = run("juju deploy ./shop.yaml --overlay more.yaml").unwrap();
    assert_eq!((alone.format, alone.machines()), (Format::JujuBundle, 5));

    let between = run("juju add-machine\njuju deploy ./shop.yaml\njuju add-machine").unwrap();
    assert_eq!(between.before("api/1@ceph/3"), ["+ceph/3", "+line 1"]);
    assert_eq!(between.before("+line 3").len(), 7);

    let error = run("juju deploy ./absent.yaml").unwrap_err();
    assert!(error.file == "./absent.yaml" && matches!(error.cause, Cause::Unreadable { .. }), "{error:?}");
}
