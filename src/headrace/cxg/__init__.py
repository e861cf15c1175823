"""CELLxGENE Explorer's CXG format."""
