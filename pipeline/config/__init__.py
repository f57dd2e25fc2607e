"""The configuration: its sections, and how files become one."""
