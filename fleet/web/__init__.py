"""The dashboard, the API and the feeds."""
