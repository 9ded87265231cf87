"""Every array that the kernels use, each declared once."""
