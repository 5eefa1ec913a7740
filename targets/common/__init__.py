"""What several cipher families share."""
