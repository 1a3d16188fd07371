// Measures how the page sits in its window.
() => {
  const MOST = 20;
  const page = document.documentElement;
  const name = (element) =>
    element.localName + (element.id ? `#${element.id}` : [...element.classList].slice(0, 2).map((each) => `.${each}`).join(""));
  const hiddenOnPurpose = "[aria-hidden=true], [inert], .sr-only, .visually-hidden";
  const cuts = (overflow) => overflow === "hidden" || overflow === "clip";
  const contained = (element) => {
    for (let outer = element.parentElement; outer && outer !== document.body; outer = outer.parentElement) {
      if (getComputedStyle(outer).overflowX !== "visible") return true;
    }
    return false;
  };
  const offscreen = [];
  const clipped = [];
  for (const element of document.body?.querySelectorAll("*") ?? []) {
    const box = element.getBoundingClientRect();
    if (box.width <= 1 || box.height <= 1 || element.closest(hiddenOnPurpose)) continue;
    if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) continue;
    const [left, right] = [box.left + scrollX, box.right + scrollX];
    // What lies wholly to the left, or is fixed wholly to the right, is parked there: a skip link, a closed drawer.
    const style = getComputedStyle(element);
    const parked = right <= 0 || (left >= page.clientWidth && page.scrollWidth <= page.clientWidth + 1);
    const sticksOut = !parked && (left < -1 || right > page.clientWidth + 1);
    if (sticksOut && !contained(element) && !offscreen.some((outer) => outer.contains(element))) offscreen.push(element);
    const wide = cuts(style.overflowX) && element.scrollWidth > element.clientWidth + 1 && style.textOverflow !== "ellipsis";
    // A tight line height makes a font's empty margin overflow, with every letter whole.
    const slack = Math.max(1, parseFloat(style.fontSize) / 4);
    const tall = cuts(style.overflowY) && element.scrollHeight > element.clientHeight + slack && style.webkitLineClamp === "none";
    if ((wide || tall) && !parked && element.innerText?.trim()) clipped.push(element);
  }
  return {
    scroll_y: Math.round(scrollY),
    overflow_x: Math.max(0, page.scrollWidth - page.clientWidth),
    offscreen: offscreen.slice(0, MOST).map(name),
    clipped: clipped.slice(0, MOST).map(name),
  };
};
