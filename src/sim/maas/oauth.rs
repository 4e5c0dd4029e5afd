//! OAuth 1.0 with PLAINTEXT signatures.

use std::collections::HashMap;

use super::MaasState;
use crate::sim::SECRET;
use crate::sim::exchange::{Call, Reply};

const CONSUMER: &str = "simConsumerKey";
const TOKEN_PREFIX: &str = "simTokenOf-";
const OLDEST_SECONDS: i64 = 300;

pub fn key_of(user: &str) -> [String; 3] {
    [CONSUMER.into(), format!("{TOKEN_PREFIX}{user}"), SECRET.into()]
}

/// Who signed the request. `None` when it is not signed in full.
pub fn user(state: &mut MaasState, call: &Call) -> Result<Option<String>, Reply> {
    let header = call.header("authorization").and_then(|header| header.strip_prefix("OAuth ")).unwrap_or_default();
    let pairs = header.split(',').filter_map(|pair| pair.trim().split_once('='));
    let fields: HashMap<&str, &str> = pairs.map(|(key, value)| (key, value.trim_matches('"'))).collect();
    let names = ["oauth_consumer_key", "oauth_token", "oauth_signature", "oauth_nonce", "oauth_timestamp"];
    let [Some(consumer), Some(token), Some(signature), Some(nonce), Some(given)] = names.map(|name| fields.get(name))
    else {
        return Ok(None);
    };
    let refusal = |reason: String| Reply::text(401, format!("Authorization Error: {reason}"));
    if *consumer != CONSUMER {
        return Err(refusal("Invalid API key.".into()));
    }
    let user = token.strip_prefix(TOKEN_PREFIX).ok_or_else(|| refusal(format!("'Invalid access token: {token}'")))?;
    let now = state.clock.now().as_second();
    if given.parse().unwrap_or(0) < now - OLDEST_SECONDS {
        return Err(refusal(format!(
            "'Expired timestamp: given {given} and now {now}, has a greater difference than threshold {OLDEST_SECONDS}'"
        )));
    }
    if !state.nonces.is_new(nonce) {
        return Err(refusal(format!("'Nonce already used: {nonce}'")));
    }
    // A real MAAS gives the secret away here, and so a client must never show this body.
    let expected = format!("&{}", state.secret);
    if signature.replace("%26", "&") != expected {
        return Err(refusal(format!("'Invalid signature. Expected signature base string: {expected}'")));
    }
    Ok(Some(user.into()))
}
