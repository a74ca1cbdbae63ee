"""One module for each kind of stage, with a function `build(job, **inputs, **settings)`.

The folders run in this order: sources, wiki or start, knowledge, embeddings, linking, inbox.
`kgel.pipeline.plan` says which stages a project has, and what each is given.
"""
