//! Migrations and drains in words.

mod blocked;
mod page;
