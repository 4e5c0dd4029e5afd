//! A cloud's options, gathered from clouds.yaml, its companions and `OS_*` variables as the official client does.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::DuplicateKeyPolicy;

use super::input::{MAX_FILE_BYTES, read_text};
use super::{Environment, Error};
use crate::estate::words;

/// The options that we use. Each can also be set by a variable: `OS_` and its name in capitals.
const NAMES: &str = "auth_url auth_type username user_id password token user_domain_id user_domain_name \
    project_id project_name tenant_id tenant_name project_domain_id project_domain_name domain_id domain_name \
    default_domain default_domain_id default_domain_name system_scope trust_id \
    application_credential_id application_credential_name application_credential_secret \
    interface endpoint_type cacert cert key verify insecure \
    identity_endpoint_override compute_endpoint_override placement_endpoint_override";

/// One entry, with its `auth` section folded in. Values keep their text, so a password of 0123 is no number.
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

#[derive(Default, Deserialize)]
struct Document {
    #[serde(alias = "public-clouds")]
    clouds: Option<BTreeMap<String, Option<Options>>>,
}

impl Options {
    pub fn of_variables(environment: &Environment) -> Options {
        let value = |name: &str| Some((name.into(), environment.var(&format!("OS_{}", name.to_uppercase()))?.into()));
        Options { values: NAMES.split(' ').chain(["region_name"]).filter_map(value).collect(), regions: Vec::new() }
    }

    /// From weakest to strongest: the vendor's profile, clouds.yaml, secure.yaml, the region's own values.
    pub fn of_cloud(name: &str, region: Option<&str>, environment: &Environment) -> Result<Options, Error> {
        let (path, mut clouds) = entries("clouds", Some("OS_CLIENT_CONFIG_FILE"), environment)?;
        let (_, mut secure) = entries("secure", Some("OS_CLIENT_SECURE_FILE"), environment)?;
        let own = [clouds.remove(name), secure.remove(name)].into_iter().flatten().reduce(Options::under);
        let own = own.ok_or_else(|| match path {
            Some(path) => Error::in_file(&path, None, words::no_such("cloud", name, clouds.keys())),
            None => Error::new(format!("no clouds.yaml for '{name}' here, in ~/.config/openstack or /etc/openstack")),
        })?;
        let vendor = own.vendor_profile(environment)?;
        vendor.under(own).in_region(name, region)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// These options, wherever `stronger` has none.
    pub fn under(mut self, stronger: Options) -> Options {
        self.values.extend(stronger.values);
        if !stronger.regions.is_empty() {
            self.regions = stronger.regions;
        }
        self
    }

    fn vendor_profile(&self, environment: &Environment) -> Result<Options, Error> {
        let Some(name) = self.get("profile").or(self.get("cloud")) else { return Ok(Options::default()) };
        match entries("clouds-public", None, environment)?.1.remove(name) {
            Some(profile) => Ok(profile),
            None if self.get("auth_url").is_some() => Ok(Options::default()),
            None => Err(Error::new(format!("no profile '{name}' in clouds-public.yaml; add it, or set auth_url"))),
        }
    }

    fn in_region(mut self, cloud: &str, wanted: Option<&str>) -> Result<Options, Error> {
        let regions = std::mem::take(&mut self.regions);
        let Some(name) = wanted.or(regions.first().map(|region| &*region.name)).map(str::to_owned) else {
            return Ok(self);
        };
        let missing = words::no_such("region", &name, regions.iter().map(|region| &region.name));
        let is_open = regions.is_empty();
        match regions.into_iter().find(|region| region.name == name) {
            Some(region) => self = self.under(region.values),
            None if is_open => {}
            None => return Err(Error::new(format!("the cloud {cloud} has {missing}"))),
        }
        self.values.insert("region_name".into(), name);
        Ok(self)
    }
}

/// The entries of the first file found, which is the only one read.
fn entries(
    stem: &str,
    variable: Option<&str>,
    environment: &Environment,
) -> Result<(Option<PathBuf>, BTreeMap<String, Options>), Error> {
    let folders = [
        environment.folder.clone(),
        environment.config_home().join("openstack"),
        environment.home.join(".config/openstack"),
        "/etc/xdg/openstack".into(),
        "/etc/openstack".into(),
    ];
    let usual =
        folders.iter().flat_map(|folder| ["yaml", "yml", "json"].map(|end| folder.join(stem).with_extension(end)));
    // A named file that is missing is an error: the next one found may have another cloud under the same name.
    let named =
        variable.and_then(|name| environment.var(name)).map(|path| environment.resolve(&environment.folder, path));
    let Some(path) = named.or_else(|| usual.into_iter().find(|path| File::open(path).is_ok())) else {
        return Ok(Default::default());
    };
    let dialect = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
    };
    let text = read_text(&path, MAX_FILE_BYTES)?;
    let document: Option<Document> = serde_saphyr::from_str_with_options(&text, dialect).map_err(|error| {
        Error::in_syntax(&path, &text, error.location().map(|at| at.line() as usize), fault(&error))
    })?;
    let clouds = document.unwrap_or_default().clouds.unwrap_or_default();
    Ok((Some(path), clouds.into_iter().map(|(name, options)| (name, options.unwrap_or_default())).collect()))
}

/// Our own words, because the parser's can quote a password.
fn fault(error: &serde_saphyr::Error) -> &'static str {
    use serde_saphyr::Error::*;
    match error.without_snippet() {
        _ if error.budget_breach().is_some() => "it is too large or too deeply nested",
        MultipleDocuments { .. } => "it has more than one YAML document; remove the second ---",
        UnknownAnchor { .. } => "no such YAML anchor; put a value that starts with * in quotes",
        Unexpected { .. } | SerdeInvalidType { .. } | SerdeMissingField { .. } => {
            "this is not laid out as in a clouds.yaml; check the indentation, and quote odd values"
        }
        _ => "it is not valid YAML; indent with spaces, and put values that hold punctuation in quotes",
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
                name if NAMES.split(' ').chain(["profile", "cloud"]).any(|known| known == name) => {
                    let value = map.next_value::<Option<String>>()?.filter(|value| !value.is_empty());
                    self.values.extend(value.map(|value| (name.to_owned(), value)));
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(auth.under(self).under(listed))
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
