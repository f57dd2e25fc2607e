"""The depot side: subscriber, store, dashboard and feeds."""
