//! Requests, and the answers to them.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;
#[allow(dead_code)]
#[path = "../findings/world.rs"]
mod world;

mod ask;
mod capacity;
mod composing;
mod containers;
mod corpora;
mod deploying;
mod drain_search;
mod estates;
mod hardware;
mod images;
mod juju;
mod language;
mod like;
mod maas;
mod migrations;
mod nova;
mod partial;
mod plan_properties;
mod plans;
mod properties;
mod releases;
mod scheduling;
mod several;
mod spreads;
mod typos;
mod wording;
