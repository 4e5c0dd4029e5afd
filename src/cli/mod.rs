//! Arguments, and the commands without a screen.
