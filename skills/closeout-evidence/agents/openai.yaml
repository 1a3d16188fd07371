interface:
  display_name: "Close out evidence"
  short_description: "Audit a run and report what it proves"
  default_prompt: "Use $closeout-evidence to audit this run and report what it does and does not prove."
