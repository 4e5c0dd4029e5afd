//! One entry of an application's `to` list.

use crate::estate::Text;

#[derive(Clone)]
pub struct Placement {
    /// `lxd` or `kvm`.
    pub container: Option<Text>,
    pub target: Target,
}

#[derive(Clone)]
pub enum Target {
    New,
    Machine(u32),
    Unit(Text, u32),
    /// The next unit of that application.
    Application(Text),
}

/// A number with no sign and no leading zero.
pub fn number(word: &str) -> Option<u32> {
    word.parse().ok().filter(|number: &u32| number.to_string() == word)
}

impl Placement {
    pub const NEW_MACHINE: Placement = Placement { container: None, target: Target::New };

    pub fn parse(text: &str) -> Option<Placement> {
        let (container, target) = match text.split_once(':') {
            Some((kind @ ("lxd" | "kvm"), target)) => (Some(kind.into()), target),
            // Juju deploys the `lxc` containers of old bundles as LXD.
            Some(("lxc", target)) => (Some("lxd".into()), target),
            Some(_) => return None,
            None => (None, text),
        };
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_lowercase())
                && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        };
        let target = match target.split_once('/') {
            None if target == "new" => Target::New,
            None if is_name(target) => Target::Application(target.into()),
            None => Target::Machine(number(target)?),
            Some((name, unit)) if is_name(name) && name != "new" => Target::Unit(name.into(), number(unit)?),
            Some(_) => return None,
        };
        Some(Placement { container, target })
    }

    pub fn application(&self) -> Option<&Text> {
        match &self.target {
            Target::Unit(name, _) | Target::Application(name) => Some(name),
            Target::New | Target::Machine(_) => None,
        }
    }

    /// Whether Juju uses it for all further units when it is last in its list. Otherwise they get new machines.
    pub fn repeats(&self) -> bool {
        matches!(self.target, Target::New | Target::Application(_))
    }
}
