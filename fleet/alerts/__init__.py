"""Incidents, the cases that they make, and the webhook."""
