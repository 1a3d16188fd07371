"""The UI audit: one page in one state at one size."""
