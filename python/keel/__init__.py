"""keel's Python helpers. `keel.allocators` plugs its memory pool into PyTorch and CuPy."""
