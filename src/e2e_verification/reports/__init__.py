"""From a run directory to text, HTML, XLSX, JUnit, Markdown and diffs."""
