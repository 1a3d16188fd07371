"""Searches every answer for the texts that its role may not see."""
