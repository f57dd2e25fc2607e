"""Teaching a camera: choosing pictures, correcting their labels, and fitting a model to them."""
