//! Reads a plan from its files or from its commands, for `place` and the dashboard alike.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use crate::config::{self, Environment, project_of_cloud};
use crate::intent::Import;
use crate::rollout::{self, Context, PlanFile, Rollout};

#[derive(Clone, Debug, PartialEq)]
pub enum PlanInput {
    /// The plan, and then its overlays or further manifests. There is at least one.
    Files(Vec<PathBuf>),
    /// Several commands, or one that deploys a bundle.
    Commands(String),
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Unreadable(#[from] config::Error),
    #[error(transparent)]
    Content(#[from] rollout::Error),
}

impl PlanInput {
    /// An error calls the commands `commands_name`.
    pub fn read(
        &self,
        commands_name: &str,
        imports: &[Arc<Import>],
        read_file: &dyn Fn(&Path) -> Result<String, config::Error>,
    ) -> Result<Rollout, PlanError> {
        let named =
            |path: &Path| if path == "/dev/stdin" { "standard input".into() } else { path.display().to_string() };
        let texts: Vec<(String, String)> = match self {
            PlanInput::Commands(text) => vec![(commands_name.into(), text.clone())],
            PlanInput::Files(paths) => {
                paths.iter().map(|path| read_file(path).map(|text| (named(path), text))).try_collect()?
            }
        };
        let files = texts.iter().map(|(name, text)| PlanFile { name, text }).collect_vec();
        let read = |name: &str| read_file(Path::new(name)).map_err(|error| io::Error::other(error.problem.to_string()));
        let mut rollout = Rollout::parse(files[0], Context { more_files: &files[1..], imports, read: &read })?;
        rollout.find_projects(|cloud| project_of_cloud(cloud, &Environment::current()));
        Ok(rollout)
    }
}
