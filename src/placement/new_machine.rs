//! The VM or server that the cloud would create for a request.

use std::rc::Rc;

use super::maas::Vm;
use super::nova::NewServer;

#[derive(Clone)]
pub(super) enum NewMachine {
    Server(Rc<NewServer>),
    Vm(Rc<Vm>),
}
