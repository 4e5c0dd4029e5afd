//! Finds a cloud in clouds.yaml, secure.yaml and clouds-public.yaml, as the official client does.

use std::fmt;
use std::fs::File;
use std::path::PathBuf;

use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde_saphyr::DuplicateKeyPolicy;

use super::clouds::Options;
use super::environment::Environment;
use super::error::{Error, NameKind, Problem, YamlFault};
use super::input::{MAX_FILE_BYTES, read_text};
use crate::estate::Text;

/// From weakest to strongest: the vendor's profile, clouds.yaml, secure.yaml, the region's own values.
pub fn cloud(name: &str, region: Option<&str>, environment: &Environment) -> Result<Options, Error> {
    let path = find("clouds", Some("OS_CLIENT_CONFIG_FILE"), environment);
    let clouds = read(path.as_ref(), name)?;
    let secure = read(find("secure", Some("OS_CLIENT_SECURE_FILE"), environment).as_ref(), name)?;
    let own = [clouds.wanted, secure.wanted].into_iter().flatten().reduce(Options::overridden_by);
    let in_file = |problem: Problem| match &path {
        Some(path) => problem.in_file(path, None),
        None => problem.into(),
    };
    let own = own.ok_or_else(|| match path {
        Some(_) => in_file(Problem::unknown(NameKind::Cloud, name, clouds.other_names)),
        None => Problem::NoCloudsFile { cloud: name.into() }.into(),
    })?;
    vendor_profile(&own, environment)?.overridden_by(own).in_region(region).map_err(in_file)
}

/// The id or the name of the project that this cloud's entry logs in to, if the entry can be read and names one.
pub fn project_of_cloud(name: &str, environment: &Environment) -> Option<Text> {
    let options = cloud(name, None, environment).ok()?;
    options.get("project_id").or(options.get("project_name")).map(Text::from)
}

fn vendor_profile(cloud: &Options, environment: &Environment) -> Result<Options, Error> {
    let Some(name) = cloud.get("profile").or(cloud.get("cloud")) else { return Ok(Options::default()) };
    match read(find("clouds-public", None, environment).as_ref(), name)?.wanted {
        Some(profile) => Ok(profile),
        None if cloud.get("auth_url").is_some() => Ok(Options::default()),
        None => Err(Problem::UnknownVendorProfile(name.into()).into()),
    }
}

/// Only the first file found is read.
fn find(stem: &str, variable: Option<&str>, environment: &Environment) -> Option<PathBuf> {
    let folders = [
        environment.folder.clone(),
        environment.config_home().join("openstack"),
        environment.home.join(".config/openstack"),
        "/etc/xdg/openstack".into(),
        "/etc/openstack".into(),
    ];
    let mut usual =
        folders.iter().flat_map(|folder| ["yaml", "yml", "json"].map(|end| folder.join(stem).with_extension(end)));
    // If the variable names a missing file, the search does not go on: another file may use the name for another cloud.
    let named =
        variable.and_then(|name| environment.var(name)).map(|path| environment.resolve(&environment.folder, path));
    named.or_else(|| usual.find(|path| File::open(path).is_ok()))
}

fn read(path: Option<&PathBuf>, name: &str) -> Result<Clouds, Error> {
    let mut clouds = Clouds::default();
    let Some(path) = path else { return Ok(clouds) };
    let dialect = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
    };
    let text = read_text(path, MAX_FILE_BYTES)?;
    let search = Search { name, level: Level::Document, clouds: &mut clouds };
    serde_saphyr::with_deserializer_from_str_with_options(&text, dialect, |yaml| search.deserialize(yaml)).map_err(
        |error| Problem::Yaml(fault(&error)).in_syntax(path, &text, error.location().map(|at| at.line() as usize)),
    )?;
    Ok(clouds)
}

fn fault(error: &serde_saphyr::Error) -> YamlFault {
    use serde_saphyr::Error::*;
    match error.without_snippet() {
        _ if error.budget_breach().is_some() => YamlFault::TooComplex,
        MultipleDocuments { .. } => YamlFault::SeveralDocuments,
        UnknownAnchor { .. } => YamlFault::UnknownAnchor,
        Unexpected { .. } | SerdeInvalidType { .. } | SerdeMissingField { .. } => YamlFault::WrongStructure,
        _ => YamlFault::Syntax,
    }
}

#[derive(Default)]
struct Clouds {
    wanted: Option<Options>,
    other_names: Vec<String>,
}

/// Decodes only the wanted cloud, so that a mistake in another cloud does no harm.
struct Search<'a> {
    name: &'a str,
    level: Level,
    clouds: &'a mut Clouds,
}

#[derive(Clone, Copy)]
enum Level {
    Document,
    Clouds,
}

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_option(self)
    }
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("clouds")
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match self.level {
                Level::Document if matches!(key.as_str(), "clouds" | "public-clouds") => {
                    map.next_value_seed(Search { name: self.name, level: Level::Clouds, clouds: self.clouds })?;
                }
                Level::Document => drop(map.next_value::<IgnoredAny>()?),
                Level::Clouds if key == self.name => {
                    self.clouds.wanted = Some(map.next_value::<Option<Options>>()?.unwrap_or_default());
                }
                Level::Clouds => {
                    map.next_value::<IgnoredAny>()?;
                    self.clouds.other_names.push(key);
                }
            }
        }
        Ok(())
    }
}
