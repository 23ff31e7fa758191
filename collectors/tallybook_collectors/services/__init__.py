"""A service's own telemetry, and scores for its runs."""
