//! Simulated MAAS and OpenStack over loopback HTTP.
