interface:
  display_name: "Verify exports"
  short_description: "Check downloads without keeping their data"
  default_prompt: "Use $verify-exports to prepare checks of this application's downloads, up to the approval."
