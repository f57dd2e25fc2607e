"""`cabinsight fleet` as a running service: its settings, its parts and their threads."""
