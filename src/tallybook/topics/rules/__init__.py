"""Rules that a snapshot is checked against, and their verdicts."""
