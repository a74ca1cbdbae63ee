"""What `kgel export` does, with a module for each thing that it writes."""
