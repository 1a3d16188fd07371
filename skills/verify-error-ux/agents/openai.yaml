interface:
  display_name: "Verify error UX"
  short_description: "Check what users see when a request fails"
  default_prompt: "Use $verify-error-ux to check what a user sees, and can do next, when a request fails."
