"""Records what a person does in a role's browser, and drafts a scenario from it."""
