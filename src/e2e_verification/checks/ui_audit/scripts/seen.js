// Whether a person can see any of them. To Playwright, a toast that is faded out or parked off screen is visible,
// and so is a live region for screen readers.
(elements) => {
  const isSeen = (element) => {
    if (element.getClientRects().length && element.getBoundingClientRect().right + scrollX <= 0) return false;
    let [inFlow, pinned] = [true, false];
    for (let each = element; each; each = each.assignedSlot ?? each.parentElement ?? each.getRootNode().host) {
      const [style, box] = [getComputedStyle(each), each.getBoundingClientRect()];
      if (style.display === "contents") continue;
      if (style.opacity === "0") return false;
      const cuts = style.overflow !== "visible" && !each.matches("html, body");
      if (inFlow && cuts && Math.min(box.width, box.height) <= 1) return false;
      if (style.position === "fixed" && !pinned) {
        const own = element.getClientRects().length ? element.getBoundingClientRect() : box;
        const isOut = ({ top, bottom, left }) => bottom <= 0 || top >= innerHeight || left >= innerWidth;
        if (isOut(box) && isOut(own)) return false;
        pinned = true;
      }
      inFlow &&= !pinned && style.position !== "absolute";
    }
    return true;
  };
  return elements.some(isSeen);
};
