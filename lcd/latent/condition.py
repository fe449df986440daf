"""The path by which the chapters import the tensor rank condition."""

from lcd.latent.rank.condition import graph_rank, tensor_rank

__all__ = ["graph_rank", "tensor_rank"]
