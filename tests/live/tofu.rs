//! Real OpenTofu with the real OpenStack provider. `LAB_TOFU` names the conda environment that has both.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::shell::Ran;

/// A working folder with its own state. Whatever was applied is destroyed when it is dropped.
pub struct Tofu {
    folder: TempDir,
    prefix: PathBuf,
}

impl Tofu {
    pub fn new() -> Tofu {
        let prefix = PathBuf::from(std::env::var("LAB_TOFU").expect("set LAB_TOFU; see docs/plans.md"));
        let folder = TempDir::new().unwrap();
        // With only a mirror to install from, OpenTofu asks no registry.
        let settings =
            format!("provider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n", prefix.join("plugins"));
        fs::write(folder.path().join(".tofurc"), settings).unwrap();
        Tofu { folder, prefix }
    }

    /// The provider's address, which starts with the name of the mirror's one folder.
    pub fn provider_source(&self) -> String {
        let origin = fs::read_dir(self.prefix.join("plugins")).unwrap().next().unwrap().unwrap().file_name();
        format!("{}/hashicorp/openstack", origin.display())
    }

    /// What `show -json` prints.
    pub fn plan(&self, configuration: &Value) -> String {
        fs::write(self.folder.path().join("main.tf.json"), configuration.to_string()).unwrap();
        self.run("init").exits(0);
        self.run("plan -out=tfplan").exits(0);
        self.run("show -json tfplan").exits(0).out
    }

    /// Applies the last plan. The error is what OpenTofu said about the resources that failed.
    pub fn apply(&self) -> Result<(), String> {
        let ran = self.run("apply tfplan");
        if ran.status == Some(0) { Ok(()) } else { Err(ran.err) }
    }

    fn run(&self, arguments: &str) -> Ran {
        let mut command = Command::new(self.prefix.join("bin/tofu"));
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear().env("HOME", self.folder.path());
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_CLI_ARGS", "-no-color"), ("TF_INPUT", "0")]);
        command.env("OS_CLIENT_CONFIG_FILE", crate::lab::folder().join("clouds.yaml"));
        command.output().unwrap().into()
    }
}

impl Drop for Tofu {
    fn drop(&mut self) {
        let ran = self.run("destroy -auto-approve -parallelism=50");
        assert!(ran.status == Some(0) || std::thread::panicking(), "{}", ran.err);
    }
}
