"""The control plane: scheduler, resources, reports, search, budgets and the database."""
