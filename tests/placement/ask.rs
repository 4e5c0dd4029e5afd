//! Putting a query, and reading its answer.

use std::sync::{Arc, LazyLock};

use placewatch::estate::Estate;
use placewatch::intent::Claims;
use placewatch::placement::{self, Answer, Context, Verdict};
use placewatch::request::Request;
use placewatch::text::answer_json;
use serde_json::Value;

use crate::support;

pub static MAAS: LazyLock<Arc<Estate>> = LazyLock::new(support::recorded_maas);
pub static NOVA: LazyLock<Arc<Estate>> = LazyLock::new(|| support::recorded_nova("filters"));

pub fn ask(estate: &Estate, query: &str) -> Answer {
    ask_knowing(estate, &Claims::of(&[], estate), query)
}

pub fn ask_knowing(estate: &Estate, claims: &Claims, query: &str) -> Answer {
    let request = Request::parse(query).unwrap_or_else(|error| panic!("{query}: {error}"));
    placement::answer(&request, estate, &Context { claims, has_finding: &|_| false })
}

/// The answer, which must have this verdict and all these facts.
#[track_caller]
pub fn expect(estate: &Estate, query: &str, verdict: Verdict, facts: &[Value]) -> Answer {
    let answer = ask(estate, query);
    let values = values(&answer, estate);
    assert_eq!(answer.verdict, verdict, "{query}\n{values:#}");
    facts.iter().for_each(|fact| assert!(has_fact(&values, fact), "{query}: no {fact} in\n{values:#}"));
    answer
}

/// The whole answer, as `place --json` gives it.
pub fn values(answer: &Answer, estate: &Estate) -> Value {
    answer_json(answer, answer.rows(estate))
}

/// Whether an object at any depth has all the fields of `fact`.
fn has_fact(value: &Value, fact: &Value) -> bool {
    match value {
        Value::Object(fields) => includes(value, fact) || fields.values().any(|field| has_fact(field, fact)),
        Value::Array(items) => items.iter().any(|item| has_fact(item, fact)),
        _ => false,
    }
}

fn includes(value: &Value, fact: &Value) -> bool {
    match fact {
        Value::Object(fields) => {
            fields.iter().all(|(key, field)| value.get(key).is_some_and(|own| includes(own, field)))
        }
        _ => value == fact,
    }
}

pub fn sorted<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut names: Vec<_> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    names.sort();
    names
}

/// The zone of each pick, sorted.
pub fn zones(answer: &Answer) -> Vec<String> {
    sorted(answer.picks.iter().map(|pick| pick.zone.clone().unwrap()))
}
