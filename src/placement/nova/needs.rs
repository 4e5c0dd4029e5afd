//! What a flavor asks of Placement, and whether a host's providers have it.

use itertools::Itertools;

use crate::estate::{DISK, Host, MEMORY, PCPU, Shape, Stock, Text, VCPU};
use crate::placement::{Refusal, specs, stock};

/// An amount that must come from one provider.
#[derive(Clone)]
pub(in crate::placement) struct Need {
    pub class: Text,
    pub amount: u64,
    /// The traits that its provider must have (true) or lack (false).
    traits: Vec<(Text, bool)>,
}

pub(in crate::placement) fn needs(shape: &Shape, on_volume: bool) -> Vec<Need> {
    let need = |group: &str, class: &str, amount| {
        // In the unnamed group, any provider may be the one with a required trait.
        let own = specs::traits(shape).filter(|spec| spec.group == group && !(spec.required && group.is_empty()));
        Need { class: class.into(), amount, traits: own.map(|spec| (spec.name.into(), spec.required)).collect() }
    };
    let written = shape.specs.iter().filter_map(|(key, value)| {
        let (group, class) = specs::grouped(key, "resources")?;
        Some(need(group, class, value.trim().parse().ok()?))
    });
    let written = written.collect_vec();
    let is_written = |classes: &[&str]| written.iter().any(|need| classes.contains(&need.class.as_str()));
    let spec_is = |key: &str, value: &str| shape.specs.get(key).is_some_and(|own| own == value);
    let cpu = match spec_is("hw:cpu_policy", "dedicated") {
        true => need("", PCPU, shape.vcpus.saturating_add(spec_is("hw:emulator_threads_policy", "isolate").into())),
        false => need("", VCPU, shape.vcpus),
    };
    let root = if on_volume { 0 } else { shape.root_gb };
    let disk = root.saturating_add(shape.ephemeral_gb).saturating_add(shape.swap_mib.div_ceil(1024));
    let implied = [
        (!is_written(&[VCPU, PCPU])).then_some(cpu),
        (!is_written(&[MEMORY])).then(|| need("", MEMORY, shape.ram_mib)),
        (!is_written(&[DISK])).then(|| need("", DISK, disk)),
    ];
    implied.into_iter().flatten().chain(written).filter(|need| need.amount > 0).collect()
}

impl Need {
    fn providers<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Stock> {
        let has = move |stock: &Stock, name: &Text| match stock.traits.is_empty() {
            true => host.compute().is_some_and(|compute| compute.has_trait(name)),
            false => stock.traits.contains(name),
        };
        host.stocks_of(&self.class)
            .filter(move |stock| self.traits.iter().all(|(name, wanted)| has(stock, name) == *wanted))
    }

    /// Why it would not fit the host even if that were empty.
    pub(super) fn misfit(&self, host: &Host) -> Option<Refusal> {
        let mut refusal = None;
        for stock in self.providers(host) {
            refusal = Some(stock::misfit(stock, self.amount)?);
        }
        refusal.or_else(|| Some(Refusal::NoStock(self.class.clone())))
    }

    /// With `one_provider`, only what the roomiest provider holds.
    fn times(&self, host: &Host, one_provider: bool) -> Result<usize, Refusal> {
        let roomiest = self.providers(host).max_by_key(|stock| stock::most_free(stock));
        let roomiest = roomiest.ok_or_else(|| Refusal::NoStock(self.class.clone()))?;
        let each = self.providers(host).filter_map(|stock| stock::times(stock, self.amount).ok());
        match if one_provider { each.max().unwrap_or(0) } else { stock::total(each) } {
            0 => stock::times(roomiest, self.amount),
            times => Ok(times),
        }
    }
}

/// How many servers the host has room for: at least 1, or else why not.
/// Within one request the scheduler claims the same providers for every server, hence `one_request`.
pub(super) fn times(needs: &[Need], host: &Host, one_request: bool) -> Result<usize, Refusal> {
    needs.iter().try_fold(usize::MAX, |least, need| {
        let mut times = need.times(host, one_request)?;
        let alike = || needs.iter().filter(|other| other.class == need.class);
        // Request groups that ask for one class share its stocks.
        if alike().nth(1).is_some() {
            let needed = alike().fold(0u64, |sum, need| sum.saturating_add(need.amount));
            let sum = |figure: fn(&Stock) -> u64| host.stocks_of(&need.class).map(figure).fold(0, u64::saturating_add);
            let (free, capacity) = (sum(Stock::free), sum(|stock| stock.capacity));
            if free < needed {
                return Err(Refusal::Short { class: need.class.clone(), free, capacity, needed });
            }
            times = times.min((free / needed) as usize);
        }
        Ok(least.min(times))
    })
}
