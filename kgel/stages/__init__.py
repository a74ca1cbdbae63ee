"""One module for each kind of stage. `kgel.pipeline.plan.whole` says what each is given."""
