// Where the first few shown elements lie in the document, and how far the window is scrolled.
(elements) =>
  elements
    .filter((each) => each.checkVisibility())
    .slice(0, 5)
    .map((each) => {
      const { x, y, width, height } = each.getBoundingClientRect();
      return { x, y, width, height, scroll_x: scrollX, scroll_y: scrollY };
    });
