//! A request and an estate to an answer.
