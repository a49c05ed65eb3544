"""What the PyTorch and JAX modules share. Only the `torch_*` files import either library."""
