//! The keys of a request that no predictor checks. They make a fit `unknown`.

use super::reasons::Unchecked;
use crate::estate::Text;
use crate::request::{Request, Unmodelled};

pub(super) fn of(request: &Request) -> Vec<Unchecked> {
    let mut keys: Vec<(&str, &Text)> = Vec::new();
    if let Some(requirements) = request.requirements() {
        keys.extend(requirements.image.iter().map(|image| ("image", image)));
        keys.extend(requirements.same_host.iter().map(|server| ("same_host", server)));
        keys.extend(requirements.different_host.iter().map(|server| ("different_host", server)));
    }
    let unchecked = |(key, value): (&str, &Text)| Unmodelled::Option { name: key.into(), value: value.clone() };
    keys.into_iter().map(unchecked).map(Unchecked::InRequest).collect()
}
