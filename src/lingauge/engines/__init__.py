"""Inference engines, and the decoding code that they share. registry.py lists the engines."""
