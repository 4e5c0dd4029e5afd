//! Reading images from Glance. A cloud may have no Glance, so no failure here is a gap in the estate.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::mirror::ImageKey;
use super::reader::Reader;
use super::request::ApiRequest;
use super::request::Service::Image as Glance;
use crate::cloud::Error;
use crate::cloud::http::or_default;
use crate::cloud::store::Sequence;
use crate::estate::{Access, Extent, Image, Text};

/// Glance's own default is 25.
const PAGE: usize = 1000;
/// Each shared image costs a request for its members, and a large cloud has thousands. The newest are read.
const MOST_SHARED: usize = 50;

#[derive(Deserialize)]
struct WireImage {
    id: Text,
    #[serde(default)]
    name: Text,
    status: Text,
    #[serde(default)]
    visibility: Text,
    #[serde(default)]
    owner: Text,
    #[serde(default, deserialize_with = "or_default")]
    os_hidden: bool,
    #[serde(default, deserialize_with = "or_default")]
    min_disk: u64,
    #[serde(default, deserialize_with = "or_default")]
    min_ram: u64,
    size: Option<u64>,
    virtual_size: Option<u64>,
    #[serde(default)]
    disk_format: Text,
    /// Glance puts an image's properties beside its other fields.
    #[serde(flatten)]
    others: BTreeMap<Text, Value>,
}

#[derive(Deserialize)]
struct Member {
    member_id: Text,
}

impl WireImage {
    fn matches(&self, key: &ImageKey) -> bool {
        match key {
            ImageKey::Id(id) => self.id == *id,
            ImageKey::IdOrName(word) => self.id == *word || self.name == *word,
        }
    }

    /// `members` is `None` when they were not read.
    fn into_image(self, members: Option<Vec<Text>>) -> Image {
        let owner = self.owner.filled().into_iter();
        let access = match (self.visibility.as_str(), members) {
            ("public" | "community", _) => Access::Public,
            ("private", _) => Access::Projects(owner.collect()),
            (_, Some(members)) => Access::Projects(owner.chain(members).sorted().dedup().collect()),
            (_, None) => Access::Unknown,
        };
        let kept = self.others.into_iter().filter(|(key, _)| Image::keeps_property(key));
        Image {
            id: self.id,
            name: self.name,
            status: self.status,
            access,
            unlisted: self.os_hidden || self.visibility == "community",
            min_disk_gb: self.min_disk,
            min_ram_mib: self.min_ram,
            size: self.size,
            virtual_size: self.virtual_size,
            disk_format: self.disk_format.filled(),
            properties: kept.filter_map(|(key, value)| Some((key, value.as_str()?.into()))).collect(),
        }
    }
}

impl Reader {
    /// Reads all images for a whole estate. For a part of one, reads those that a caller needs.
    pub async fn read_images(&self, sequence: Sequence) -> Result<(), Error> {
        let (is_part, is_admin, wanted) = {
            let mirror = self.mirror();
            (mirror.extent == Some(Extent::Part), mirror.account.admin, Vec::from_iter(mirror.wanted_images.clone()))
        };
        let listed = match (is_part, wanted.is_empty()) {
            (true, true) => return Ok(()),
            (true, false) => self.list_wanted_images(&wanted).await?,
            (false, _) => self.list_images(Glance.at("images")).await?,
        };
        let mut allowance = if is_part { 0 } else { MOST_SHARED };
        let reads = listed.into_iter().unique_by(|image| image.id.clone()).map(|image| {
            // Any other account is shown only the images that it may boot.
            let needs_members = is_admin && image.visibility == "shared";
            let reads_members = needs_members && (allowance > 0 || wanted.iter().any(|key| image.matches(key)));
            allowance = allowance.saturating_sub(reads_members.into());
            async move {
                let members = if reads_members { self.image_members(&image.id).await? } else { None };
                Ok(image.into_image(members))
            }
        });
        let mut images = self.session.each(reads.collect()).await?;
        images.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        self.edit(&[], |mirror| mirror.images.set(sequence, Some(images.into())));
        Ok(())
    }

    async fn list_wanted_images(&self, wanted: &[ImageKey]) -> Result<Vec<WireImage>, Error> {
        let list = |key: &ImageKey| {
            let (field, value) = match key {
                ImageKey::IdOrName(name) if !looks_like_id(name) => ("name", name),
                ImageKey::Id(id) | ImageKey::IdOrName(id) => ("id", id),
            };
            // Without `eq:`, Glance takes whatever comes before a colon in the value for an operator.
            self.list_images(Glance.at("images").with(field, format!("eq:{value}")))
        };
        let found = self.session.each(wanted.iter().map(list).collect()).await?.into_iter().flatten().collect_vec();
        // The whole list lets the answer suggest a name, and finds a name that looks like an id.
        let is_missed =
            |key: &ImageKey| matches!(key, ImageKey::IdOrName(_)) && !found.iter().any(|of| of.matches(key));
        if wanted.iter().any(is_missed) { self.list_images(Glance.at("images")).await } else { Ok(found) }
    }

    /// Glance's default list leaves out images that can be booted: community images, hidden ones, and shared ones that
    /// the project has not accepted.
    async fn list_images(&self, query: ApiRequest) -> Result<Vec<WireImage>, Error> {
        let query = query.with("member_status", "all").with("limit", PAGE);
        match self.list_with_hidden(query.clone().with("visibility", "all")).await {
            // An old Glance does not know `visibility=all`.
            Err(error) if error.status() == Some(400) => {
                let mut images = self.list_with_hidden(query.clone()).await?;
                images.extend(self.list_with_hidden(query.with("visibility", "community")).await?);
                Ok(images)
            }
            outcome => outcome,
        }
    }

    async fn list_with_hidden(&self, query: ApiRequest) -> Result<Vec<WireImage>, Error> {
        let list = async |query| {
            let (images, bad) = self.session.all::<WireImage>(query, "images").await?;
            // With one left out, an image that exists would seem to be missing.
            bad.map(|()| images)
        };
        let (mut shown, hidden) = tokio::try_join!(list(query.clone()), list(query.with("os_hidden", true)))?;
        shown.extend(hidden);
        Ok(shown)
    }

    async fn image_members(&self, id: &Text) -> Result<Option<Vec<Text>>, Error> {
        match self.session.all::<Member>(Glance.record("images", id, "members"), "members").await {
            Ok((members, Ok(()))) => Ok(Some(members.into_iter().map(|member| member.member_id).collect())),
            Err(error) if !matches!(error.status(), Some(403 | 404)) => Err(error),
            _ => Ok(None),
        }
    }
}

fn looks_like_id(word: &str) -> bool {
    word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}
