"""Reading from outside: files, archives, tables, and the log of what was read and rejected."""
