//! Settings and credentials.

mod clouds;
mod clouds_file;
mod command;
mod environment;
mod error;
mod file;
mod input;
mod intent_source;
mod local_machine;
mod maas;
mod maas_password;
mod nova_conf;
mod openstack;
mod oslo;
mod overrides;
mod private;
mod settings;
mod source;
mod sources;
mod values;

pub use clouds_file::project_of_cloud;
pub use command::run;
pub use environment::Environment;
pub use error::{Error, ErrorOutput, Location, NameKind, Problem, YamlFault};
pub use file::SAMPLE;
pub use input::read_text;
pub use intent_source::{IntentSource, Origin};
pub use local_machine::{LocalMachine, Sign, same_host};
pub use nova_conf::scheduler;
pub use openstack::SecretPrompt;
pub use overrides::Overrides;
pub use private::{private_folder_for, save_private};
pub use settings::{Settings, settings};
pub use source::*;
pub use sources::{Unusable, sources, sources_to_watch};
pub use values::duration;
