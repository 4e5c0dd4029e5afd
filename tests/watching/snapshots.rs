use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use placewatch::cloud::Need;
use placewatch::live::Snapshot;
use placewatch::sim::OpenStackState;

use super::*;

#[tokio::test]
async fn a_snapshot_reads_back_equal_and_with_one_copy_of_each_flavor() {
    let maas = Sim::maas(MaasState::generated(50, 1)).await.unwrap();
    let nova = Sim::openstack(OpenStackState::generated(5, 50, 1)).await.unwrap();
    let live = Live::connect(vec![Ok(maas.source("dc1")), Ok(nova.source("cloud"))], None);
    live.read(&Need::Everything).await;
    let (saved, file) =
        (Snapshot::of_overview(&live.overview(), Timestamp::now()), tempfile::NamedTempFile::new().unwrap());
    saved.save(file.path()).unwrap();

    let read = Snapshot::read(file.path()).unwrap();
    assert_eq!(read.estates, saved.estates);
    let shapes = || read.estates[1].machines.iter().map(|machine| &machine.server().unwrap().shape);
    assert_eq!(shapes().map(Arc::as_ptr).collect::<HashSet<_>>().len(), shapes().collect::<HashSet<_>>().len());
}
