"""Text as vectors: a mention's context, word and entity vectors, and Hugging Face encoders."""
