//! MAAS, through API 2.0.
