"""Makes the posture classifier from generated skeletons. Not part of the installed product."""
