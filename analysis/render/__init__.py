"""Renderers of document blocks."""
