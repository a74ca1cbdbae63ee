"""The `best` linker: names, words and graph edges, each weighed by how far it can be trusted."""
