//! `placewatch` with no command.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::setup::Setup;
use crate::ui;

pub async fn run(setup: Setup) -> Result<u8> {
    if !io::stdout().is_terminal() || !io::stdin().is_terminal() {
        bail!("the dashboard needs a terminal; in a script or a pipe, use `placewatch check` or `placewatch watch`");
    }
    let preferences = ui::Preferences {
        theme: setup.output.theme.clone(),
        palette: setup.output.palette,
        bell: setup.settings.bell,
        history: setup.state_dir.as_ref().map(|folder| folder.join("queries")),
        folder: ".".into(),
        interrupted: setup.interrupted.clone(),
    };
    let dashboard = async { ui::run(ui::Dashboard::new(setup.actions.clone(), preferences, Timestamp::now())).await };
    Ok(setup.watching(dashboard).await?)
}
