"""Every stage of a project, declared once. Builds and DAGs both follow this plan."""
