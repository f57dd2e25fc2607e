"""What goes out: the outbox, brokers, transit formats and drawn video."""
