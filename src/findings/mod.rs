//! An estate and its intent to findings.
