use placewatch::config::{ApplicationCredential, ClientCertificate, Credential, Domain, Named, Scope, Trust};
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
        assert_eq!((login.region.as_deref(), login.interface.as_str()), (Some("east"), "internal"));
        assert_eq!((user.source().name.as_str(), user.source().network.trust), ("prod", Trust::Anyone));
    }
}

#[test]
fn a_region_brings_its_own_values_and_must_be_listed() {
    let user = || User::new().with(CLOUDS, TWO_CLOUDS).exporting("OS_CLOUD=prod");
    let west = user().exporting("OS_REGION_NAME=west").openstack();
    assert_eq!((west.auth_url.host_str(), password_login(&west).1.as_str()), (Some("west.example"), "007"));
    user().exporting("OS_REGION_NAME=West").is_told("no region named 'West'; did you mean west?");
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
    user().exporting("OS_CLOUD=prod").is_told("clouds.json: no cloud named 'prod'; it has here");
    assert_eq!(user().exporting(&format!("OS_CLOUD=prod OS_CLIENT_CONFIG_FILE=~/{CLOUDS}")).names(), ["prod"]);
    user().exporting("OS_CLOUD=here OS_CLIENT_CONFIG_FILE=absent.yaml").is_told("absent.yaml: no such file");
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
    assert_eq!(
        (login.region, login.interface.as_str(), login.endpoints["compute"].port()),
        (None, "admin", Some(8774))
    );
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
    assert_eq!(prompts, ["Password for u at http://k/: "]);
    user.is_told("password is missing: set it in clouds.yaml, or set OS_PASSWORD");
}

#[test]
fn what_cannot_work_is_named_without_quoting_the_file() {
    let nested = format!("deep: {}", "[".repeat(5000));
    for (options, words) in [
        (
            "auth_type: v3oidcpassword\n    auth: {auth_url: 'http://k'}",
            "v3oidcpassword is not supported; use an application",
        ),
        ("auth: {auth_url: 'http://k/v2.0/', password: SECRET}", "end auth_url in /v3"),
        ("auth: {username: u, password: SECRET}", "auth_url is missing"),
        ("auth: {auth_url: SECRET}", "auth_url is not an address"),
        ("profile: nowhere", "no profile 'nowhere' in clouds-public.yaml"),
        ("verify: SECRET", "verify must be true or false"),
        ("auth:\n      password: *SECRET", "line 4: no such YAML anchor"),
        ("auth:\n      password: [SECRET]", "line 4: this is not laid out"),
        ("auth:\n      password: \"SECRET\n", "not valid YAML"),
        ("auth: SECRET", "line 3"),
        (&nested, "clouds.yaml, line 3"),
    ] {
        with_cloud(options).is_told(words);
    }
}
