interface:
  display_name: "Verify UI bindings"
  short_description: "Prove that controls do what their labels say"
  default_prompt: "Use $verify-ui-bindings to prove that this page's buttons, links and forms are wired correctly."
