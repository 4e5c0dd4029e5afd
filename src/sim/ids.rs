//! Seeded names and ids in each cloud's style.

use fastrand::Rng;

/// Every key, password and token that a simulated cloud accepts contains this, so a test can look for leaks.
pub const SECRET: &str = "simS3cretZq7xKw";

const ADJECTIVES: [&str; 40] = [
    "able", "amber", "bold", "brave", "brisk", "calm", "clever", "cosmic", "crisp", "daring", "eager", "fair", "fancy",
    "fleet", "fond", "gentle", "glad", "golden", "hardy", "humble", "jolly", "keen", "kind", "lively", "loyal",
    "lucky", "merry", "modest", "neat", "noble", "polite", "proud", "quick", "quiet", "rapid", "sharp", "steady",
    "sunny", "tidy", "vivid",
];
const ANIMALS: [&str; 40] = [
    "badger", "bison", "camel", "crane", "dingo", "dove", "eagle", "elk", "ferret", "finch", "fox", "gecko", "goose",
    "hare", "heron", "hound", "impala", "jay", "koala", "lemur", "llama", "lynx", "marten", "mole", "moose", "newt",
    "otter", "owl", "panda", "quail", "raven", "seal", "shrew", "stoat", "swan", "tapir", "tern", "viper", "wren",
    "yak",
];

/// A different name for each number.
pub fn pet_name(number: usize) -> String {
    let (round, place) = (number / ADJECTIVES.len(), number % ADJECTIVES.len());
    let name =
        format!("{}-{}", ADJECTIVES[place * 7 % ADJECTIVES.len()], ANIMALS[(place * 11 + round) % ANIMALS.len()]);
    match round / ANIMALS.len() {
        0 => name,
        lap => format!("{name}-{lap}"),
    }
}

/// A different id for each number, in MAAS's alphabet.
pub fn system_id(number: u64) -> String {
    const LETTERS: &[u8; 24] = b"346789abcdefghkmnpqrstwx";
    // The factor shares no divisor with 24, so the six digits never repeat.
    let scattered = (number + 1) * 118_107_811;
    (0..6).map(|digit| char::from(LETTERS[(scattered / 24_u64.pow(digit) % 24) as usize])).collect()
}

pub fn hex(rng: &mut Rng) -> String {
    format!("{:032x}", rng.u128(..))
}

pub fn uuid(rng: &mut Rng) -> String {
    let hex = hex(rng);
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// Any item of a list that is never empty.
pub fn any<T: Copy, const N: usize>(rng: &mut Rng, items: [T; N]) -> T {
    items[rng.usize(..N)]
}
