"""Ascon-128 and Ascon-128a (v1.2), and Ascon-AEAD128 (NIST SP 800-232)."""
