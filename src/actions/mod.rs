//! Plan, guard, re-read, write, follow, audit: the only caller of a write to a cloud.
