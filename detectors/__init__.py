"""Frame to people: model runtimes, tracking and posture."""
