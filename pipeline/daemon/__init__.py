"""The running service: threads, clocks and wiring round the cabin logic."""
