//! Our own line, pasted commands, and completion.

use placewatch::estate::Estate;
use placewatch::request::Problem::*;
use placewatch::request::juju::{self, ErrorKind, Verb};
use placewatch::request::{MAX_QUERY_BYTES, Outage, Request, RequestKind, Unmodelled, completions, one_line};

use crate::ask::{MAAS, NOVA};

/// The request as our own line.
fn read(query: &str) -> String {
    Request::parse(query).unwrap_or_else(|error| panic!("{query}: {error}")).requirements().unwrap().to_string()
}

#[test]
fn our_line_forgives() {
    for (typed, meant) in [
        ("mem=8g", "mem=8G"),
        ("MEM=8GB Cores=2", "cores=2 mem=8G"),
        ("ram=8GiB\tcpu_count=2 disk=1.5t", "cores=2 mem=8G root-disk=1536G"),
        ("arch=AARCH64 tag=a,,^b", "arch=arm64 tags=a,^b"),
        ("zone='Hall B' instance-type=m1", "zone=Hall\\ B flavor=m1"),
        ("host=n1 zone=a trait=custom_x", "zone=a host=n1 trait=CUSTOM_X"),
        ("same-host=a,b image='Ubuntu 24' different_host=c", "image=Ubuntu\\ 24 same_host=a,b different_host=c"),
        ("spaces= mem= lxd:rack2-n5", "lxd:rack2-n5"),
        ("\u{feff}cores=2\r\n", "cores=2"),
    ] {
        assert_eq!(read(typed), meant);
    }
}

#[test]
fn errors_point_at_the_word() {
    let juju = |kind, key: &str, span| Juju(juju::Error { kind, key: key.into(), span });
    for (query, word, problem) in [
        ("zone=east coers=4", "coers=4", UnknownKey { key: "coers".into(), suggestion: Some("cores".into()) }),
        ("mem=lots zone=east", "mem=lots", BadValue { key: "mem", kind: ErrorKind::BadSize }),
        ("cores=2 cpu=4", "cpu=4", RepeatedKey { key: "cores" }),
        ("zone=east node-1", "node-1", SecondDirective { first: "zone=east".into(), has_keyless_hostname: true }),
        ("zone=a,b", "zone=a,b", SeveralZones),
        ("count=1001", "count=1001", BadCount),
        ("mem = 4G", "mem", MissingValue { key: "mem".into() }),
        ("pool='dev", "pool='dev", UnclosedQuote),
        ("juju add-machine --constraints 'cores=2 mem=8g'", "mem=8g", juju(ErrorKind::BadSize, "mem", 8..14)),
        ("juju deploy x --constraints pool=dev", "pool=dev", juju(ErrorKind::UnknownKey, "pool", 0..8)),
        ("juju deploy x --to lxd:node-1", "lxd:node-1", juju(ErrorKind::ExpectedMachineId, "lxd:node-1", 0..10)),
        ("juju add-machine -n 2 zone=a", "-n", CountWithDirective),
        (
            "juju add-unit x --constraints mem=1G",
            "--constraints",
            OptionNotForVerb { verb: Verb::AddUnit, option: "--constraints".into() },
        ),
        ("juju add-machine ssh:root@h", "ssh:root@h", ManualMachine),
        ("maas admin machines allocate zone east", "zone", NotAParameter),
        ("openstack server create --image i x", "create", MissingFlavor),
        ("openstack server create --flavor f --min 2 x", "--min", MinAboveMax),
    ] {
        let error = Request::parse(query).unwrap_err();
        assert_eq!(&query[error.span], word, "{query}");
        assert_eq!(error.problem, problem, "{query}");
    }
    assert_eq!(Request::parse(&"a".repeat(MAX_QUERY_BYTES + 1)).unwrap_err().problem, TooLong);
}

#[test]
fn a_pasted_command_keeps_its_meaning_and_the_rest_is_passed_over() {
    for (pasted, meant) in [
        ("$ juju deploy --trust mysql db --channel 8.0 -n3 --constraints=mem=4G", "mem=4G count=3"),
        ("juju add-unit -m ctl:admin/shop mysql --to lxd:3,4", "lxd:3 app=mysql model=shop"),
        ("juju add-machine lxd -n 2", "lxd lxd count=2"),
        ("juju bootstrap dc1 --to zone=a --constraints arch=arm64", "zone=a arch=arm64 mem=3584M"),
        ("juju bootstrap dc1 --constraints mem=2G --bootstrap-constraints mem=8G", "mem=8G"),
        ("/snap/bin/juju deploy x --constraints cores=2 --constraints 'tags=a' && juju status", "cores=2 tags=a"),
        (
            "openstack --os-cloud c --os-project-name web server create --wait --flavor=m1 \\\n --network n x",
            "flavor=m1 project=web",
        ),
        (
            "OS_PROJECT_NAME=ci openstack server create --flavor a --flavor b --hint group=g x",
            "flavor=b project=ci group=g",
        ),
        (
            "openstack server create --flavor a --availability-zone az1 --volume v --max 3 x > log",
            "zone=az1 flavor=a root-disk-source=volume count=3",
        ),
    ] {
        assert_eq!(read(pasted), meant, "{pasted}");
        assert_eq!(read(&one_line(pasted)), meant, "{pasted}");
    }
}

#[test]
fn a_maas_command_keeps_its_repeated_parameters_in_order() {
    for end in ["| jq -r .system_id", "|jq .", "; echo done", "2>&1", "\r\n", "# why"] {
        let request =
            Request::parse(&format!("sudo maas admin machines allocate -k zone=a \\\r\n tags='x, y' zone=b {end}"));
        let params = [("zone", "a"), ("tags", "x, y"), ("zone", "b")].map(|(key, value)| (key.into(), value.into()));
        assert_eq!(
            request.unwrap().kind,
            RequestKind::Allocate { profile: "admin".into(), params: params.into() },
            "{end}"
        );
    }
}

#[test]
fn options_that_affect_placement_and_are_not_modelled_are_named() {
    let option = |name: &str, value: &str| Unmodelled::Option { name: name.into(), value: value.into() };
    let unmodelled = |query| Request::parse(query).unwrap().unmodelled;
    assert_eq!(
        unmodelled("openstack server create --flavor a --hint cidr=/24 --port p x"),
        [option("--port", "p"), option("--hint", "cidr=/24")]
    );
}

#[test]
fn keys_and_live_names_are_completed() {
    let complete = |estate: &Estate, line: &str| {
        let (range, choices) = completions(line, line.len(), estate)?;
        Some(format!("{}[{}]", &line[..range.start], choices.join(" ")))
    };
    for (estate, line, completed) in [
        (&MAAS, "zone=east po", "zone=east [pool=]"),
        (&MAAS, "ZONE=e", "ZONE=[east]"),
        (&MAAS, "tags=ssd,^gp", "tags=ssd,^[gpu]"),
        (&MAAS, "lxd:smart-h", "lxd:[smart-husky]"),
        (&MAAS, "maas a machines allocate not_in_p", "maas a machines allocate [not_in_pool=]"),
        (&MAAS, "juju deploy x --constraints 'zones=w", "juju deploy x --constraints 'zones=[west]"),
        (&MAAS, "without=zone:e", "without=[zone:east]"),
        (&NOVA, "fl", "[flavor=]"),
        (&NOVA, "flavor=m1.s", "flavor=[m1.scratch m1.small]"),
        (&NOVA, "trait=custom_g", "trait=[CUSTOM_GPU]"),
        (&NOVA, "openstack server create --availability-zone n", "openstack server create --availability-zone [nova]"),
    ] {
        assert_eq!(complete(estate, line).as_deref(), Some(completed));
    }
    assert_eq!((complete(&MAAS, "fl"), complete(&MAAS, "cores=")), (None, None));
    assert_eq!(completions("zone=e cores=2", 6, &MAAS), Some((5..6, vec!["east".into()])));
}

#[test]
fn the_root_disk_of_a_server_comes_from_an_image_or_from_cinder() {
    for (options, image, on_volume, gib, in_cinder) in [
        ("--image noble", Some("noble"), false, None, false),
        ("--image noble --boot-from-volume 40", Some("noble"), true, Some(40), false),
        ("--image noble --block-device uuid=v,source_type=volume", Some("noble"), false, None, false),
        (
            "--block-device uuid=i,source_type=image,destination_type=volume,volume_size=9,boot_index=0",
            Some("i"),
            true,
            Some(9),
            false,
        ),
        ("--block-device uuid=v,source_type=volume,boot_index=0", None, true, None, true),
        ("--volume v", None, true, None, true),
        ("--snapshot s", None, true, None, true),
    ] {
        let request = Request::parse(&format!("openstack server create --flavor f {options} x")).unwrap();
        let read = request.requirements().unwrap();
        assert_eq!(
            (read.image.as_deref(), read.root_on_volume, read.root_volume_gib),
            (image, on_volume, gib),
            "{options}"
        );
        assert_eq!(!request.unmodelled.is_empty(), in_cinder, "{options}");
    }
}

#[test]
fn without_repeats_and_follows_any_request() {
    let outages = [Outage::Host("n1".into()), Outage::Zone("east".into()), Outage::Host("n2".into())];
    for start in ["cores=2", "juju add-machine", "maas a machines allocate", "openstack server create --flavor f x"] {
        let request = Request::parse(&format!("{start} without=n1,zone:east without=n2")).unwrap();
        assert_eq!((request.without, request.kind), (outages.to_vec(), Request::parse(start).unwrap().kind));
        assert_eq!(Request::parse(&format!("{start} without=zone:")).unwrap_err().problem, BadOutage);
    }
    assert_eq!(Request::parse(&outages.each_ref().map(Outage::to_string).join(" ")).unwrap().without, outages);
}
