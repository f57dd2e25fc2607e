"""Receiving messages from the broker, and storing them."""
