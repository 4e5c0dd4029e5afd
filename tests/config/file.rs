use std::time::Duration;

use itertools::Itertools;
use placewatch::config::{IntentSource, Origin, Proxy, SAMPLE, Trust};

use crate::*;

const CLOUD_A: &str = "clouds: {cloud-a: {auth: {auth_url: 'https://a.example', username: u, password: p}}}";

#[test]
fn with_nothing_set_there_are_defaults_and_no_sources() {
    for user in [User::new(), User::new().with(CONFIG, SAMPLE)] {
        assert!(user.usable().is_empty());
        let settings = user.settings().unwrap();
        assert_eq!((settings.interval, settings.bell, settings.ascii), (Duration::from_secs(5), false, None));
    }
}

#[test]
fn the_sample_works_with_every_line_switched_on() {
    let text = SAMPLE.lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).join("\n");
    for text in [from_windows(&text), text] {
        let user = User::new().with(CONFIG, text).with(CLOUDS, CLOUD_A).with(".config/placewatch/dc1.key", "a:b:c\n");
        let [maas, openstack] = user.usable().try_into().unwrap();
        assert_eq!(maas.network.trust, Trust::Authority(user.path(".config/placewatch/dc1-ca.pem")));
        assert!(matches!(maas.network.proxy, Proxy::Through(_)));
        let Login::OpenStack(login) = openstack.login else { panic!() };
        assert_eq!(login.auth_url.as_str(), "https://localhost:5000/v3");
        assert_eq!(login.endpoints["placement"].port(), Some(8778));
        assert_eq!(login.scheduler.unwrap().default_schedule_zone.unwrap(), "rack-a");
        let intents = user.settings().unwrap().intents;
        assert_eq!(intents[0].origin, Origin::File(user.path(".config/placewatch/policy.toml")));
        assert_eq!(intents[1], IntentSource::command("juju status --model prod --format json", false));
    }
}

#[test]
fn the_command_line_wins_and_adds_its_intents() {
    let mut user = User::new().with("work/mine.toml", "interval = 30\ntheme = 'dark'\n[[intent]]\nfile = '~/a.toml'");
    user.overrides.config = Some("mine.toml".into());
    assert_eq!(user.settings().unwrap().interval, Duration::from_secs(30));
    user.overrides.interval = Some(Duration::from_secs(2));
    user.overrides.theme = Some("light".into());
    user.overrides.intents = vec![IntentSource::file("b.json", true)];
    let settings = user.settings().unwrap();
    assert_eq!((settings.interval.as_secs(), settings.theme.as_deref()), (2, Some("light")));
    assert_eq!(settings.intents, [IntentSource::file(user.path("a.toml"), false), IntentSource::file("b.json", true)]);
}

#[test]
fn settings_run_no_key_command() {
    let user = User::new();
    let text = format!("[[maas]]\nurl = 'http://m'\nkey_command = 'touch {}'", user.path("ran").display());
    let user = user.with(CONFIG, text);
    user.settings().unwrap();
    assert!(!user.path("ran").exists());
}

#[test]
fn mistakes_are_named_with_their_line() {
    let in_a_value = |problem: Problem| Problem::Toml(problem.to_string().into());
    let services = ["identity", "compute", "placement", "image"];
    for (text, line, problem) in [
        ("[[maas]]\nkey = 'a:b:SECRET'", 2, Problem::KeyInConfigFile("key".into())),
        ("[[openstack]]\npassword = 'SECRET'", 2, Problem::LoginInConfigFile("password".into())),
        ("[[openstack]]\n[openstack.endpoints]\nnova = 'http://n'", 3, unknown(NameKind::Setting, "nova", &services)),
        ("[[maas]]\nproxy = 'ftp://u:SECRET@p'", 2, in_a_value(Problem::NotAProxy)),
        ("[[maas]]\nmax_requests = 0", 2, Problem::NotARequestLimit),
        ("[maas]\nurl = 'http://m'", 1, Problem::NeedsDoubleBrackets),
        ("bell =\u{a0}true", 1, Problem::NoBreakSpace),
        ("interval = 'soon'", 1, in_a_value(Problem::NotATime)),
        ("[[intent]]\ncomplete = true", 1, in_a_value(Problem::IntentNeedsFileOrCommand)),
    ] {
        let user = User::new().with(CONFIG, text.replace("SECRET", SECRET));
        assert_eq!(user.error(), config::Error { location: user.at(CONFIG, Some(line)), problem }, "{text}");
    }
    let unclosed = User::new().with(CONFIG, format!("[[maas]]\nproxy = 'http://u:{SECRET}@p"));
    assert_eq!(unclosed.error().location, unclosed.at(CONFIG, Some(2)));
    assert_eq!(User::new().with(CONFIG, "[[maas]]\n[[maas]]").problem(), Problem::DuplicateSource("maas".into()));
    let mut user = User::new();
    user.overrides.config = Some("absent.toml".into());
    assert_eq!(user.problem(), Problem::Unreadable(ErrorKind::NotFound));
}

#[test]
fn durations_take_the_usual_forms() {
    for (text, millis) in [("5s", 5000), ("5", 5000), ("0.5", 500), ("250ms", 250), ("1m 30s", 90_000), ("2M", 120_000)]
    {
        assert_eq!(config::duration(text), Ok(Duration::from_millis(millis)), "{text}");
    }
    for text in ["", "0", "-5s", "5x", "999999999h"] {
        assert!(config::duration(text).is_err(), "{text}");
    }
}

fn with_three_sources() -> User {
    let text = "[[maas]]\nname = 'dc1'\nurl = 'http://m'\nkey_env = 'DC1'\nread_only = true\n\
                [[openstack]]\ncloud = 'cloud-a'\nregion = 'one'\n[[openstack]]\ncloud = 'cloud-a'\nregion = 'two'";
    User::new().with(CONFIG, text).with(CLOUDS, CLOUD_A)
}

#[test]
fn one_unusable_source_leaves_the_others() {
    let sources = with_three_sources().sources().unwrap();
    assert_eq!(sources[0].as_ref().unwrap_err().reason.problem, Problem::VariableNotSet("DC1".into()));
    assert!(sources[1].is_ok() && sources[2].is_ok());
}

#[test]
fn sources_can_be_picked_by_name_and_made_read_only() {
    let mut user = with_three_sources().exporting("DC1=a:b:c OS_CLOUD=other MAAS_API_URL=http://other");
    assert_eq!(user.names(), ["dc1", "cloud-a-one", "cloud-a-two"]);
    assert_eq!(user.usable().iter().map(|source| source.read_only).collect_vec(), [true, false, false]);
    user.overrides.read_only = true;
    user.overrides.sources = vec!["cloud-a-two".into()];
    assert!(user.source().read_only);
    user.overrides.sources = vec!["dc2".into()];
    assert_eq!(user.problem(), unknown(NameKind::Source, "dc2", &["dc1", "cloud-a-one", "cloud-a-two"]));
}

#[test]
fn a_config_folder_that_cannot_be_looked_into_is_not_taken_for_an_empty_one() {
    let user = User::new();
    std::os::unix::fs::symlink("loop", user.path("loop")).unwrap();
    let variable = format!("XDG_CONFIG_HOME={}", user.path("loop").display());
    let user = user.exporting(&variable);
    assert_eq!(user.settings().unwrap_err().location, user.at("loop/placewatch/config.toml", None));
}

#[test]
fn folders_follow_xdg() {
    let user = User::new().exporting("XDG_STATE_HOME=/state XDG_CACHE_HOME=relative");
    assert_eq!(user.environment().state_dir(), PathBuf::from("/state/placewatch"));
    assert_eq!(user.environment().cache_dir(), user.path(".cache/placewatch"));
}

#[test]
fn the_manuals_examples_load() {
    let blocks = |language| {
        let manual = include_str!("../../docs/connecting.md").split("```");
        manual.filter_map(move |block: &str| block.strip_prefix(language))
    };
    let clouds = blocks("yaml\n").next().unwrap();
    for text in blocks("toml\n") {
        let user = User::new().with(CONFIG, text).with(CLOUDS, clouds).exporting("DC2_KEY=a:b:c");
        assert!(!user.with(".config/placewatch/dc1.key", "a:b:c").usable().is_empty());
    }
}
