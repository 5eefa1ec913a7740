"""Everything that makes or reads traces: builds, benches, plans, campaigns, stores and file formats."""
