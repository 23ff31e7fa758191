"""Measure replies and tool calls as they are read, since a snapshot holds no text. See `docs/health.md`."""
