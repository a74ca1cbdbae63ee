"""How stages are run: keys, building, checks, publishing, promotion and pruning."""
