"""Measurements of speed, memory and endurance. Run each with `python -m benchmarks.NAME`."""
