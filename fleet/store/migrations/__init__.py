"""Alembic's scripts. What a released one does never changes: add the next to `versions/`."""
