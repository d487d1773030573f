"""Reading and writing networks: one module for each file format."""
