//! `placewatch man`: one page, with each command's own options in it.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;

use super::arguments::Arguments;

const FILES: &str = "\
.SH FILES
.TP
~/.config/placewatch/config.toml
Sources, intent and settings. The sample\\-config command prints one.
.TP
~/.local/state/placewatch/audit.jsonl
A line before and after each write.
.TP
~/.local/state/placewatch/history.sqlite
The changes of the last 30 days, and each zone's use.
.TP
~/.cache/placewatch/
The dashboard's last reading of each source, which is safe to delete.
.PP
XDG_CONFIG_HOME, XDG_STATE_HOME and XDG_CACHE_HOME move them.
";

pub fn page() -> io::Result<Vec<u8>> {
    let (mut page, program) = (Vec::new(), Arguments::command());
    let whole = Man::new(program.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (mut sections, part) = (Vec::new(), Man::new(command.clone().disable_help_flag(true)));
        part.render_description_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        writeln!(page, ".SS {}", command.get_name())?;
        let lines = sections.split_inclusive(|byte| *byte == b'\n');
        page.extend(lines.filter(|line| !line.starts_with(b".SH")).flatten());
    }
    whole.render_options_section(&mut page)?;
    whole.render_extra_section(&mut page)?;
    page.extend(FILES.as_bytes());
    Ok(page)
}
