"""One module for each runtime, each a `vlm.types.Backend`. Only the worker imports them."""
