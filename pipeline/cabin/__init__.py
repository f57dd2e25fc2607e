"""What it means: counts, doors and incidents, from typed values and a time. No I/O, no clock."""
