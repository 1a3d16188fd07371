// What the page's own pane holds: without its frame of menus, and its text without headings, controls and messages.
() => {
  const frame = "nav, header, footer, aside, [role=navigation], [role=banner], [role=contentinfo]";
  const around = `${frame}, h1, h2, h3, th, label, button, option, [role=alert], [role=status]`;
  const main = document.querySelector("main, [role=main]");
  const pane = { text: "", pieces: [], has_data: false, has_rows: false, has_picture: false, is_bare: true };
  const visit = (node, beside) => {
    if (node.nodeType === Node.TEXT_NODE && node.data.trim()) {
      pane.is_bare = false;
      if (!beside) pane.text += ` ${node.data}`;
      pane.pieces.push(node.data);
    }
    if (node.nodeType !== Node.ELEMENT_NODE || (!main && node.matches(frame))) return;
    if (!node.checkVisibility() && getComputedStyle(node).display !== "contents") return;
    if (node.matches("input, textarea, select, button, img, svg, canvas, video, iframe, embed, object")) {
      const box = node.getBoundingClientRect();
      pane.is_bare = false;
      // A box that is not ticked has a value too, as does a button.
      const valueless = ":is([type=checkbox], [type=radio]):not(:checked), [type=submit], [type=button], [type=reset]";
      pane.has_data ||= node.matches("input, textarea") && !node.matches(valueless) && node.value.trim() !== "";
      pane.has_picture ||= !node.matches("input, textarea, select, button") && box.width >= 100 && box.height >= 100;
    } else if (node.matches("td") && node.colSpan === 1 && node.innerText.trim()) {
      pane.has_data = true;
      pane.has_rows ||= !node.closest("form") && !node.querySelector("form, input");
    }
    for (const child of [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes]) visit(child, beside || node.matches(around));
  };
  visit(main ?? document.body, false);
  return { ...pane, text: pane.text.replace(/\s+/g, " ").trim() };
};
