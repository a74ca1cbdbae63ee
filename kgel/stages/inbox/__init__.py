"""Step 6: store the inbox's new documents, and link them with the default model."""
