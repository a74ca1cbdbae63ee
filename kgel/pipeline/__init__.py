"""How a project becomes stages, and how a run executes them."""
