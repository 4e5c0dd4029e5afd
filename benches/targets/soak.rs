//! Memory over many polls of clouds that never stop changing.

use anyhow::{Context, Result};
use futures_util::FutureExt;
use jiff::Timestamp;
use placewatch::actions::{Actions, Audit};
use placewatch::cloud::Need;
use placewatch::config::Environment;
use placewatch::live::Live;
use placewatch::text::{Palette, Theme};
use placewatch::ui::{Dashboard, Preferences};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use crate::Options;
use crate::programs::{Account, Simulator, memory_mib, one_interval};
use crate::report::{at_most, figure, heading, mib, note};
use placewatch::config::LocalMachine;

const POLLS: usize = 10_000;
/// By then the activity log is full.
const WARM: usize = 3000;

pub async fn run(options: &Options) -> Result<()> {
    let [machines, hosts, servers] = [250, 50, 500].map(|count| options.sized(count));
    let sizes = format!("--machines {machines} --hosts {hosts} --servers {servers} --seed {}", options.seed);
    let (_simulator, account) = Simulator::start(&format!("{sizes} --churn 6000"))?;
    heading(&format!("{POLLS} polls of {machines} machines, {hosts} hosts and {servers} servers, simulated"));
    let live = Live::connect(account.sources()?.into_iter().map(Ok).collect(), None);
    live.read(&Need::Everything).await;
    let (mut dashboard, mut terminal) = (dashboard(&live, &account)?, Terminal::new(TestBackend::new(160, 50))?);
    let mut warm = 0.0;
    for poll in 1..=POLLS {
        for source in 0..2 {
            one_interval(&**live.client(source).context("no client")?).await?;
            live.publish(source).await;
        }
        while let Some(message) = dashboard.next().now_or_never() {
            dashboard.handle(message, Timestamp::now());
        }
        terminal.draw(|frame| dashboard.draw(frame))?;
        if poll == WARM {
            warm = memory_mib(std::process::id(), "VmRSS")?;
        }
    }
    let end = memory_mib(std::process::id(), "VmRSS")?;
    note("Changes seen", figure(live.overview().activity.back().map_or(0, |entry| entry.number) as f64, ""));
    note(&format!("Memory after {WARM} polls"), mib(warm));
    at_most(&format!("Memory after {POLLS} polls"), mib(end), mib(warm * 1.1));
    Ok(())
}

fn dashboard(live: &Live, account: &Account) -> Result<Dashboard> {
    let home = account.home.path();
    let preferences = Preferences {
        theme: Theme::load("default", home)?,
        palette: Palette::detect(&Environment::new(account.variables.clone(), home, home), None),
        bell: false,
        history: None,
        folder: home.into(),
        interrupted: Vec::new(),
    };
    Ok(Dashboard::new(
        Actions::new(live.clone(), Audit::temporary(), LocalMachine::default()),
        preferences,
        Timestamp::now(),
    ))
}
