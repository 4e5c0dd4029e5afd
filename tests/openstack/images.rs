//! Glance, which may be missing.

use placewatch::estate::{Access, MemberLimit};
use placewatch::request::Request;
use placewatch::sim::openstack::Image;
use placewatch::sim::{Fault, FaultKind};

use crate::*;

fn cloud_with_images() -> OpenStackState {
    let mut state = small_cloud();
    let of_web =
        |name, visibility: &str| Image { visibility: visibility.into(), owner: "web".into(), ..Image::new(name) };
    for image in [
        Image { min_disk_gb: 40, ..Image::new("arm").property("architecture", "aarch64").property("password", "x") },
        Image { hidden: true, ..Image::new("hidden") },
        of_web("community", "community"),
        of_web("private", "private"),
        Image { members: vec!["ci".into()], ..of_web("shared:1", "shared") },
    ] {
        state.add_image(image);
    }
    state.page_limit = 2;
    state
}

fn image_names(estate: &Estate) -> Option<Vec<&str>> {
    Some(estate.nova()?.images.as_ref()?.iter().map(|image| image.name.as_str()).collect())
}

async fn read_to_answer(sim: &Cloud, line: &str) -> Arc<Estate> {
    loaded_for(&sim.source("cloud"), Need::Answer(Box::new(Request::parse(line).unwrap()))).await.estate().unwrap()
}

#[tokio::test]
async fn every_image_that_can_be_booted_is_read_with_who_may_boot_it() {
    let sim = serve(cloud_with_images()).await;
    let estate = loaded(&sim).await.estate().unwrap();
    let [web, ci] = ["web", "ci"].map(|name| Text::from(sim.edit(|state| state.project(name).id.clone())));
    let [arm, community, hidden, private, shared, ubuntu] = estate.nova().unwrap().images.as_deref().unwrap() else {
        panic!("{:?}", image_names(&estate))
    };
    assert_eq!((arm.min_disk_gb, &arm.properties), (40, &[("architecture".into(), "aarch64".into())].into()));
    assert_eq!([arm, community, hidden].map(|image| image.unlisted), [false, true, true]);
    assert_eq!((&community.access, &private.access), (&Access::Public, &Access::Projects(vec![web.clone()])));
    let mut both = vec![web, ci];
    both.sort();
    assert_eq!(shared.access, Access::Projects(both));
    assert_eq!(estate.find("app")[0].server().unwrap().image.as_ref(), Some(&ubuntu.id));

    let estate = loaded_for(&sim.source_as("cloud", "member", "ci"), Need::Everything).await.estate().unwrap();
    assert_eq!(image_names(&estate).unwrap(), ["arm", "community", "hidden", "shared:1", "ubuntu-24.04"]);
}

#[tokio::test]
async fn a_command_reads_only_the_images_that_it_needs() {
    let sim = serve(cloud_with_images()).await;
    assert_eq!(image_names(&*read_to_answer(&sim, "flavor=m1.small").await), None);
    assert_eq!(requests_to(&sim, "images"), 0);

    let estate = read_to_answer(&sim, "flavor=m1.small image=shared:1").await;
    let [shared] = estate.nova().unwrap().images.as_deref().unwrap() else { panic!("not one image") };
    assert!(matches!(&shared.access, Access::Projects(projects) if projects.len() == 2));
    let by_id = read_to_answer(&sim, &format!("flavor=m1.small image={}", shared.id)).await;
    assert_eq!(image_names(&by_id).unwrap(), ["shared:1"]);
    assert_eq!(image_names(&*read_to_answer(&sim, "flavor=m1.small image=misspelt").await).unwrap().len(), 6);

    let of_server = loaded_for(&sim.source("cloud"), Need::Machines(vec!["app".into()])).await.estate().unwrap();
    assert_eq!(image_names(&of_server).unwrap(), ["ubuntu-24.04"]);
}

#[tokio::test]
async fn a_glance_that_is_missing_or_fails_leaves_the_estate_complete() {
    for status in [None, Some(403), Some(429), Some(500)] {
        let sim = serve(cloud_with_images()).await;
        match status {
            None => sim.edit(|state| state.has_glance = false),
            Some(code) => sim.inject(Fault::new(FaultKind::ProxyPage(code)).on("/v2/images")),
        }
        let estate = after(QUARTER_HOUR, &loaded(&sim).await).await;
        assert!(estate.is_complete() && image_names(&estate).is_none(), "{status:?}");
    }
}

#[tokio::test]
async fn the_sweep_reads_new_images_and_keeps_the_list_when_glance_fails() {
    let sim = serve(small_cloud()).await;
    let client = loaded(&sim).await;
    sim.edit(|state| state.add_image(Image::new("new")));
    sim.forget();
    client.poll().await.unwrap();
    assert_eq!(requests_to(&sim, "images"), 0);
    assert_eq!(image_names(&*after(QUARTER_HOUR, &client).await).unwrap(), ["new", "ubuntu-24.04"]);
    sim.inject(Fault::new(FaultKind::ProxyPage(500)).on("/v2/images"));
    assert_eq!(image_names(&*after(QUARTER_HOUR, &client).await).unwrap(), ["new", "ubuntu-24.04"]);
}

#[tokio::test]
async fn an_answer_has_the_user_the_member_quota_the_architectures_and_the_hinted_servers() {
    let mut state = small_cloud();
    state.project("ci").max_group_members = Some(3);
    let sim = serve(state).await;
    let estate = read_to_answer(&sim, "flavor=m1.small project=ci same_host=job different_host=app").await;
    assert_eq!(names(&estate), ["app", "job"]);
    let nova = estate.nova().unwrap();
    assert_eq!(nova.user_id.as_deref(), Some("id-admin"));
    assert_eq!(nova.quotas[estate.find("job")[0].owner.as_ref().unwrap()].group_members, MemberLimit::Most(3));
    assert_eq!(estate.hosts[0].compute().unwrap().architecture.as_deref(), Some("x86_64"));
}
