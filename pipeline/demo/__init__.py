"""`cabinsight demo`: the whole pipeline with no set-up, as a subscriber sees it."""
