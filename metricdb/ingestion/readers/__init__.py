"""Readers of metric catalogues as NVIDIA's tools print them."""
