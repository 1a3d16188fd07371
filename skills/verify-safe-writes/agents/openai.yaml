interface:
  display_name: "Verify safe writes"
  short_description: "Test writes with cleanup that is proven"
  default_prompt: "Use $verify-safe-writes to prepare write checks with proven cleanup, up to the approval."
