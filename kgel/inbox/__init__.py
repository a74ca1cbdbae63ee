"""From the inbox to the document store: find the new files, store their documents, link them."""
