"""The OPUS-100 benchmark."""
