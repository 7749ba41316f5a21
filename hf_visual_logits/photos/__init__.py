"""Image files, and libraries of them as their owners keep them."""
