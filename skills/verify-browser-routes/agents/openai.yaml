interface:
  display_name: "Verify browser routes"
  short_description: "Prove which roles see which pages and menus"
  default_prompt: "Use $verify-browser-routes to prove which pages, menus and controls each role gets."
