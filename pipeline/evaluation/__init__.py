"""Accuracy against labelled recordings."""
