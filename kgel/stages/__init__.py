"""One module for each kind of stage. `kgel.pipeline.plan.linking` says what each is given."""
