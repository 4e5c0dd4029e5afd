//! The demo tells its story through the real clients and rules.

use std::sync::Arc;

use jiff::Timestamp;
use placewatch::cloud::{self, Client, Need, Write};
use placewatch::estate::Estate;
use placewatch::findings::{History, Review};
use placewatch::findings::{Rule, Warning};
use placewatch::intent::{self, Claims, Import};
use placewatch::placement::{self, Context, Verdict};
use placewatch::request::Request;
use placewatch::sim::{Demo, Script, SimulatedCloud};

/// What the dashboard knows of one source.
struct Watcher {
    client: Arc<dyn Client>,
    imports: Vec<Arc<Import>>,
    history: History,
    estate: Arc<Estate>,
    review: Review,
}

impl Watcher {
    async fn of(demo: &Demo, source: &str) -> Watcher {
        let client = cloud::connect(demo.sources.iter().find(|it| it.name == source).unwrap()).unwrap();
        client.load(&Need::Everything, &|| ()).await.unwrap();
        let parse =
            |(name, text, complete): &(String, String, bool)| Import::parse(name, text, *complete, Timestamp::now());
        let imports = demo.imports.iter().map(|import| Arc::new(parse(import).unwrap())).collect();
        let estate = client.estate().unwrap();
        assert!(estate.is_complete(), "{:?}", estate.gaps);
        let mut watcher = Watcher { client, imports, history: History::default(), estate, review: Review::default() };
        watcher.poll().await;
        watcher
    }

    async fn poll(&mut self) {
        self.client.poll().await.unwrap();
        let (new, now) = (self.client.estate().unwrap(), Timestamp::now());
        self.history.observe(
            (&self.estate, &Claims::of(&self.imports, &self.estate), &self.review.findings),
            &new,
            now,
        );
        self.review = Review::of(&new, &Claims::of(&self.imports, &new), &self.history, now);
        self.estate = new;
    }

    /// With a poll every five seconds.
    async fn play(&mut self, script: &mut Script, seconds: usize) {
        for _ in 0..seconds / 5 {
            (0..5).for_each(|_| script.tick());
            self.poll().await;
        }
    }

    fn findings(&self) -> Vec<String> {
        self.review.findings.iter().map(|it| format!("{} {} {}", it.word(), it.rule, it.name)).collect()
    }

    fn misplaced_runner(&self) -> placewatch::findings::Finding {
        let finding = self.review.findings.iter().find(|finding| finding.rule == Rule::PolicyPlace);
        finding.unwrap_or_else(|| panic!("{:#?}", self.findings())).clone()
    }
}

#[tokio::test]
async fn dc1_starts_with_a_handful_of_findings() {
    let dc1 = Watcher::of(&Demo::start().await.unwrap(), "dc1").await;
    let expected = [
        "misplaced wrong-place witty-wolf",
        "mislabelled zone-label hardy-rat",
        "mislabelled zone-label nimble-crab",
        "mislabelled zone-label pretty-ibex",
        "stray not-in-export dusty-mole",
        "advisory failed node-34",
        "advisory no-known-owner hardy-rat",
    ];
    assert_eq!(dc1.findings(), expected);
    assert!(
        intent::unused_exports(&dc1.imports, &[(&dc1.estate, &intent::Claims::of(&dc1.imports, &dc1.estate))])
            .is_empty()
    );
}

#[tokio::test]
async fn cloud_a_starts_with_a_handful_of_findings() {
    let cloud_a = Watcher::of(&Demo::start().await.unwrap(), "cloud-a").await;
    let expected = [
        "misplaced pinned-zone api-2",
        "misplaced group-policy etcd-1",
        "misplaced group-policy etcd-3",
        "advisory host-down cmp-b3",
        "advisory host-disabled cmp-c3",
        "advisory failed train-4",
        "advisory host-out wiki-1",
    ];
    assert_eq!(cloud_a.findings(), expected);
}

#[tokio::test]
async fn queries_show_each_kind_of_answer() {
    let demo = Demo::start().await.unwrap();
    for (source, query, verdict) in [
        ("dc1", "zone=west pool=prod cores=16", Verdict::Fits),
        ("dc1", "zone=east pool=dev cores=8 mem=16G", Verdict::Misplaced),
        ("dc1", "zone=azone", Verdict::NoFit),
        ("cloud-a", "flavor=m1.large zone=az1", Verdict::Fits),
        ("cloud-a", "flavor=g1.large zone=az3", Verdict::NoFit),
    ] {
        let Watcher { estate, imports, .. } = Watcher::of(&demo, source).await;
        let known = Context { claims: &Claims::of(&imports, &estate), has_finding: &|_| false };
        let answer = placement::answer(&Request::parse(query).unwrap(), &estate, &known);
        assert_eq!(answer.verdict, verdict, "{query}: {}", answer.headline);
    }
}

#[tokio::test]
async fn a_pool_runs_dry_and_a_loop_follows_whoever_releases() {
    let demo = Demo::start().await.unwrap();
    let (mut dc1, mut script) = (Watcher::of(&demo, "dc1").await, demo.script());
    let (start, findings) = (dc1.estate.clone(), dc1.findings());

    dc1.play(&mut script, 10).await;
    let moved = start.machines.iter().filter(|old| dc1.estate.machine(&old.id).unwrap().status != old.status);
    assert!(
        moved.count() >= 5 && matches!(dc1.review.warnings[..], [Warning::PoolRunningOut { .. }]),
        "{:?}",
        dc1.review.warnings
    );
    assert_eq!(dc1.findings(), findings);

    dc1.play(&mut script, 20).await;
    let first = dc1.misplaced_runner();
    assert!(matches!(dc1.review.warnings[..], [Warning::PoolEmpty { .. }]), "{:?}", dc1.review.warnings);

    dc1.play(&mut script, 40).await;
    let second = dc1.misplaced_runner();
    assert_eq!(second.repeat.as_ref().unwrap().released, first.name);

    dc1.client.write(&Write::Release { id: second.id.clone(), comment: "".into(), erase: None }).await.unwrap();
    demo.maas.edit(SimulatedCloud::finish_releases);
    dc1.play(&mut script, 10).await;
    assert_eq!(dc1.misplaced_runner().repeat.unwrap().releases, 2);
}

#[tokio::test]
async fn the_churn_goes_on_without_growth_or_new_findings() {
    let demo = Demo::start().await.unwrap();
    let mut script = demo.script();
    (0..200).for_each(|_| script.tick());
    let mut early = [Watcher::of(&demo, "dc1").await, Watcher::of(&demo, "cloud-a").await];
    (0..3600).for_each(|_| script.tick());
    for watcher in &mut early {
        let (estate, findings) = (watcher.estate.clone(), watcher.findings());
        watcher.play(&mut script, 30).await;
        assert_ne!(watcher.estate.machines, estate.machines);
        assert!(watcher.estate.machines.len() <= estate.machines.len() + 1);
        assert_eq!(watcher.findings(), findings);
    }
}
