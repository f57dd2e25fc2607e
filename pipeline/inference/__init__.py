"""Opening the detector, and showing it frames."""
