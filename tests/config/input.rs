use std::time::Duration;

use crate::*;

const AMPLE: Duration = Duration::from_secs(30);

fn failure(line: &str, limit: Duration) -> String {
    config::run(line, limit, 1000).unwrap_err().to_string()
}

#[test]
fn files_past_the_limit_or_not_in_utf8_are_refused() {
    let user = User::new().with("four", "abcd").with("wide", b"\xff\xfea\0");
    assert_eq!(config::read_text(&user.path("four"), 4).unwrap(), "abcd");
    for (path, words) in [(user.path("four"), "over the limit of 3 bytes"), (user.path(".config"), "is a directory")] {
        assert!(config::read_text(&path, 3).unwrap_err().0.contains(words));
    }
    assert!(config::read_text(&user.path("wide"), 9).unwrap_err().0.ends_with("save it as UTF-8"));
}

#[test]
fn a_command_gives_its_output_or_its_last_complaint() {
    assert_eq!(config::run("echo out; echo noise >&2", AMPLE, 1000).unwrap(), "out\n");
    assert_eq!(
        failure("echo a >&2; echo no model >&2; exit 3", AMPLE),
        "the command failed (exit status: 3): no model"
    );
    assert_eq!(failure("yes", AMPLE), "the command's output: it is over the limit of 1000 bytes");
}

#[test]
fn at_the_time_limit_all_that_a_command_started_is_killed() {
    let user = User::new();
    let line = format!("(sleep 1; touch {}) & sleep 30", user.path("survived").display());
    assert_eq!(failure(&line, Duration::from_millis(100)), "the command did not end within 100ms");
    std::thread::sleep(Duration::from_millis(1500));
    assert!(!user.path("survived").exists());
}
