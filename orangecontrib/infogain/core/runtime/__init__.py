"""Runtime support: compiled kernels, thread pools and ragged arrays."""
