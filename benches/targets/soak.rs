//! The real dashboard's memory, while the clouds never stop changing.

use std::time::Duration;

use anyhow::Result;

use crate::Options;
use crate::programs::Simulator;
use crate::report::{at_most, heading, mib, note};
use crate::screen::Screen;

const MINUTES: usize = 20;
/// By then the activity log is full, and so are the last 5 minutes of migrations, which are kept.
const WARM_MINUTE: usize = 6;

pub fn run(options: &Options) -> Result<()> {
    let [machines, hosts, servers] = [250, 50, 500].map(|count| options.sized(count));
    let sizes = format!("--machines {machines} --hosts {hosts} --servers {servers} --seed {}", options.seed);
    let (_simulator, account) = Simulator::start(&format!("{sizes} --churn 6000"))?;
    heading(&format!("{machines} machines, {hosts} hosts and {servers} servers, simulated, and polled every 50 ms"));
    let mut screen = Screen::with_options(&account, &["--interval", "50ms"])?;
    let mut warm = 0.0;
    for minute in 1..=MINUTES {
        let mut mean = 0.0;
        for _ in 0..60 {
            screen.read_for(Duration::from_secs(1));
            mean += screen.memory_mib()? / 60.0;
        }
        let work = format!("Mean memory in minute {minute}");
        match minute {
            ..=WARM_MINUTE => {
                warm = mean;
                note(&work, mib(mean));
            }
            _ => at_most(&work, mib(mean), mib(warm * 1.1)),
        }
    }
    Ok(())
}
