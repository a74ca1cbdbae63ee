"""Read labelled corpora, their candidate lists, and documents that are sent to be linked."""
