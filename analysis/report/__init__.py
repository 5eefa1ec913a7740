"""Assessment reports: their sections, profiles and evidence."""
