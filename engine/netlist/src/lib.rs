//! A bit-parallel gate-level simulator that counts toggles.
