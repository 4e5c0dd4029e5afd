//! MAAS's allocate call: the cheapest Ready machine that matches, or else a VM composed on some host.

mod advice;
mod allocator;
mod compose;
mod composed;
mod images;
mod network;
mod parameters;
mod predict;
mod ready;
mod storage;
mod strict;
mod vm;
mod why_not;

pub(super) use predict::predict;
pub(super) use vm::Vm;
