//! Keeps credentials out of errors, even when a server or a proxy echoes them.

use std::sync::Mutex;

use secrecy::{ExposeSecret, SecretString};

use crate::cloud::lock::locked;

/// A shorter secret also occurs inside ordinary words, and masking it there would reveal it.
const SHORTEST_SECRET: usize = 4;

#[derive(Default)]
pub struct Secrets(Mutex<Vec<SecretString>>);

impl Secrets {
    pub fn add(&self, secret: &SecretString) {
        let mut secrets = locked(&self.0);
        let same = |known: &SecretString| known.expose_secret() == secret.expose_secret();
        if secret.expose_secret().len() >= SHORTEST_SECRET && !secrets.iter().any(same) {
            secrets.push(secret.clone());
        }
    }

    pub fn mask(&self, text: String) -> String {
        locked(&self.0).iter().fold(text, |text, secret| text.replace(secret.expose_secret(), "***"))
    }
}
