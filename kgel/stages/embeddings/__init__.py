"""Step 4: train or read the vectors of the graph, the words and the entities."""
