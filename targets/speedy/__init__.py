"""SPEEDY-r-192."""
