"""What the end-to-end tests share: running neve, building tables, and reading them independently."""
