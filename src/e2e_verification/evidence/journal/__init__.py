"""The write-ahead journal, its replay, and the captures that a later process needs."""
