"""Model plans, task packets and skill lint."""
