"""Text: the one tokeniser, the one normaliser, and the short forms of names."""
