"""What the linkers take and give: corpora, predictions, and the ragged arrays in both."""
