//! Tells a bundle from a charm. `juju deploy` takes both, and only Charmhub knows which one a name is.

use super::error::Problem;
use super::kinds::{Request, RequestKind, Unmodelled};
use super::options::{Arguments, WordError, lists};
use super::requirements::Requirements;
use crate::estate::Text;

/// Juju refuses these with a bundle.
const CHARM_OPTIONS: &str =
    "--bind --config --constraints -n --num-units --series --base --to --resource --attach-storage";
const BUNDLE_OPTIONS: &str = "--overlay --map-machines";
/// Widely used bundles whose names do not say that they are bundles.
const KNOWN_BUNDLES: &str = "openstack-base openstack-telemetry charmed-kubernetes canonical-kubernetes kubernetes-core \
    kubeflow cos-lite ceph-base landscape-scalable landscape-dense landscape-dense-maas";

/// Widely used charms. Any other name may be a bundle.
const KNOWN_CHARMS: &str = "ubuntu mysql mysql-innodb-cluster postgresql mongodb kafka zookeeper opensearch etcd vault \
    rabbitmq-server memcached haproxy apache2 wordpress mediawiki jenkins grafana prometheus2 easyrsa \
    self-signed-certificates landscape-server kubernetes-control-plane kubernetes-worker ceph-mon ceph-osd ceph-radosgw \
    ceph-fs microceph keystone glance cinder placement nova-compute nova-cloud-controller neutron-api neutron-gateway \
    ovn-central openstack-dashboard octavia barbican designate heat";

/// The request of `juju deploy`, with no requirements yet. `words` are the charm or bundle, and the application.
pub(super) fn deploy(arguments: &Arguments, words: &[&str], model: Option<Text>) -> Result<Request, WordError> {
    let target = words.first().copied().unwrap_or_default();
    let (charm_option, bundle_option) = (
        arguments.names().find(|name| lists(CHARM_OPTIONS, name)),
        arguments.names().find(|name| lists(BUNDLE_OPTIONS, name)),
    );
    let is_file = target.ends_with(".yaml") || target.ends_with(".yml");
    let is_bundle = is_file || bundle_option.is_some();
    if let Some(option) = charm_option.filter(|_| is_bundle) {
        return Err((option.into(), Problem::OptionNotForBundle { option: option.into() }));
    }
    if is_file {
        let overlays = arguments.all(&["--overlay"]).map(Text::from).collect();
        return Ok(RequestKind::Bundle { path: target.into(), overlays, model }.into());
    }
    let mut request = Request::from(RequestKind::Juju(Requirements::default()));
    let is_charm = charm_option.is_some() || words.len() > 1 || target.ends_with(".charm");
    let name = target.trim_end_matches('/').rsplit([':', '/']).next().unwrap_or(target);
    if is_bundle || (!is_charm && (lists(KNOWN_BUNDLES, name) || target.contains("bundle"))) {
        request.unmodelled.push(Unmodelled::Bundle { file: target.into() });
    } else if !is_charm && !lists(KNOWN_CHARMS, target.trim_start_matches("ch:")) {
        request.unmodelled.push(Unmodelled::MayBeBundle { name: target.into() });
    }
    Ok(request)
}
