"""The trials behind `cabinsight check`."""
