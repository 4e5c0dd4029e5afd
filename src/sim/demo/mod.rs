//! Two made-up clouds in the middle of a rollout.

mod cloud_a;
mod dc1;
mod exports;
mod script;

use std::io;
use std::time::Duration;

pub use script::Script;

use super::{MaasState, OpenStackState, Pace, Sim};
use crate::config::Source;

/// Long enough to see a release under way.
const RELEASE_TIME: Duration = Duration::from_secs(2);

/// The clouds keep running when this is dropped.
pub struct Demo {
    pub sources: Vec<Source>,
    /// The name, text and completeness of each intent file, as exported at the start.
    pub imports: Vec<(String, String, bool)>,
    pub maas: Sim<MaasState>,
    pub openstack: Sim<OpenStackState>,
}

impl Demo {
    /// Until `play`, the clouds stay still, and are the same on each start but for times.
    pub async fn start() -> io::Result<Demo> {
        let (mut dc1, imports) = dc1::build();
        let mut cloud_a = cloud_a::build();
        dc1.clock.pace = Pace::After(RELEASE_TIME);
        cloud_a.clock.pace = Pace::After(RELEASE_TIME);
        let (maas, openstack) = (Sim::maas(dc1).await?, Sim::openstack(cloud_a).await?);
        maas.stop_logging();
        openstack.stop_logging();
        Ok(Demo { sources: vec![maas.source("dc1"), openstack.source("cloud-a")], imports, maas, openstack })
    }

    /// Runs the rollout, until the runtime ends.
    pub fn play(&self) {
        let mut script = self.script();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                script.tick();
            }
        });
    }

    /// The rollout, for a caller that sets its own pace.
    pub fn script(&self) -> Script {
        Script::new(self.maas.clone(), self.openstack.clone())
    }
}
