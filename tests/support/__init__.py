"""Real parts for the tests: brokers, servers, weights and media."""
