"""Sitting, standing or lying, from a person's skeleton, box, seat and past."""

from detectors.posture.steady import Postures

__all__ = ["Postures"]
