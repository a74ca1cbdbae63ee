"""Step 5: train, package and score the linkers."""
