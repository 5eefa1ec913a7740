"""Rewrites masked code so that related values no longer follow each other in a register or on a bus."""
