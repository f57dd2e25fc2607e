"""The way from the broker into the store."""
