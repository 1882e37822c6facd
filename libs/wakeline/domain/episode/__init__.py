"""An episode: one task, from its first model call to its verdict."""
