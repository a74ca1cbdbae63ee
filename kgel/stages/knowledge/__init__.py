"""Step 3: make the knowledge base, and give the corpora's mentions their candidates."""
