"""Ketje Sr v2."""
