"""Fixsliced SKINNY rounds, for any cipher built on them."""
