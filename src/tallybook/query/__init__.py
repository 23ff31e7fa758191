"""An open snapshot, and the views over its tables."""
