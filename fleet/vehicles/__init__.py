"""What vehicles send, and what the depot knows of each."""
