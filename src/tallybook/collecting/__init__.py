"""Make snapshots: from the sources, from earlier snapshots, or from both."""
