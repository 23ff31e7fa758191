"""The user's folders: a workspace and its settings, the data folder and the cache."""
