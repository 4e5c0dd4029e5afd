use placewatch::config::{ApplicationCredential, ClientCertificate, Credential, Domain, Named, Scope, Trust};
use placewatch::config::{SecretPrompt, YamlFault};
use secrecy::ExposeSecret;

use crate::*;

const TWO_CLOUDS: &str = "\
common: &common
  auth_url: https://k.example:5000/v3
  username: ops
  user_domain_name: Staff
clouds:
  prod:
    auth:
      <<: *common
      password: 0012.50
      project_id: 1e10
    verify: no
    interface: internalURL
    networks: [{name: public}]
    regions:
      - east
      - name: west
        values: {auth: {auth_url: 'https://west.example/v3', password: 007}}
  lab:
    auth: {<<: *common, project_name: web}
    region-name: One
    cacert: ~/ca.pem
    cert: me.pem
";

fn password_login(login: &OpenStackLogin) -> (Named, String, Scope) {
    let Credential::Password { user, password, scope } = login.credential.clone() else { panic!("no password") };
    (user, password.expose_secret().into(), scope)
}

fn in_domain(name: &str, domain: Domain) -> Named {
    Named::Name { name: name.into(), domain }
}

fn with_cloud(options: &str) -> User {
    User::new().with(CLOUDS, format!("clouds:\n  a:\n    {options}").replace("SECRET", SECRET)).exporting("OS_CLOUD=a")
}

#[test]
fn merges_are_followed_and_values_keep_their_text() {
    for text in [TWO_CLOUDS.into(), from_windows(TWO_CLOUDS)] {
        let user = User::new().with(CLOUDS, text).exporting("OS_CLOUD=prod");
        let (login, ops) = (user.openstack(), in_domain("ops", Domain::Name("Staff".into())));
        assert_eq!(password_login(&login), (ops, "0012.50".into(), Scope::Project(Named::Id("1e10".into()))));
        assert_eq!((login.region.as_deref(), login.interface), (Some("east"), "internal".into()));
        assert_eq!((user.source().name.as_str(), user.source().network.trust), ("prod", Trust::Anyone));
    }
}

#[test]
fn a_region_brings_its_own_values_and_must_be_listed() {
    let user = || User::new().with(CLOUDS, TWO_CLOUDS).exporting("OS_CLOUD=prod");
    let west = user().exporting("OS_REGION_NAME=west").openstack();
    assert_eq!((west.auth_url.host_str(), password_login(&west).1.as_str()), (Some("west.example"), "007"));
    assert_eq!(user().exporting("OS_REGION_NAME=West").problem(), unknown(NameKind::Region, "West", &["east", "west"]));
}

#[test]
fn secure_yaml_is_merged_over_the_cloud_and_a_profile_under_it() {
    let user = with_cloud("profile: vendor\n    auth: {username: u, password: old}\n    region_name: r1")
        .with("work/secure.yml", "clouds: {a: {auth: {password: new}}}")
        .with(
            "work/clouds-public.yaml",
            "public-clouds: {vendor: {auth: {auth_url: 'https://{region_name}.v', username: x}}}",
        );
    let login = user.openstack();
    assert_eq!(login.auth_url.as_str(), "https://r1.v/");
    assert_eq!(password_login(&login), (in_domain("u", Domain::Id("default".into())), "new".into(), Scope::Default));
}

#[test]
fn only_the_first_file_found_is_read() {
    let json = r#"{"clouds": {"here": {"auth": {"auth_url": "http://k", "token": "t"}}}}"#;
    let user = || User::new().with(CLOUDS, TWO_CLOUDS).with("work/clouds.json", json);
    assert!(matches!(user().exporting("OS_CLOUD=here").openstack().credential, Credential::Token { .. }));
    assert_eq!(user().exporting("OS_CLOUD=prod").problem(), unknown(NameKind::Cloud, "prod", &["here"]));
    assert_eq!(user().exporting(&format!("OS_CLOUD=prod OS_CLIENT_CONFIG_FILE=~/{CLOUDS}")).names(), ["prod"]);
    assert_eq!(
        user().exporting("OS_CLOUD=here OS_CLIENT_CONFIG_FILE=absent.yaml").problem(),
        Problem::Unreadable(ErrorKind::NotFound)
    );
}

#[test]
fn variables_override_the_chosen_cloud_but_not_one_in_the_config_file() {
    let user = || User::new().with(CLOUDS, TWO_CLOUDS).exporting("OS_CLOUD=lab OS_PASSWORD=mine OS_PROJECT_NAME=ci");
    let (_, password, scope) = password_login(&user().openstack());
    assert_eq!((password.as_str(), scope), ("mine", Scope::Project(in_domain("ci", Domain::Id("default".into())))));

    let mut listed = user().with(CONFIG, "[[openstack]]\ncloud = 'prod'\nverify = true");
    assert_eq!(password_login(&listed.openstack()).1, "0012.50");
    assert_eq!(listed.source().network.trust, Trust::System);
    listed.overrides.os_cloud = Some("lab".into());
    let network = listed.source().network;
    assert_eq!(network.trust, Trust::Authority(listed.path("ca.pem")));
    assert_eq!(
        network.client_certificate,
        Some(ClientCertificate { certificate: listed.path("work/me.pem"), key: None })
    );
}

#[test]
fn an_openrc_is_enough() {
    let openrc = "OS_AUTH_URL=https://k:5000\r OS_USERNAME=u OS_PASSWORD=p OS_TENANT_NAME=ops OS_DOMAIN_NAME=Corp \
                  OS_REGION_NAME= OS_ENDPOINT_TYPE=admin OS_INSECURE=1 OS_COMPUTE_ENDPOINT_OVERRIDE=http://localhost:8774";
    let user = User::new().exporting(openrc);
    let (login, corp) = (user.openstack(), || Domain::Name("Corp".into()));
    assert_eq!(password_login(&login), (in_domain("u", corp()), "p".into(), Scope::Project(in_domain("ops", corp()))));
    assert_eq!((login.region, login.interface, login.endpoints["compute"].port()), (None, "admin".into(), Some(8774)));
    assert_eq!((user.names(), user.source().network.trust), (vec!["openstack".into()], Trust::Anyone));
}

#[test]
fn an_application_credential_needs_nothing_else() {
    let user =
        with_cloud("auth: {auth_url: 'http://k', application_credential_id: 0123, application_credential_secret: s}");
    let Credential::Application { credential, .. } = user.openstack().credential else { panic!() };
    assert_eq!(credential, ApplicationCredential::Id("0123".into()));
}

#[test]
fn a_missing_password_is_asked_for_once_for_all_regions() {
    let text = "[[openstack]]\ncloud = 'a'\nregion = 'one'\n[[openstack]]\ncloud = 'a'\nregion = 'two'";
    let user = with_cloud("auth: {auth_url: 'http://k', username: u, password: }").with(CONFIG, text);
    let mut prompts = Vec::new();
    let sources = config::sources(&user.overrides, &user.environment(), &mut |prompt| {
        prompts.push(prompt.to_owned());
        Some("typed".into())
    });
    assert_eq!(sources.unwrap().into_iter().flatten().count(), 2);
    assert_eq!(prompts, [SecretPrompt::Password { user: "u".into(), keystone: "http://k/".into() }]);
    assert_eq!(user.problem(), Problem::OptionMissing("password"));
}

#[test]
fn what_cannot_work_is_named_without_quoting_the_file() {
    for (options, problem) in [
        (
            "auth_type: v3oidcpassword\n    auth: {auth_url: 'http://k'}",
            Problem::UnsupportedLogin("v3oidcpassword".into()),
        ),
        ("auth: {auth_url: 'http://k/v2.0/', password: SECRET}", Problem::KeystoneV2),
        ("auth: {username: u, password: SECRET}", Problem::OptionMissing("auth_url")),
        ("auth: {auth_url: SECRET}", Problem::NotAnAddress("auth_url".into())),
        ("profile: nowhere", Problem::UnknownVendorProfile("nowhere".into())),
        ("verify: SECRET", Problem::NotAVerifyValue),
        ("auth:\n      password: \"SECRET\n", Problem::Yaml(YamlFault::Syntax)),
    ] {
        assert_eq!(with_cloud(options).problem(), problem);
    }
    for (options, line, fault) in [
        ("auth:\n      password: *SECRET", 4, YamlFault::UnknownAnchor),
        ("auth:\n      password: [SECRET]", 4, YamlFault::WrongStructure),
        ("auth: SECRET", 3, YamlFault::WrongStructure),
        ("auth: {}\n---\nclouds: {}", 5, YamlFault::SeveralDocuments),
    ] {
        let user = with_cloud(options);
        assert_eq!(
            user.error(),
            config::Error { location: user.at(CLOUDS, Some(line)), problem: Problem::Yaml(fault) }
        );
    }
    let nested = with_cloud(&format!("deep: {}", "[".repeat(5000)));
    assert_eq!(nested.error().location, nested.at(CLOUDS, Some(3)));
}

fn with_login_and(options: &str) -> User {
    with_cloud(&format!("auth: {{auth_url: 'http://k', username: u, password: p}}\n    {options}"))
}

#[test]
fn the_official_clients_older_spellings_are_accepted() {
    let login = with_cloud("auth: {auth_url: 'http://k', user-name: u, password: p}\n    compute_endpoint: http://n")
        .openstack();
    assert_eq!(password_login(&login).0, in_domain("u", Domain::Id("default".into())));
    assert_eq!(login.endpoints["compute"].host_str(), Some("n"));
    let by_token = with_login_and("auth_plugin: v3token\n    auth_token: t").openstack();
    assert!(matches!(by_token.credential, Credential::Token { token, .. } if token.expose_secret() == "t"));
    assert_eq!(password_login(&with_login_and("user_name: old").openstack()).0, password_login(&login).0);
}

#[test]
fn an_interface_may_be_a_list_and_differ_by_service() {
    let interface =
        with_login_and("interface: [internal, publicURL]\n    placement_endpoint_type: admin").openstack().interface;
    assert_eq!(interface.of("compute"), ["internal", "public"]);
    assert_eq!(interface.of("placement"), ["admin"]);
}

#[test]
fn verify_may_name_the_ca_file() {
    let trust = |options| with_login_and(options).source().network.trust;
    assert_eq!(trust("verify: /certs/ca.pem"), Trust::Authority("/certs/ca.pem".into()));
    assert_eq!(trust("verify: /certs/ca.pem\n    cacert: /own.pem"), Trust::Authority("/own.pem".into()));
    assert_eq!(trust("verify: /certs/ca.pem\n    insecure: true"), Trust::Anyone);
}

#[test]
fn an_odd_cloud_does_not_spoil_the_others() {
    for odd in ["just text", "[a, b]", "{auth: [1], regions: {a: b}, verify: {}}", "{auth: {password: !vault x}}"] {
        let user = || with_login_and(&format!("region_name: r\n  b: {odd}\n  7: {odd}"));
        assert_eq!(user().with("work/secure.yaml", format!("clouds: {{b: {odd}}}")).names(), ["a"], "{odd}");
        assert!(user().exporting("OS_CLOUD=b").sources().unwrap()[0].is_err(), "{odd}");
    }
}
