"""From a trigger to a `caption` event: buffered frames, windows and the queue."""
