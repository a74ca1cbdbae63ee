"""What a workspace keeps on disk: artifacts, and the inbox's documents."""
