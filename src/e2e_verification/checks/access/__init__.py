"""Decides the cells of the access matrix: who got through, and who was refused."""
