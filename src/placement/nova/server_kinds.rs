//! Sorts servers into kinds that the scheduler's tests cannot tell apart, so that the tests run once for each kind.

use std::sync::Arc;

use foldhash::HashMap;

use super::image_meta::ImageMeta;
use crate::estate::{Aggregate, Estate, Host, Image, Machine, Shape, Text};

/// It leaves out the server's project, zone and group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::placement) struct ServerKind<'a> {
    shape: &'a Shape,
    boots_from_volume: bool,
    /// The id of the first image that is like the server's. `None` if the server's is unknown or invalid.
    image: Option<&'a Text>,
    reservation: Option<&'a Text>,
}

pub(in crate::placement) struct ServerKinds<'a> {
    estate: &'a Estate,
    images: HashMap<&'a Text, &'a Image>,
    /// By image id, the id of the first image that is like it. A cloud can have thousands of snapshots of a few images.
    like_images: HashMap<&'a Text, &'a Text>,
    first_images: HashMap<ImageMeta, &'a Text>,
}

impl<'a> ServerKinds<'a> {
    pub fn new(estate: &'a Estate) -> ServerKinds<'a> {
        let images = estate.nova().and_then(|nova| nova.images.as_deref()).unwrap_or_default();
        ServerKinds {
            estate,
            images: images.iter().map(|image| (&image.id, image)).collect(),
            like_images: HashMap::default(),
            first_images: HashMap::default(),
        }
    }

    /// `None` on MAAS.
    pub fn of(&mut self, machine: &'a Machine, host: &'a Host) -> Option<ServerKind<'a>> {
        let server = machine.server()?;
        Some(ServerKind {
            shape: &server.shape,
            boots_from_volume: server.boots_from_volume,
            image: server.image.as_ref().and_then(|id| self.like_image(id)),
            reservation: reservation_of(host).map(|aggregate| &aggregate.name),
        })
    }

    fn like_image(&mut self, id: &'a Text) -> Option<&'a Text> {
        if let Some(first) = self.like_images.get(id) {
            return Some(first);
        }
        let mut meta = ImageMeta::of(self.images.get(id)?).ok()?;
        let settings = self.estate.nova()?.scheduler.as_ref();
        meta.id.take_if(|id| !settings.is_some_and(|settings| settings.isolated_images.contains(id)));
        let first = *self.first_images.entry(meta).or_insert(id);
        self.like_images.insert(id, first);
        Some(first)
    }
}

/// The Blazar reservation that holds the host. The hint that named it still applies to the servers there.
pub(super) fn reservation_of(host: &Host) -> Option<&Arc<Aggregate>> {
    host.compute()?.aggregates.iter().find(|aggregate| aggregate.is_host_reservation())
}
