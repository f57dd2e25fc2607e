"""The database, SQLite or PostgreSQL. Functions here take a connection and the time."""
