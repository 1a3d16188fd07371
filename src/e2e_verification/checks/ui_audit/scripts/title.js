// What keeps a person from reading the title on arrival; empty if nothing does. One readable match is enough.
(titles) => {
  const obstacle = (title) => {
    const box = title.getBoundingClientRect();
    if (box.width <= 1 || box.height <= 1 || !title.checkVisibility({ opacityProperty: true })) {
      return "is there for screen readers only";
    }
    const range = document.createRange();
    range.selectNodeContents(title);
    // A heading's box is as wide as the page, so it is the text that counts, as far as the box shows it.
    const text = range.getBoundingClientRect().width ? range.getBoundingClientRect() : box;
    const [left, right] = [Math.max(text.left, box.left), Math.min(text.right, box.right)];
    const [top, bottom] = [Math.max(text.top, box.top), Math.min(text.bottom, box.bottom)];
    if (top < -1 || left < -1 || bottom > innerHeight + 1 || right > innerWidth + 1) {
      return "is not wholly in the first viewport";
    }
    for (const [across, down] of [[0.1, 0.5], [0.5, 0.5], [0.9, 0.5], [0.5, 0.3], [0.5, 0.7]]) {
      const above = title.getRootNode().elementFromPoint(left + (right - left) * across, top + (bottom - top) * down);
      if (above && !title.contains(above) && !above.contains(title)) {
        return `is covered by ${above.localName}${above.id ? `#${above.id}` : ""}`;
      }
    }
    return "";
  };
  const obstacles = titles.map(obstacle);
  return obstacles.includes("") ? "" : (obstacles[0] ?? "is gone");
};
