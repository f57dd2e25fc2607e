"""The page on the vehicle."""
