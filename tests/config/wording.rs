//! The only tests here that know the sentences.

use crate::*;

#[test]
fn an_error_gives_the_place_the_mistake_and_the_way_out() {
    for (text, ending) in [
        ("bell = true\nintervall = '5s'", "config.toml, line 2: no setting named 'intervall'; did you mean interval?"),
        ("[[openstack]]\nscheduler.enabled_filter = []", "did you mean enabled_filters?"),
        ("zzz = 1", "no setting named 'zzz'; placewatch sample-config shows the settings"),
        ("[[openstack]]\ncloud = 'zzz'", "clouds.yaml: no cloud named 'zzz'; choose from a, b"),
        ("[[openstack]]\ncloud = 'a'", "auth_url is missing; set it in clouds.yaml, or set OS_AUTH_URL"),
        ("[[openstack]]\nnova_conf = 1", "line 2: expected a text in quotes, or a list of them"),
    ] {
        let message = User::new().with(CONFIG, text).with(CLOUDS, "clouds: {a: , b: }").error().to_string();
        assert!(message.ends_with(ending), "{message}");
    }
}
