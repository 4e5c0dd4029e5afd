//! Errors in settings, files and commands.

use std::fmt::{self, Display, Formatter};
use std::io::ErrorKind;

use super::words;
use crate::config::{Error, ErrorOutput, Location, NameKind, Problem, SecretPrompt, YamlFault};
use crate::estate::{Text, printable};

const OTHER_LOGINS: &str = "use an application credential (openstack application credential create placewatch), \
    or a token (openstack token issue) with auth_type: token";

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{location}: {}", self.problem),
            None => self.problem.fmt(f),
        }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Location::File { path, line } => {
                f.write_str(&printable(&path.to_string_lossy()))?;
                line.map_or(Ok(()), |line| write!(f, ", line {line}"))
            }
            Location::Setting(name) => name.fmt(f),
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        use Problem::*;
        let sentence: &str = match self {
            Unreadable(ErrorKind::NotFound) => "no such file",
            Unreadable(kind) => &format!("it cannot be read ({kind})"),
            TooLarge { limit_bytes } => &match limit_bytes >> 20 {
                0 => format!("it is larger than the limit of {limit_bytes} bytes"),
                mib => format!("it is larger than the limit of {mib} MiB"),
            },
            NotAFile => "it is not a regular file",
            NotUtf8 => "it is not UTF-8 text; save it as UTF-8",
            NoBreakSpace => "this line has a no-break space, which looks like a plain one; type its spaces again",
            ShellDidNotStart(kind) => &format!("sh could not be started ({kind})"),
            CommandFailed { status, output } => &match output {
                ErrorOutput::Empty => format!("the command failed ({status})"),
                ErrorOutput::LastLine(line) => format!("the command failed ({status}): {line}"),
                ErrorOutput::Hidden => format!(
                    "the command failed ({status}); its message may hold a secret, so run it yourself to read it"
                ),
            },
            CommandTimedOut(limit) => &format!("the command did not end within {limit:?}, so it was stopped"),
            BadCommandOutput(problem) => &format!("the command's output cannot be used: {problem}"),

            NotTrueOrFalse(name) => &format!("{name} must be true or false"),
            NotANumber(name) => &format!("{name} must be a number"),
            NotAnAddress(name) => &format!("{name} is not an address; write it as https://host:port/"),
            LoginInAddress(name) => &format!("{name} has a user name or password in it; give only the address"),
            NotATime => "expected a time such as 5s or 2m",
            TimeOutOfRange => "the time must be between 10ms and 24h",
            UnknownName { kind, name, known } => &unknown_name(*kind, name, known),

            Toml(message) => message,
            NeedsDoubleBrackets => "this block can repeat, so write its name in double brackets, as in [[maas]]",
            KeyInConfigFile(name) => &format!(
                "no setting named '{name}'; keep the key out of this file, and use key_file, key_command or key_env"
            ),
            LoginInConfigFile(name) => {
                &format!("no setting named '{name}'; put the login in clouds.yaml, and set cloud = \"NAME\" here")
            }
            NotARequestLimit => "max_requests must be a number from 1 to 255",
            NotAProxy => "proxy must be \"none\", or an address that starts with http, https, socks5 or socks5h",
            ClientKeyWithoutCertificate => "client_key is set without client_cert; set both",
            IntentNeedsFileOrCommand => "an [[intent]] block needs either file or command, and not both",
            TimesForIntentFile => "every and timeout are only for a command; a file is read again when it changes",
            DuplicateSource(name) => {
                &format!("two sources are named '{name}'; give each its own name in the config file")
            }
            TwoSchedulerSettings => "nova_conf and [openstack.scheduler] are both set; remove one",

            NotAMaasKey => "this is not a MAAS key; a key has three parts on one line: CONSUMER:TOKEN:SECRET",
            MaasAddressMissing => "the MAAS address is missing; set MAAS_API_URL, or set url in the config file",
            MaasKeyMissing => {
                "the MAAS key is missing; set MAAS_API_KEY, or set key_file, key_command, key_env or profile in the \
                 config file"
            }
            SeveralKeySettings => "set only one of key_file, key_command, key_env and profile",
            PasswordInConfigFile => {
                "no setting named 'password'; keep the password out of this file, and use password_file, \
                 password_command or password_env"
            }
            SeveralPasswordSettings => "set only one of password_file, password_command and password_env",
            PasswordVariableNotSet => "the variable that password_env names is not set",
            MaasUsernameMissing => "a MAAS password is set without a username; set username, or MAAS_USERNAME",
            MaasPasswordMissing => {
                "a MAAS username is set without a password, and there is no terminal to ask on; set password_file, \
                 password_command or password_env, or MAAS_PASSWORD"
            }
            MaasPasswordEmpty => "the MAAS password is empty; it must be on the first line",
            KeyInsteadOfVariable => "key_env takes the name of a variable, not the key itself",
            KeyInsteadOfPath => "key_file takes the path of a file, not the key itself",
            VariableNotSet(name) => &format!("the variable {name} is not set"),
            ProfileWithoutKey(name) => &format!("the maas profile {name} has no key; run maas login again with a key"),
            ProfilesUnreadable(cause) => &format!("the profiles of maas login cannot be read ({cause})"),

            Yaml(fault) => yaml(*fault),
            NoCloudsFile { cloud } => &format!(
                "the cloud '{cloud}' needs a clouds.yaml, and there is none in this folder, ~/.config/openstack or \
                 /etc/openstack"
            ),
            UnknownVendorProfile(name) => &format!(
                "no profile named '{name}' in clouds-public.yaml; add it there, or set auth_url in clouds.yaml"
            ),
            OptionMissing(name) => {
                &format!("{name} is missing; set it in clouds.yaml, or set OS_{}", name.to_uppercase())
            }
            NotAVerifyValue => "verify must be true, false or the path of a CA file",
            KeystoneV2 => "Keystone v2.0 is not supported; change auth_url so that it ends in /v3",
            UnsupportedLogin(kind) => &format!("the login type {kind} is not supported; {OTHER_LOGINS}"),
            TrustLogin => &format!("a login with trust_id is not supported; {OTHER_LOGINS}"),

            NoConfFiles => "this folder has no file whose name ends in .conf",
            NoSection => "this is not a nova.conf, because it has no [section]",
            OptionBeforeSection => "this is not a nova.conf, because it does not start with a [section]",
            UnexpectedIndent => "this line is indented, but there is no value for it to continue; remove the indent",
            NotAnOption => "expected a [section] or NAME = VALUE",
            NotAListOfNames(name) => &format!("{name} must be names with commas between them, and no comment after"),
            NotAPciAlias => "a PCI alias must be one JSON object with a name, such as {\"name\": \"gpu\", ...}",
            UnknownSubstitution(name) => {
                &format!("{name} uses $ to refer to a value that cannot be found; write the value itself")
            }
        };
        f.write_str(sentence)
    }
}

fn unknown_name(kind: NameKind, name: &str, known: &[Text]) -> String {
    let noun = match kind {
        NameKind::Setting => "setting",
        NameKind::Source => "source",
        NameKind::Cloud => "cloud",
        NameKind::Region => "region",
        NameKind::MaasProfile => "maas profile",
        NameKind::Multiplier => "multiplier",
    };
    let hint = match words::suggestion(name, known) {
        hint if !hint.is_empty() || known.is_empty() => hint,
        _ if kind == NameKind::Setting => "; placewatch sample-config shows the settings".into(),
        _ => format!("; choose from {}", words::few(known)),
    };
    format!("no {noun} named '{name}'{hint}")
}

fn yaml(fault: YamlFault) -> &'static str {
    match fault {
        YamlFault::TooComplex => "the YAML is too large or too deeply nested",
        YamlFault::SeveralDocuments => "the file has more than one YAML document; remove the second ---",
        YamlFault::UnknownAnchor => "no such YAML anchor; if this value starts with *, put it in quotes",
        YamlFault::WrongStructure => {
            "this is not what a clouds.yaml has here; check the indentation, and put the value in quotes"
        }
        YamlFault::Syntax => "this is not valid YAML; indent with spaces, and put values with punctuation in quotes",
    }
}

impl Display for SecretPrompt {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            SecretPrompt::Password { user, keystone } => write!(f, "Password for {user} at {keystone}: "),
            SecretPrompt::MaasPassword { user, maas } => {
                write!(f, "Password for {user} at {maas} (or Enter to use only the API key): ")
            }
            SecretPrompt::ApplicationCredential { credential, keystone } => {
                write!(f, "Secret of application credential {credential} at {keystone}: ")
            }
        }
    }
}
