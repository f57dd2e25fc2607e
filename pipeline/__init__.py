"""The vehicle daemon and the command line. Every Python module of cabinsight is private."""
