"""One module for each kind of stage. `kgel.plan` says what each is given."""
