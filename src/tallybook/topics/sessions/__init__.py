"""Which session cost most, and why."""
