//! Where a MAAS password comes from.

use placewatch::config::{self, Environment, Login, Overrides, Problem, SecretPrompt};
use secrecy::ExposeSecret;
use tempfile::TempDir;

const PASSWORD: &str = " hunter2 & co";
const BOTH_VARIABLES: [(&str, &str); 3] =
    [("MAAS_API_URL", "http://maas:5240"), ("MAAS_USERNAME", "admin"), ("MAAS_PASSWORD", PASSWORD)];

/// The username and password of a `[[maas]]` block with these settings. `typed` is the answer to a prompt.
fn login(settings: &str, variables: &[(&str, &str)], typed: Option<&str>) -> Result<Option<(String, String)>, Problem> {
    let home = TempDir::new().unwrap();
    let block = format!("[[maas]]\nurl = 'http://maas:5240'\nkey_env = 'KEY'\n{settings}");
    std::fs::write(home.path().join("config.toml"), block).unwrap();
    std::fs::write(home.path().join("password"), format!("{PASSWORD}\r\na note\n")).unwrap();
    let environment = Environment::new([variables, &[("KEY", "a:b:c")]].concat(), home.path(), home.path());
    let overrides = Overrides { config: Some("config.toml".into()), ..Overrides::default() };
    let mut ask = |prompt: &SecretPrompt| {
        assert_eq!(*prompt, SecretPrompt::MaasPassword { user: "admin".into(), maas: "maas:5240".into() });
        typed.map(Into::into)
    };
    let source = config::sources_to_watch(&overrides, &environment, &mut ask);
    let source = source.and_then(|mut sources| sources.remove(0).map_err(|unusable| unusable.reason));
    assert!(!format!("{source:?}").contains("hunter2"));
    let Login::Maas(login) = source.map_err(|error| error.problem)?.login else { unreachable!() };

    let Login::Maas(for_commands) =
        config::sources(&overrides, &environment, &mut |_| panic!()).unwrap().remove(0).unwrap().login
    else {
        unreachable!()
    };
    assert!(for_commands.web.is_none());
    Ok(login.web.map(|web| (web.username.to_string(), web.password.expose_secret().to_owned())))
}

#[test]
fn a_password_comes_from_a_file_a_command_a_variable_or_a_prompt() {
    let expected = Ok(Some(("admin".into(), PASSWORD.into())));
    assert_eq!(login("username = 'admin'\npassword_file = 'password'", &[], None), expected);
    assert_eq!(login(&format!("username = 'admin'\npassword_command = 'echo \"{PASSWORD}\"'"), &[], None), expected);
    assert_eq!(login("username = 'admin'\npassword_env = 'OWN'", &[("OWN", PASSWORD)], None), expected);
    assert_eq!(login("username = 'admin'", &[], Some(PASSWORD)), expected);
    assert_eq!(login("", &BOTH_VARIABLES, None), expected);
}

#[test]
fn without_a_username_or_an_answer_the_key_is_used_alone() {
    assert_eq!(login("", &[], None), Ok(None));
    assert_eq!(login("username = 'admin'", &[], Some("")), Ok(None));
}

#[test]
fn the_variables_go_only_to_the_server_that_they_are_for() {
    assert_eq!(login("", &BOTH_VARIABLES[1..], None), Ok(None));
    assert_eq!(login("", &[&BOTH_VARIABLES[1..], &[("MAAS_API_URL", "http://other:5240")]].concat(), None), Ok(None));
}

#[test]
fn a_wrong_setting_is_named_without_the_password() {
    let cases = [
        ("password = 'hunter2'", Problem::PasswordInConfigFile),
        ("password_file = 'password'", Problem::MaasUsernameMissing),
        ("username = 'admin'", Problem::MaasPasswordMissing),
        ("username = 'admin'\npassword_env = 'hunter2'", Problem::PasswordVariableNotSet),
        ("username = 'admin'\npassword_file = 'hunter2'", Problem::Unreadable(std::io::ErrorKind::NotFound)),
        ("username = 'admin'\npassword_command = 'true'", Problem::MaasPasswordEmpty),
        ("username = 'admin'\npassword_file = 'password'\npassword_env = 'OWN'", Problem::SeveralPasswordSettings),
    ];
    for (settings, problem) in cases {
        assert_eq!(login(settings, &[], None), Err(problem));
    }
}
