//! A cloud's options, as an entry of clouds.yaml or the `OS_*` variables give them.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::environment::Environment;
use super::error::{NameKind, Problem};
use super::values::OneOrMany;

/// The services whose address and interface can be set one by one, as in `compute_interface`.
pub const SERVICES: [&str; 4] = ["identity", "compute", "placement", "image"];
const SERVICE_NAMES: [&str; 2] = ["endpoint_override", "interface"];

/// The options that we use. Each can also be set by a variable: `OS_` and its name in capitals.
const NAMES: &str = "auth_url auth_type username user_id password token user_domain_id user_domain_name \
    project_id project_name project_domain_id project_domain_name domain_id domain_name \
    default_domain default_domain_id default_domain_name system_scope trust_id \
    application_credential_id application_credential_name application_credential_secret \
    interface cacert cert key verify insecure";

/// Names, each with an older spelling that the official client still accepts.
const OLD_SPELLINGS: [(&str, &str); 7] = [
    ("username", "user_name"),
    ("token", "auth_token"),
    ("auth_type", "auth_plugin"),
    ("project_id", "tenant_id"),
    ("project_name", "tenant_name"),
    ("interface", "endpoint_type"),
    ("endpoint_override", "endpoint"),
];

/// One cloud, including its `auth` section. Values keep their text, so a password such as 0123 is not read as a number.
#[derive(Default)]
pub struct Options {
    values: BTreeMap<String, String>,
    regions: Vec<Region>,
}

#[derive(Deserialize)]
struct Region {
    name: String,
    #[serde(default)]
    values: Options,
}

/// The name, and then its older spelling if it has one.
fn spellings(name: &str) -> impl Iterator<Item = String> + use<> {
    let old = OLD_SPELLINGS.iter().find_map(|(new, old)| Some(format!("{}{old}", name.strip_suffix(new)?)));
    [name.to_owned()].into_iter().chain(old)
}

/// Every spelling of every option that we use.
fn known_names() -> impl Iterator<Item = String> {
    let of_services = SERVICES.into_iter().flat_map(|service| SERVICE_NAMES.map(|name| format!("{service}_{name}")));
    NAMES.split(' ').map(str::to_owned).chain(of_services).flat_map(|name| spellings(&name))
}

impl Options {
    pub fn of_variables(environment: &Environment) -> Options {
        let with_value = |name: String| {
            let value = environment.var(&format!("OS_{}", name.to_uppercase()))?;
            Some((name, value.to_owned()))
        };
        let values = known_names().chain(["region_name".into()]).filter_map(with_value).collect();
        Options { values, regions: Vec::new() }
    }

    /// Adds the values of the wanted region, or else of the first one.
    pub fn in_region(mut self, wanted: Option<&str>) -> Result<Options, Problem> {
        let regions = std::mem::take(&mut self.regions);
        let Some(name) = wanted.or(regions.first().map(|region| &*region.name)).map(str::to_owned) else {
            return Ok(self);
        };
        // A cloud that lists no regions accepts any.
        if !regions.is_empty() {
            let unknown = Problem::unknown(NameKind::Region, &name, regions.iter().map(|region| &region.name));
            self = self.overridden_by(regions.into_iter().find(|region| region.name == name).ok_or(unknown)?.values);
        }
        self.values.insert("region_name".into(), name);
        Ok(self)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        spellings(name).find_map(|name| self.values.get(&name)).map(String::as_str)
    }

    pub fn overridden_by(mut self, stronger: Options) -> Options {
        self.values.extend(stronger.values);
        if !stronger.regions.is_empty() {
            self.regions = stronger.regions;
        }
        self
    }
}

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Options::default())
    }
}

impl<'de> Visitor<'de> for Options {
    type Value = Options;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a cloud's options")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Options, M::Error> {
        let (mut auth, mut listed) = (Options::default(), Options::default());
        while let Some(name) = map.next_key::<String>()? {
            match name.replace('-', "_").as_str() {
                "auth" => auth = map.next_value::<Option<Options>>()?.unwrap_or_default(),
                "region_name" => self.regions = map.next_value::<Regions>()?.0,
                "regions" => listed.regions = map.next_value::<Regions>()?.0,
                name if matches!(name, "profile" | "cloud") || known_names().any(|known| known == name) => {
                    let value = if name.ends_with("interface") || name.ends_with("endpoint_type") {
                        map.next_value::<Option<OneOrMany<String>>>()?.map(|list| list.as_slice().join(","))
                    } else {
                        map.next_value::<Option<String>>()?
                    };
                    self.values.extend(value.filter(|value| !value.is_empty()).map(|value| (name.to_owned(), value)));
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(auth.overridden_by(self).overridden_by(listed))
    }
}

/// Names with commas between, a name with its own values, or a list of either.
#[derive(Default)]
struct Regions(Vec<Region>);

impl<'de> Deserialize<'de> for Regions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Regions::default())
    }
}

impl<'de> Visitor<'de> for Regions {
    type Value = Regions;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("regions")
    }

    fn visit_unit<E>(self) -> Result<Regions, E> {
        Ok(self)
    }

    fn visit_str<E>(self, names: &str) -> Result<Regions, E> {
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        Ok(Regions(names.map(|name| Region { name: name.into(), values: Options::default() }).collect()))
    }

    fn visit_u64<E: serde::de::Error>(self, name: u64) -> Result<Regions, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Regions, M::Error> {
        Ok(Regions(vec![Region::deserialize(MapAccessDeserializer::new(map))?]))
    }

    fn visit_seq<S: SeqAccess<'de>>(mut self, mut list: S) -> Result<Regions, S::Error> {
        while let Some(Regions(more)) = list.next_element()? {
            self.0.extend(more);
        }
        Ok(self)
    }
}
