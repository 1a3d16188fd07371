interface:
  display_name: "Discover a project"
  short_description: "Write a first e2e-verify profile for an app"
  default_prompt: "Use $discover-project to write a profile for this application and prove each role's login."
