"""The KGEL paper's linker and its relatives: a conditional random field over a document."""
