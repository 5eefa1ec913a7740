"""The public functions, one per module, which join captures to analysis."""
