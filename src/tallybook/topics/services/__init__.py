"""Sentences, tables and checks for a traced service: its trials, cache, caps and settings."""
