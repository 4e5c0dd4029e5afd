//! How soon a change in a MAAS of 1,000 machines shows, at worst.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use placewatch::estate::Machine;
use placewatch::sim::maas::{self, Status};
use placewatch::sim::{Fault, FaultKind, MaasState, Sim};

use crate::Options;
use crate::programs::{Account, INTERVAL, loaded, one_interval};
use crate::report::{at_most, heading};
use crate::screen::Screen;

const CHANGES_A_POLL: usize = 20;
const TRIALS: usize = 5;
/// Longer than a round of the sweep, so that edits fall at every point of it.
const EDITED_INTERVALS: usize = 200;

pub async fn run(options: &Options) -> Result<()> {
    let world = || MaasState::generated(options.sized(1000), options.seed);
    heading("Change to screen, on a simulated MAAS");
    let limit = INTERVAL + Duration::from_secs(1);
    at_most("20 changes with events, just after a poll", with_events(world()).await?, limit);

    let relabel = |world: &mut MaasState, id: &str| world.relabel(id, "azone", "dev");
    let moved = |machine: Option<&Machine>| machine.is_some_and(|it| it.zone.as_deref() == Some("azone"));
    at_most("A silent zone edit", silent(world(), relabel, moved).await?, Duration::from_secs(60));

    let quarter_hour = Duration::from_secs(900);
    let tag = |world: &mut MaasState, id: &str| world.machine_mut(id).map(|it| it.tags = vec!["edited".into()]);
    let tagged = |machine: Option<&Machine>| machine.is_some_and(|it| it.tags == ["edited"]);
    at_most("A silent tag edit", silent(world(), tag, tagged).await?, quarter_hour);
    let remove = |world: &mut MaasState, id: &str| world.remove(id).map(drop);
    at_most("Deleted metal", silent(world(), remove, |machine| machine.is_none()).await?, quarter_hour);
    Ok(())
}

fn ready_metal(world: &MaasState) -> Vec<String> {
    let is_chosen = |machine: &&maas::Machine| machine.status == Status::READY && machine.host.is_none();
    world.machines.iter().filter(is_chosen).map(|machine| machine.id.clone()).collect()
}

/// In real time, on the real screen: the machines are allocated, and the list is filtered to their new owner.
async fn with_events(mut world: MaasState) -> Result<Duration> {
    world.full_size = true;
    let ids = ready_metal(&world);
    let sim = Sim::maas(world).await?;
    let account = Account::new(sim.variables())?;
    let mut screen = Screen::open(&account)?;
    screen.start(1)?;
    sim.charge_real_costs(4);
    let mut worst = Duration::ZERO;
    for (trial, batch) in ids.chunks_exact(CHANGES_A_POLL).take(TRIALS).enumerate() {
        let owner = format!("newcomer{trial}");
        for key in ["3", "/", "\x15", &format!("owner={owner}"), "\r"] {
            screen.press(key)?;
        }
        let (asked, polled) = mpsc::channel();
        sim.inject(Fault::new(FaultKind::before(move || asked.send(()).unwrap_or_default())).on("events/").times(1));
        polled.recv()?;
        tokio::time::sleep(Duration::from_millis(5)).await;
        let changed = Instant::now();
        sim.edit(|world| batch.iter().try_for_each(|id| world.allocate(id, &owner))).context("a machine has gone")?;
        let shown = screen.until(|text, _| text.matches("Allocated").count() >= CHANGES_A_POLL)?;
        worst = worst.max(shown.saturating_duration_since(changed));
    }
    Ok(worst)
}

/// In counted time: one edit after each sweep. The server's time for the interval that finds it is added.
async fn silent(
    world: MaasState,
    edit: impl Fn(&mut MaasState, &str) -> Option<()>,
    shows: impl Fn(Option<&Machine>) -> bool,
) -> Result<Duration> {
    let mut untouched = ready_metal(&world).into_iter().take(EDITED_INTERVALS).collect_vec();
    let sim = Sim::maas(world).await?;
    let client = loaded(&sim.source("maas")).await?;
    let (mut unseen, mut now, mut worst) = (Vec::new(), Duration::ZERO, Duration::ZERO);
    while !(untouched.is_empty() && unseen.is_empty()) && worst < Duration::from_secs(3600) {
        if let Some(id) = untouched.pop() {
            sim.edit(|world| edit(world, &id)).context("a machine has gone")?;
            unseen.push((id, now));
        }
        now += INTERVAL;
        sim.forget();
        one_interval(&*client).await?;
        let estate = client.estate().context("no estate")?;
        worst = unseen.iter().map(|(_, edited)| now - *edited + sim.tally().server_time).fold(worst, Duration::max);
        unseen.retain(|(id, _)| !shows(estate.machine(id).map(AsRef::as_ref)));
    }
    Ok(worst)
}
