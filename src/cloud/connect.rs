//! Chooses the client for a source.

use std::sync::Arc;

use super::maas::MaasClient;
use super::openstack::OpenStackClient;
use super::{Client, Error};
use crate::config::{Login, Source};

/// Makes no request.
pub fn connect(source: &Source) -> Result<Arc<dyn Client>, Error> {
    Ok(match &source.login {
        Login::Maas(login) => Arc::new(MaasClient::new(source, login)?),
        Login::OpenStack(login) => Arc::new(OpenStackClient::new(source, login)?),
    })
}
