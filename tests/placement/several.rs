//! Texts with several queries or commands.

use placewatch::request::{Problem, Request, is_request, one_line, split};

#[test]
fn a_text_is_split_as_a_shell_would() {
    let text = "\u{feff}# it's a comment\r\ncores=2 # why\r\n\r\njuju deploy a \\\r\n  -n 2&&juju deploy b;juju add-unit b &&\n\
        maas p machines allocate comment='a; b && #c' interfaces=a:vid=1;b:vid=2 2>&1 |\n jq . &\nzone=a\\;\\ b tags=c#d;";
    let parts = [
        (2, "cores=2"),
        (4, "juju deploy a   -n 2"),
        (5, "juju deploy b"),
        (5, "juju add-unit b"),
        (6, "maas p machines allocate comment='a; b && #c' interfaces=a:vid=1;b:vid=2 2>&1 |\n jq ."),
        (8, "zone=a\\;\\ b tags=c#d"),
    ];
    assert_eq!(split(text), parts.map(|(line, part)| (line, part.to_owned())));
    assert_eq!(split(" \n# nothing\n"), []);
}

#[test]
fn a_second_request_is_an_error_and_is_never_dropped() {
    let boot = "openstack server create --flavor f a";
    for first in [boot, "juju deploy a", "maas p machines allocate", "juju add-model m"] {
        for separator in [" && ", "&&", "; ", ";", " & ", "\n", " # why\r\n", "; sleep 5; "] {
            for second in [boot, "juju deploy b --contraints x"] {
                let query = format!("{first}{separator}{second}");
                for query in [one_line(&query), query] {
                    let error = Request::parse(&query).unwrap_err();
                    assert_eq!((error.problem, &query[error.span]), (Problem::SeveralRequests, second), "{query}");
                }
            }
        }
    }
    for query in
        ["cores=2 && cores=4", "cores=2\nmem=4G", "juju deploy a; cores=2", "juju deploy a; id=$(juju add-machine)"]
    {
        assert_eq!(Request::parse(query).unwrap_err().problem, Problem::SeveralRequests, "{query}");
    }
}

#[test]
fn commands_that_ask_for_no_machine_may_follow() {
    for other in ["juju status --color", "echo done", "openstack server list --name a", "maas p machines read"] {
        assert!(!is_request(other), "{other}");
        assert_eq!(Request::parse(&format!("juju add-machine && {other}")), Request::parse("juju add-machine"));
    }
}
