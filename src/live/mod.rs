//! Keeps every source fresh, and publishes whole snapshots.
