//! The screens that the number keys choose.

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumCount, strum::EnumIter)]
pub enum View {
    Grid,
    Findings,
    Machines,
    Activity,
    Owners,
    Sources,
    Capacity,
    Hosts,
}
