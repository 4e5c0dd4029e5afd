//! Reads the version, the account, and MAAS's small lists.

use futures_util::{FutureExt, TryFutureExt, try_join};
use itertools::Itertools;

use super::api::{is_withheld, path_of};
use super::reader::Reader;
use super::wire;
use crate::cloud::store::Sequence;
use crate::cloud::{Error, ErrorKind, List};
use crate::estate::{Account, Maas, Space, Text};

const ERASE_SETTING: &str = "maas/?op=get_config&name=enable_disk_erasing_on_release";

impl Reader {
    pub async fn read_version(&self) -> Result<(), Error> {
        let version = self.api.version().await?.version;
        self.mirror().catalog.version = version;
        Ok(())
    }

    pub async fn read_account(&self) -> Result<(), Error> {
        let user: wire::User = self.api.one("users/?op=whoami").await?;
        let mut mirror = self.mirror();
        mirror.catalog.profile = self.api.login.profile.clone();
        mirror.has_external_login = user.is_local == Some(false);
        mirror.account = Account { user: user.username, project: None, admin: user.is_superuser };
        Ok(())
    }

    /// The version comes first, so that no key is sent to a server that is not MAAS.
    pub async fn read_version_and_account(&self) -> Result<(), Error> {
        self.read_version().await?;
        self.read_account().await
    }

    pub async fn read_zones_and_pools(&self) -> Result<(), Error> {
        let list = async |path| {
            let mut listed = self.api.list(path, std::convert::identity::<wire::Named>).await?.items;
            listed.retain(|named| !named.name.is_empty());
            Ok::<_, Error>(listed)
        };
        let sequence = Sequence::next();
        let (zones, pools) = try_join!(list("zones/"), list("resourcepools/"))?;
        let mut mirror = self.mirror();
        mirror.labels.zones.learn_all(sequence, &zones);
        mirror.labels.pools.learn_all(sequence, &pools);
        mirror.apply_renames();
        let [zones, pools] = [zones, pools].map(|all| all.into_iter().map(|named| named.name).sorted().collect_vec());
        if (&zones, &pools) != (&mirror.zones, &mirror.pools) {
            (mirror.zones, mirror.pools) = (zones, pools);
            mirror.mark_stale_in_lost_places();
        }
        Ok(())
    }

    /// Reads the lists that a request is checked against. If one is unusable, it becomes a gap and the rest go on.
    pub async fn read_catalog(&self) -> Result<(), Error> {
        let api = &self.api;
        let tags =
            api.whole_list("tags/", |tag: wire::Named| tag.name).map_ok(|tags| tags.into_iter().sorted().collect());
        let spaces = api.whole_list("spaces/", |wire::Named { id, name }| Space { id, name });
        let subnets = api.whole_list::<wire::Subnet, _>("subnets/", Into::into);
        try_join!(
            self.read_optional(List::Tags, tags, |maas| &mut maas.tags),
            self.read_optional(List::Spaces, spaces, |maas| &mut maas.spaces),
            self.read_optional(List::Subnets, subnets, |maas| &mut maas.subnets),
            self.read_images(),
            self.read_erase_setting(),
        )
        .map(drop)
    }

    async fn read_images(&self) -> Result<(), Error> {
        let images = self.api.whole_list("boot-resources/", wire::BootResource::into_image);
        let images = images.map_ok(|images| images.into_iter().sorted().dedup().collect());
        self.read_optional(List::BootImages, images, |maas| &mut maas.images).await?;
        let catalog = &mut self.mirror().catalog;
        let architectures = catalog.images.as_ref().map(|all| all.iter().flat_map(|image| &image.architectures));
        catalog.architectures = architectures.map(|names| names.sorted().dedup().cloned().collect());
        Ok(())
    }

    pub async fn read_erase_setting(&self) -> Result<(), Error> {
        let setting = self.api.one(ERASE_SETTING).map_ok(Option::<bool>::unwrap_or_default);
        self.read_optional(List::EraseSetting, setting, |maas| &mut maas.erases_on_release).await
    }

    pub fn catalog_has_gaps(&self) -> bool {
        self.mirror().unread.keys().any(|list| !matches!(list, List::VmHosts | List::Machines))
    }

    async fn read_optional<T>(
        &self,
        list: List,
        read: impl Future<Output = Result<T, Error>>,
        field: fn(&mut Maas) -> &mut Option<T>,
    ) -> Result<(), Error> {
        let (value, failure) = match read.await {
            Ok(value) => (Some(value), None),
            Err(error) if is_withheld(&error) => (None, None),
            Err(error) if error.kind == ErrorKind::Reply || matches!(error.status(), Some(403 | 404 | 500)) => {
                (None, Some(error))
            }
            Err(error) => return Err(error),
        };
        let mut mirror = self.mirror();
        *field(&mut mirror.catalog) = value;
        mirror.set_unread(list, failure);
        Ok(())
    }

    /// A VM host can run on a controller, which `machines/` does not list. Of these ids, this reads the controllers.
    /// Only an admin may see one.
    pub async fn read_controllers(&self, ids: &[Text]) -> Result<(), Error> {
        let read = async |id: &Text| {
            let interfaces = match self.api.one(&path_of("nodes", id)?).await {
                Err(error) if is_withheld(&error) || error.kind == ErrorKind::Reply => None,
                outcome => wire::Node::controller_interfaces(outcome?),
            };
            let known = &mut self.mirror().catalog.controllers;
            known.remove(id);
            known.extend(interfaces.map(|interfaces| (id.clone(), interfaces)));
            Ok(())
        };
        let unlisted = {
            let mirror = self.mirror();
            ids.iter().filter(|id| mirror.account.admin && mirror.machines.get(id).is_none()).collect_vec()
        };
        self.run_all(unlisted.into_iter().map(|id| read(id).boxed()).collect()).await
    }
}
