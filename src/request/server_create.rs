//! A pasted `openstack server create`.

use super::error::Problem;
use super::kinds::{Request, RequestKind, Unmodelled};
use super::options::{Arguments, WordError};
use super::requirements::{Directive, Requirements};
use crate::estate::Text;

pub(super) fn server_create(arguments: &Arguments, preamble: &[&str]) -> Result<Request, WordError> {
    if !arguments.plain.starts_with(&["server", "create"]) {
        return Err((String::new(), Problem::UnsupportedCommand));
    }
    if let Some(word) = arguments.plain.get(3).filter(|_| arguments.unknown.is_empty()) {
        return Err((word.to_string(), Problem::ExtraWord { tool: "openstack" }));
    }
    let text = |names: &[&str]| arguments.last(names).and_then(|value| Text::from(value).filled());
    // The client takes `--os-username` from `OS_USERNAME` too, and so on.
    let setting = |option: &str| {
        let variable = format!("{}=", option.trim_start_matches('-').replace('-', "_").to_uppercase());
        text(&[option]).or_else(|| Text::from(preamble.iter().find_map(|word| word.strip_prefix(&variable))?).filled())
    };
    let mut requirements = Requirements {
        flavor: Some(text(&["--flavor"]).ok_or(("create".to_owned(), Problem::MissingFlavor))?),
        project: setting("--os-project-id").or(setting("--os-project-name")),
        user: setting("--os-user-id").or(setting("--os-username")),
        has_own_login: setting("--os-cloud").is_none(),
        group: text(&["--server-group"]),
        count: arguments.count(&["--max"])?,
        min_count: arguments.count(&["--min"])?,
        ..Requirements::default()
    };
    if requirements.min_count.is_some_and(|least| least as usize > requirements.count()) {
        return Err(("--min".into(), Problem::MinAboveMax));
    }
    let mut unmodelled = arguments.unmodelled(&["--port", "--image-property", "--swap", "--ephemeral"]);
    let ports = arguments.all(&["--nic"]).filter(|nic| nic.contains("port-id="));
    unmodelled.extend(ports.map(|nic| Unmodelled::Option { name: "--nic".into(), value: nic.into() }));
    unmodelled.extend(read_root_disk(arguments, &mut requirements)?);
    for hint in arguments.all(&["--hint"]) {
        match hint.split_once('=') {
            Some(("group", group)) => (requirements.group, requirements.group_is_hint) = (Some(group.into()), true),
            Some(("reservation", id)) => requirements.reservation = Some(id.into()),
            Some(("same_host", id)) => requirements.same_host.push(id.into()),
            Some(("different_host", id)) => requirements.different_host.push(id.into()),
            _ => unmodelled.push(Unmodelled::Option { name: "--hint".into(), value: hint.into() }),
        }
    }
    let mut parts =
        arguments.last(&["--availability-zone"]).unwrap_or("").split(':').map(|part| Text::from(part).filled());
    let (zone, forced) = (parts.next().flatten(), parts.flatten().last());
    requirements.directives.extend(match (forced, text(&["--host"]).or(text(&["--hypervisor-hostname"]))) {
        (Some(host), _) => Some(Directive::ComputeHost { zone, host, forced: true }),
        (None, Some(host)) => Some(Directive::ComputeHost { zone, host, forced: false }),
        (None, None) => zone.map(Directive::Zone),
    });
    Ok(arguments.with_unknown_options(Request { unmodelled, ..RequestKind::ServerCreate(requirements).into() }))
}

/// Sets the image and the kind of root disk. Returns the option that boots from an existing volume or snapshot:
/// Nova takes its image properties from Cinder, which placewatch does not read.
fn read_root_disk(arguments: &Arguments, requirements: &mut Requirements) -> Result<Vec<Unmodelled>, WordError> {
    let gib = |size: &str| size.parse().map_err(|_| (size.to_owned(), Problem::BadVolumeSize));
    let mut existing = arguments.unmodelled(&["--volume", "--snapshot"]);
    requirements.image = arguments.last(&["--image"]).and_then(|image| Text::from(image).filled());
    if !existing.is_empty() && (requirements.image.is_some() || existing.len() > 1) {
        return Err((String::new(), Problem::SeveralBootSources));
    }
    // The client treats a size of 0 as no volume.
    requirements.root_volume_gib = arguments.last(&["--boot-from-volume"]).map(gib).transpose()?.filter(|gib| *gib > 0);
    requirements.root_on_volume = requirements.root_volume_gib.is_some() || !existing.is_empty();
    for device in arguments.all(&["--block-device"]) {
        let field = |name: &str| device.split(',').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        let unread = Unmodelled::Option { name: "--block-device".into(), value: device.into() };
        match (field("boot_index"), field("source_type")) {
            // A value with no `=` is the name of a JSON file.
            _ if !device.contains('=') => existing.push(unread),
            (Some("0"), Some("image")) => {
                requirements.image = field("uuid").map(Text::from);
                requirements.root_on_volume = field("destination_type") == Some("volume");
                requirements.root_volume_gib = field("volume_size").map(gib).transpose()?;
            }
            (Some("0"), _) => {
                requirements.root_on_volume = true;
                existing.push(unread);
            }
            _ => {}
        }
    }
    Ok(existing)
}
