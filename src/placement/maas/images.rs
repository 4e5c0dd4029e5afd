//! After MAAS allocates a machine, Juju deploys it. That fails if MAAS has no image of the base for its architecture.

use itertools::Itertools;

use super::ready::covers;
use crate::estate::{BootImage, Maas, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::funnel::Constraint;
use crate::placement::note::Note;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{NoFit, Unchecked};

/// Juju names an Ubuntu release by its version, and MAAS by its series.
const RELEASES: [(&str, &str); 12] = [
    ("14.04", "trusty"),
    ("16.04", "xenial"),
    ("18.04", "bionic"),
    ("20.04", "focal"),
    ("22.04", "jammy"),
    ("23.04", "lunar"),
    ("23.10", "mantic"),
    ("24.04", "noble"),
    ("24.10", "oracular"),
    ("25.04", "plucky"),
    ("25.10", "questing"),
    ("26.04", "resolute"),
];

/// The image that a request needs.
pub(super) struct WantedImage<'a> {
    /// As the request names it. `None` if any Ubuntu image may be the one.
    name: Option<&'a Text>,
    matching: Vec<&'a BootImage>,
    all: &'a [BootImage],
}

impl<'a> WantedImage<'a> {
    /// `None` if the request needs no image, or if that cannot be checked.
    pub fn of(query: &PlacementQuery<'a>, maas: &'a Maas, builder: &mut AnswerBuilder) -> Option<Self> {
        let (key, name) = match (&query.requirements.image, &query.requirements.base) {
            (Some(image), _) => ("image-id", image),
            (None, Some(base)) => ("base", base),
            (None, None) => {
                let all = maas.images.as_deref().filter(|_| query.is_juju())?;
                let matching = all.iter().filter(|image| is_ubuntu(image)).collect_vec();
                if !matching.is_empty() {
                    builder.note(Note::BaseNotNamed { synced: bases(matching.iter().copied()) });
                }
                return Some(WantedImage { name: None, matching, all });
            }
        };
        let series = if key == "base" { series(name) } else { Some(last_part(name)) };
        let Some((series, all)) = series.zip(maas.images.as_deref()) else {
            builder.unchecked(Unchecked::Constraint(Constraint { key, written: format!("{key}={name}").into() }));
            return None;
        };
        let matching = all.iter().filter(|image| last_part(&image.name) == series).collect();
        Some(WantedImage { name: Some(name), matching, all })
    }

    /// `architecture` is a machine's, such as `amd64/generic`.
    pub fn check(&self, architecture: &str) -> Result<(), NoFit> {
        let family = architecture.split('/').next().unwrap_or(architecture);
        let runs = |image: &&BootImage| image.architectures.iter().any(|own| covers(family, own));
        if self.matching.iter().any(runs) {
            return Ok(());
        }
        let synced = bases(self.all.iter().filter(runs).filter(|image| is_ubuntu(image)));
        Err(NoFit::ImageNotSynced { image: self.name.cloned(), architecture: family.into(), synced })
    }
}

fn is_ubuntu(image: &BootImage) -> bool {
    image.name.starts_with("ubuntu/")
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// `noble` for `ubuntu@24.04`, `ubuntu@24.04/stable` or `noble`. `None` for a release that is not in the table.
fn series(base: &str) -> Option<&'static str> {
    let version = base.strip_prefix("ubuntu@").and_then(|channel| channel.split('/').next());
    RELEASES.into_iter().find(|(own, series)| version == Some(own) || base == *series).map(|(_, series)| series)
}

/// The images under the names that Juju has for them.
fn bases<'a>(images: impl Iterator<Item = &'a BootImage>) -> Vec<Text> {
    let base = |image: &BootImage| match RELEASES.iter().find(|(_, series)| *series == last_part(&image.name)) {
        Some((version, _)) => format!("ubuntu@{version}").into(),
        None => image.name.clone(),
    };
    images.map(base).sorted().dedup().collect()
}
