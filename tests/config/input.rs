use std::time::Duration;

use placewatch::config::ErrorOutput;

use crate::*;

const AMPLE: Duration = Duration::from_secs(30);

fn failure(line: &str, limit: Duration) -> Problem {
    without_secret(config::run(&line.replace("SECRET", SECRET), limit, 1000).unwrap_err()).problem
}

fn error_output(line: &str) -> ErrorOutput {
    let Problem::CommandFailed { output, .. } = failure(line, AMPLE) else { panic!("{line}") };
    output
}

#[test]
fn files_past_the_limit_or_not_in_utf8_are_refused() {
    let user = User::new().with("four", "abcd").with("wide", b"\xff\xfea");
    assert_eq!(config::read_text(&user.path("four"), 4).unwrap(), "abcd");
    for (name, problem) in [
        ("four", Problem::TooLarge { limit_bytes: 3 }),
        (".config", Problem::Unreadable(ErrorKind::IsADirectory)),
        ("wide", Problem::NotUtf8),
    ] {
        assert_eq!(
            config::read_text(&user.path(name), 3),
            Err(config::Error { location: user.at(name, None), problem })
        );
    }
}

#[test]
fn a_command_gives_its_output_or_its_last_line_of_errors() {
    assert_eq!(config::run("echo out; echo noise >&2", AMPLE, 1000).unwrap(), "out\n");
    assert_eq!(error_output("echo a >&2\n\techo no model >&2; exit 3"), ErrorOutput::LastLine("no model".into()));
    assert_eq!(error_output("false"), ErrorOutput::Empty);
    assert!(matches!(failure("exit 3", AMPLE), Problem::CommandFailed { status, .. } if status.code() == Some(3)));
    assert_eq!(failure("yes", AMPLE), Problem::BadCommandOutput(Box::new(Problem::TooLarge { limit_bytes: 1000 })));
}

#[test]
fn a_secret_in_the_command_does_not_come_back_in_its_errors() {
    for line in [
        "token=SECRET; echo refused $token >&2; false",
        "sh -c 'echo refused $2 >&2; false' tool --password SECRET",
        "echo https://ops:SECRET@git.example | cut -d: -f3 >&2; false",
    ] {
        assert_eq!(error_output(line), ErrorOutput::Hidden, "{line}");
    }
}

#[test]
fn a_secret_in_a_commands_errors_is_hidden() {
    let output_for = |errors: &str| {
        let user = User::new().with("errors", errors.replace("SECRET", SECRET));
        error_output(&format!("cat {} >&2; false", user.path("errors").display()))
    };
    let ErrorOutput::LastLine(line) = output_for("cannot reach https://ops:SECRET@git.example/state") else { panic!() };
    assert!(line.ends_with("@git.example/state"));
    assert!(matches!(output_for("refused token=SECRET"), ErrorOutput::LastLine(_)));
    let cut_at_the_at_sign = format!("{} https://ops:SECRET@git.example", "x".repeat(177));
    assert!(matches!(output_for(&cut_at_the_at_sign), ErrorOutput::LastLine(_)));
    assert_eq!(output_for("bad key\n-----BEGIN PRIVATE KEY-----\nSECRET"), ErrorOutput::Hidden);
    assert_eq!(output_for("password:\n  SECRET"), ErrorOutput::Hidden);
}

#[test]
fn at_the_time_limit_all_that_a_command_started_is_killed() {
    let (user, limit) = (User::new(), Duration::from_millis(100));
    let line = format!("(sleep 1; touch {}) & sleep 30", user.path("survived").display());
    assert_eq!(failure(&line, limit), Problem::CommandTimedOut(limit));
    std::thread::sleep(Duration::from_millis(1500));
    assert!(!user.path("survived").exists());
}
