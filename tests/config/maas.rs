use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use placewatch::config::{ErrorOutput, MaasKey, Trust};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::*;

fn parts(key: &MaasKey) -> [&str; 3] {
    [&key.consumer, &key.token, &key.secret].map(|part| part.expose_secret())
}

/// As `maas login` leaves them.
fn with_profiles(folder: &str, profiles: &[Value]) -> User {
    let path = format!("{folder}.maascli.db");
    let user = User::new().with(&path, "");
    let database = rusqlite::Connection::open(user.path(&path)).unwrap();
    database
        .execute("CREATE TABLE profiles (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, data BLOB)", [])
        .unwrap();
    for profile in profiles {
        let row = (profile["name"].as_str(), profile.to_string());
        database.execute("INSERT INTO profiles (name, data) VALUES (?, ?)", row).unwrap();
    }
    user
}

fn profile(name: &str, host: &str) -> Value {
    json!({"name": name, "url": format!("http://{host}:5240/MAAS/api/2.0/"), "credentials": ["c", "t", name], "description": {}})
}

#[test]
fn any_address_on_a_maas_gives_its_api() {
    let api =
        |url: &str| User::new().exporting(&format!("MAAS_API_URL={url} MAAS_API_KEY=a:b:c")).maas().api.to_string();
    for path in
        ["", "/", "/MAAS", "/maas/", "/MAAS/api/2.0", "/api/2.0/", "//MAAS/r/machine/x?a=b#c", "/MAAS/#/machines"]
    {
        assert_eq!(api(&format!("http://m:5240{path}")), "http://m:5240/MAAS/api/2.0/", "{path}");
    }
    assert_eq!(api("m:5240/MAAS"), "http://m:5240/MAAS/api/2.0/");
    assert_eq!(api("m:5443"), "https://m:5443/MAAS/api/2.0/");
    assert_eq!(api("https://[fd00::1]/dc1/MAAS/r/"), "https://[fd00::1]/dc1/MAAS/api/2.0/");
}

#[test]
fn a_key_comes_from_a_file_a_command_or_a_variable() {
    for setting in ["key_file = '~/key'", r#"key_command = "printf 'a:b:c\\nnotes'""#, "key_env = 'MINE'"] {
        let user = User::new().with(CONFIG, format!("[[maas]]\nurl = 'http://m'\n{setting}"));
        let login = user.with("key", from_windows("a:b:c\n")).exporting("MINE=a:b:c").maas();
        assert_eq!(parts(&login.key), ["a", "b", "c"]);
    }
}

#[test]
fn no_error_shows_a_key() {
    for (variables, problem) in [
        ("MAAS_API_URL=http://m MAAS_API_KEY=a:SECRET", Problem::NotAMaasKey),
        ("MAAS_API_URL=a:b:SECRET MAAS_API_KEY=http://m", Problem::NotAnAddress("MAAS_API_URL".into())),
        ("MAAS_API_URL=http://u:SECRET@m MAAS_API_KEY=a:b:c", Problem::LoginInAddress("MAAS_API_URL".into())),
        ("MAAS_API_KEY=a:b:SECRET", Problem::MaasAddressMissing),
        ("MAAS_API_URL=http://m", Problem::MaasKeyMissing),
    ] {
        assert_eq!(User::new().exporting(&variables.replace("SECRET", SECRET)).problem(), problem);
    }
    for (setting, problem) in [
        (
            "key_command = 'echo SECRET; echo SECRET >&2; false'",
            Problem::CommandFailed { status: ExitStatus::from_raw(1 << 8), output: ErrorOutput::Hidden },
        ),
        ("key_command = 'echo SECRET'", Problem::NotAMaasKey),
        ("key_env = 'a:b:SECRET'", Problem::KeyInsteadOfVariable),
        ("key_file = 'a:b:SECRET'", Problem::KeyInsteadOfPath),
        ("key_file = 'k'\nprofile = 'p'", Problem::SeveralKeySettings),
    ] {
        let user = User::new().with(CONFIG, format!("[[maas]]\nurl = 'http://m'\n{setting}").replace("SECRET", SECRET));
        assert_eq!(user.problem(), problem);
    }
    assert!(!format!("{:?}", format!("a:b:{SECRET}").parse::<MaasKey>().unwrap()).contains(SECRET));
}

#[test]
fn the_variables_key_goes_to_no_other_server() {
    let user = User::new().with(CONFIG, "[[maas]]\nurl = 'http://other'");
    assert_eq!(user.exporting("MAAS_API_URL=http://m MAAS_API_KEY=a:b:c").problem(), Problem::MaasKeyMissing);
}

#[test]
fn with_nothing_else_set_each_logged_in_maas_is_a_source() {
    let anonymous = json!({"name": "anon", "url": "http://three/MAAS/api/2.0/", "credentials": null});
    let profiles = [profile("admin", "one"), profile("user", "one"), profile("lab", "two"), anonymous];
    for folder in ["", "snap/maas/current/"] {
        let mut user = with_profiles(folder, &profiles);
        assert_eq!(user.names(), ["admin", "lab"]);
        user.overrides.sources = vec!["user".into()];
        assert_eq!(user.maas().profile.unwrap(), "user");
    }
}

#[test]
fn a_profile_is_found_by_name_or_by_address() {
    let mut lab = profile("lab", "two");
    lab["cacerts"] = "/certs/lab.pem".into();
    let user = || with_profiles("", &[profile("admin", "one"), lab.clone()]);
    for user in [user().with(CONFIG, "[[maas]]\nprofile = 'lab'"), user().exporting("MAAS_API_URL=http://two:5240")] {
        assert_eq!(parts(&user.maas().key), ["c", "t", "lab"]);
        assert_eq!(user.source().network.trust, Trust::Authority("/certs/lab.pem".into()));
    }
    assert_eq!(
        user().with(CONFIG, "[[maas]]\nprofile = 'admn'").problem(),
        unknown(NameKind::MaasProfile, "admn", &["admin", "lab"])
    );
}
