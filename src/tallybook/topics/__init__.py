"""Each topic's sentences and tables, worked out from the views."""
