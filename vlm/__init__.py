"""Clip to words: frame sampling, prompts, back ends and the worker process."""
