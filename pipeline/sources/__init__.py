"""What comes in: cameras, recordings and vehicle signals."""
