"""All that touches the outside, behind one guard."""
