interface:
  display_name: "Verify API access"
  short_description: "Prove which roles can reach which endpoints"
  default_prompt: "Use $verify-rbac-api to prove which roles can reach each endpoint of this API."
