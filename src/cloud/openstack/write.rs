//! The requests that change something in Nova.

use reqwest::Method;
use serde_json::json;

use super::reader::Reader;
use super::request::Service::Compute;
use crate::cloud::{SettingsProblem, Write, WriteError};

impl Reader {
    pub async fn write(&self, write: &Write) -> Result<(), WriteError> {
        let action = |id, body| (Method::POST, Compute.record("servers", id, "action"), Some(body));
        let (method, request, body) = match write {
            Write::Release { id, .. } => (Method::DELETE, Compute.record("servers", id, ""), None),
            Write::Relabel { .. } => return Err(WriteError::Refused(SettingsProblem::RelabelOnOpenStack.into())),
            Write::Migrate { id, host, is_live: true } => {
                action(id, json!({"os-migrateLive": {"host": host, "block_migration": "auto"}}))
            }
            Write::Migrate { id, host, is_live: false } => action(id, json!({"migrate": {"host": host}})),
            Write::ConfirmMigration { id } => action(id, json!({"confirmResize": null})),
            Write::SetService { host, disabled_for } => {
                let id = self.mirror().services.items().iter().find(|it| it.host == *host).map(|it| it.id.clone());
                let id = id.ok_or(WriteError::Refused(SettingsProblem::NotReadYet.into()))?;
                let body = match disabled_for {
                    Some(reason) => json!({"status": "disabled", "disabled_reason": reason}),
                    None => json!({"status": "enabled"}),
                };
                (Method::PUT, Compute.record("os-services", &id, ""), Some(body))
            }
        };
        self.session.write(method, &request, body).await
    }
}
