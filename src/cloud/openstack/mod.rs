//! Keystone, Nova and Placement.
