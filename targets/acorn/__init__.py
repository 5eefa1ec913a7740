"""ACORN-128 v3."""
