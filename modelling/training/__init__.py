"""What training needs, whatever the linker: its data, its loop and its checkpoints."""
