"""Talking to MQTT brokers: connecting, what to send next, and what comes in."""
