"""SKINNY-AEAD, members M1 to M6."""
