//! The image that a request names, and the checks that Nova's API makes on it.

use itertools::Itertools;

use super::image_meta::ImageMeta;
use crate::estate::{Access, DISK, Estate, Image, MEMORY, Nova, Server, Shape, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, NoFit, Noun, Unchecked};
use crate::request::RequestKind;

const GIB: u64 = 1 << 30;

/// The image of a new server, and the disk that it is written to.
pub(super) struct RootDisk<'a> {
    /// `None` if the request names none, or Glance was not read.
    pub image: Option<&'a Image>,
    pub meta: ImageMeta,
    pub on_volume: bool,
    volume_gib: Option<u64>,
}

impl<'a> RootDisk<'a> {
    /// `member_of` is the project of a caller who is not an admin. An admin may use any image.
    pub fn of(
        query: &PlacementQuery,
        nova: &'a Nova,
        member_of: Option<&Text>,
        builder: &mut AnswerBuilder,
    ) -> Result<RootDisk<'a>, Invalid> {
        let requirements = query.requirements;
        // A pasted command may have a shell variable in place of the image.
        let word = requirements.image.as_ref().filter(|word| !word.starts_with('$'));
        let (image, meta) = match (word, &nova.images) {
            (None, _) => {
                builder.note(Note::NoImage);
                (None, ImageMeta::default())
            }
            (Some(word), None) => {
                builder.unchecked(Unchecked::Image { image: word.clone() });
                (None, ImageMeta::unread())
            }
            (Some(word), Some(images)) => {
                let image = find(word, images, nova, member_of)?;
                if let Some(project) =
                    member_of.filter(|_| image.access == Access::Unknown && query.estate.account.admin)
                {
                    let project = nova.project_name(project).clone();
                    builder.unchecked(Unchecked::ImageAccess { image: word.clone(), project });
                }
                if image.unlisted && image.id != *word && matches!(query.request.kind, RequestKind::ServerCreate(_)) {
                    builder.unchecked(Unchecked::UnlistedImage { image: word.clone(), id: image.id.clone() });
                }
                if image.status != "active" {
                    return Err(Invalid::ImageNotActive { image: word.clone(), status: image.status.clone() });
                }
                (Some(image), ImageMeta::of(image)?)
            }
        };
        let volume_gib = requirements.root_volume_gib.or(requirements.root_disk_mib.map(|mib| mib.div_ceil(1024)));
        Ok(RootDisk { image, on_volume: requirements.root_on_volume || meta.has_root_volume, meta, volume_gib })
    }

    /// `None` if the disk takes the size of the image, or its size is not known.
    fn size_gib(&self, shape: &Shape) -> Option<u64> {
        if self.on_volume { self.volume_gib } else { Some(shape.root_gb).filter(|gib| *gib > 0) }
    }

    /// Why the API would refuse the image on this flavor.
    pub fn too_small(&self, shape: &Shape) -> Option<Invalid> {
        let image = self.image?;
        let file_gib = image.size.filter(|_| !self.on_volume).map_or(0, |bytes| bytes.div_ceil(GIB));
        let (class, has, needed) = match shape.ram_mib < image.min_ram_mib {
            true => (MEMORY, shape.ram_mib, image.min_ram_mib),
            false => (DISK, self.size_gib(shape)?, image.min_disk_gb.max(file_gib)),
        };
        let flavor = (class == MEMORY || !self.on_volume).then(|| shape.name.clone());
        (has < needed).then(|| Invalid::TooSmallForImage { image: image.name.clone(), flavor, class, has, needed })
    }

    /// The API compares only the size of the image's file. The build fails if the disk in that file is too large.
    pub fn fails_to_build(&self, shape: &Shape) -> Option<NoFit> {
        let (image, has_gb) = self.image.zip(self.size_gib(shape))?;
        let needed_gb = image.virtual_size?.div_ceil(GIB);
        (has_gb < needed_gb).then(|| NoFit::ImageTooLarge { image: image.name.clone(), has_gb, needed_gb })
    }

    pub fn needs_admin(&self, shape: &Shape) -> bool {
        shape.root_gb == 0 && !self.on_volume
    }

    /// By default, only an admin may boot a flavor with no disk from an image. No API shows that policy.
    pub fn check_zero_disk(
        &self,
        shape: &Shape,
        member_of: Option<&Text>,
        estate: &Estate,
        builder: &mut AnswerBuilder,
    ) -> Result<(), Invalid> {
        if member_of.is_none() || !self.needs_admin(shape) {
            return Ok(());
        }
        let own = estate.machines.iter().filter(|machine| machine.owner.as_ref() == member_of);
        let has_such_server = own
            .filter_map(|machine| machine.server())
            .any(|server| server.shape.root_gb == 0 && !server.boots_from_volume);
        // Such a server shows that someone in the project may do it.
        if !has_such_server {
            return Err(Invalid::ZeroDiskFlavor { flavor: shape.name.clone() });
        }
        builder.unchecked(Unchecked::ZeroDisk { flavor: shape.name.clone() });
        Ok(())
    }
}

fn find<'a>(word: &Text, images: &'a [Image], nova: &Nova, member_of: Option<&Text>) -> Result<&'a Image, Invalid> {
    let is_usable = |image: &&Image| image.access.admits(member_of);
    let named = match images.iter().find(|image| image.id == *word) {
        Some(image) => vec![image],
        None => images.iter().filter(|image| image.name == *word).collect(),
    };
    let usable = named.iter().copied().filter(is_usable).min_set_by_key(|image| image.unlisted);
    match (&usable[..], member_of.filter(|_| !named.is_empty())) {
        ([image], _) => Ok(image),
        ([], Some(project)) => {
            Err(Invalid::PrivateImage { image: word.clone(), project: nova.project_name(project).clone() })
        }
        ([], None) => {
            let listed = images.iter().filter(is_usable).filter(|image| !image.unlisted).map(|image| &image.name);
            Err(Invalid::no_such(Noun::Image, word, listed.unique().collect_vec()))
        }
        _ => Err(Invalid::AmbiguousName { noun: Noun::Image, name: word.clone() }),
    }
}

fn of_server<'a>(server: &Server, nova: &'a Nova) -> Option<&'a Image> {
    let id = server.image.as_ref()?;
    nova.images.as_ref()?.iter().find(|image| image.id == *id)
}

/// The properties that the server's image has now. Empty if Glance no longer has it.
pub(super) fn meta_of_server(server: &Server, nova: &Nova) -> ImageMeta {
    of_server(server, nova).and_then(|image| ImageMeta::of(image).ok()).unwrap_or_default()
}

/// The word that asks for the server's image again. `None` if it has none, or Glance no longer has it.
pub(in crate::placement) fn image_name_or_id(server: &Server, nova: &Nova) -> Option<Text> {
    let Some(images) = &nova.images else { return server.image.clone() };
    let image = of_server(server, nova)?;
    let is_unique = !image.name.is_empty() && images.iter().filter(|other| other.name == image.name).count() == 1;
    Some(if is_unique { &image.name } else { &image.id }.clone())
}
