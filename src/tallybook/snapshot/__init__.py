"""The snapshot: a folder of Parquet files and a `datapackage.json`. See `docs/snapshots.md`."""
