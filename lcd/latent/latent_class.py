"""The path by which the chapters import the rank tests' batched EM."""

from lcd.latent.rank.latent_class import fit_latent_classes

__all__ = ["fit_latent_classes"]
