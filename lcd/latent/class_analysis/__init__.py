"""Latent class analysis."""

from lcd.latent.class_analysis.analysis import latent_classes
from lcd.latent.class_analysis.result import LatentClasses

__all__ = ["LatentClasses", "latent_classes"]
