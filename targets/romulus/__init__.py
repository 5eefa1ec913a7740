"""Romulus-N, on SKINNY-128-384+ and on SKINNY-128-384."""
