"""Commits and task cards."""
