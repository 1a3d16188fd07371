// The text of the page's own pane: without its frame of menus, headings, controls and messages.
() => {
  const around = "nav, header, footer, aside, h1, h2, h3, th, label, button, option, script, style, template, " +
    "[role=navigation], [role=banner], [role=contentinfo], [role=alert], [role=status]";
  const pane = document.querySelector("main, [role=main]") ?? document.body;
  const walker = document.createTreeWalker(pane, NodeFilter.SHOW_TEXT);
  const words = [];
  while (walker.nextNode()) {
    const parent = walker.currentNode.parentElement;
    if (!parent.closest(around) && parent.checkVisibility()) words.push(walker.currentNode.data);
  }
  const filled = [...pane.querySelectorAll("td, input, textarea")].filter((each) => each.checkVisibility());
  return {
    text: words.join(" ").replace(/\s+/g, " ").trim(),
    has_data: filled.some((each) => (each.value ?? (each.colSpan > 1 ? "" : each.innerText)).trim()),
  };
};
