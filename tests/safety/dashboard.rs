//! The dashboard's confirmation.

use placewatch::config::Source;
use placewatch::ui::{Message, TerminalRequest};
use ratatui::layout::Size;

use crate::clouds::{Maas, assert_has, maas, metal, of_juju, strays, written};
use crate::operator::{Operator, ROOMY};
use crate::rig::Rig;
use crate::support::key;

/// In the list of machines, filtered to these words.
async fn looking_at(maas: &Maas, words: &str) -> Operator {
    let mut operator = Operator::at(Rig::with_juju(maas).await).await;
    operator.types(&format!("3/{words}\r")).await;
    operator
}

#[tokio::test]
async fn strays_are_selected_by_filter_and_released_with_a_comment_and_erasing() {
    let maas = maas(4).await;
    let mut operator = looking_at(&maas, "stray-").await;
    maas.edit(|state| state.lock("stray-4", true));
    operator.types("ax").await;
    assert_has(operator.screen(), "locked");
    operator.types("\x05\tticket 7\rrelease 3\r").await;
    assert_eq!(written(&maas), strays(3));
    for write in maas.writes() {
        assert_has(write.param("comment").unwrap(), "ticket 7");
        assert_eq!(write.param("quick_erase"), Some("true"));
    }
}

#[tokio::test]
async fn the_plan_holds_its_machine_when_the_list_reorders_under_it() {
    let maas = maas(3).await;
    let mut operator = looking_at(&maas, "stray-").await;
    operator.types("jx").await;
    maas.edit(|state| {
        state.remove("stray-1");
        ["stray-0", "stray-00"].map(|name| state.add(of_juju(metal(name).deployed("juju"), 40)))
    });
    operator.poll().await;
    operator.deliver();
    operator.types("stray-2\r").await;
    assert_eq!(written(&maas), ["stray-2"]);
}

#[tokio::test]
async fn a_machine_that_was_gone_is_no_longer_selected() {
    let maas = maas(3).await;
    let mut operator = looking_at(&maas, "stray-").await;
    operator.types("  ").await;
    let gone = maas.edit(|state| state.remove("stray-1")).unwrap();
    operator.poll().await;
    maas.edit(|state| state.add(gone));
    operator.poll().await;
    operator.deliver();
    operator.types("xstray-2\r").await;
    assert_eq!(written(&maas), ["stray-2"]);
}

#[tokio::test]
async fn pasted_hasty_and_held_keys_confirm_nothing() {
    let maas = maas(1).await;
    for (name, answer) in [("stray-1", "stray-1\r"), ("unbooted", "y")] {
        let mut operator = looking_at(&maas, name).await;
        operator.send(800, Message::Paste(format!("x{answer}"))).await;
        operator.types("x").await;
        operator.send(800, Message::Paste(answer.into())).await;
        operator.types("\r").await;
        // A terminal that does not bracket a paste sends it as keys, before or after the plan is up.
        operator.press(1, &format!("x{answer}")).await;
        operator.types("\x1bx").await;
        operator.press(1, &format!("{answer}\r")).await;
        operator.wait().await;
        assert_eq!(maas.writes(), [], "{name}");
    }
    let mut operator = looking_at(&maas, "unbooted").await;
    operator.types("x").await;
    for _ in 0..30 {
        operator.press(10, "y").await;
        operator.send(90, Message::Tick).await;
    }
    operator.wait().await;
    assert_eq!(maas.writes(), []);
    operator.types("y").await;
    assert_eq!(written(&maas), ["unbooted"]);
}

#[tokio::test]
async fn a_plan_that_is_declined_unreadable_or_old_sends_nothing() {
    let maas = maas(0).await;
    let mut operator = looking_at(&maas, "unbooted").await;
    for no in ["\r", "n", "q", "\x1b", "\x03"] {
        operator.types(&format!("x{no}y")).await;
    }
    operator.types("x").await;
    for size in [Size::new(30, 8), Size::new(10, 3)] {
        operator.resize(size).await;
        operator.types("y").await;
    }
    operator.resize(ROOMY).await;
    // The plan has only just become readable, so this key was pressed without reading it.
    operator.press(100, "y").await;
    operator.wait().await;
    operator.press(20 * 60 * 1000, "y").await;
    operator.wait().await;
    let question = operator.plan.as_ref().unwrap().question();
    assert_has(operator.screen(), &question);
    assert_eq!(maas.writes(), []);
}

#[tokio::test]
async fn a_plan_that_was_abandoned_does_not_replace_the_next() {
    let maas = maas(2).await;
    let mut operator = looking_at(&maas, "stray-").await;
    for letter in "x\x1bjx".chars() {
        operator.send(800, Message::Key(key(letter))).await;
    }
    operator.deliver();
    operator.types("stray-1\r").await;
    assert_eq!(maas.writes(), []);
    operator.types("\x7f2\r").await;
    assert_eq!(written(&maas), ["stray-2"]);
}

#[tokio::test]
async fn one_key_starts_the_remedy_and_another_copies_the_orchestrators_command() {
    let maas = maas(0).await;
    looking_at(&maas, "wolf").await.types("fy").await;
    assert_eq!((written(&maas), maas.writes()[0].param("op")), (vec!["wolf".into()], Some("set_zone")));
    let copied = looking_at(&maas, "db-1").await.types("x\x19").await;
    assert!(matches!(&copied[..], [TerminalRequest::Copy(command)] if command.starts_with("juju remove-machine")));
}

#[tokio::test]
async fn on_a_read_only_source_the_keys_are_gone() {
    let maas = maas(0).await;
    let mut operator = Operator::at(Rig::on([Source { read_only: true, ..maas.source("dc1") }]).await).await;
    operator.types("3/wolf\r").await;
    assert!(!operator.screen().contains("release"));
    operator.types("xrafy").await;
    assert!(operator.plan.is_none() && maas.writes().is_empty());
}
