"""Everything that judges traces and timings, and presents the results."""
