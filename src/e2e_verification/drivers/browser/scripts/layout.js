// Measures how the page sits in its window.
() => {
  const MOST = 20;
  const page = document.documentElement;
  const name = (element) =>
    element.localName + (element.id ? `#${element.id}` : [...element.classList].slice(0, 2).map((each) => `.${each}`).join(""));
  const hiddenOnPurpose = "[aria-hidden=true], [inert], .sr-only, .visually-hidden";
  const cuts = (overflow) => overflow === "hidden" || overflow === "clip";
  const within = (root) =>
    [...root.querySelectorAll("*")].flatMap((each) => (each.shadowRoot ? [each, ...within(each.shadowRoot)] : [each]));
  // The elements around it as they are drawn: through slots, and out of shadow roots.
  const around = (element) => {
    const outer = element.assignedSlot ?? element.parentElement ?? element.parentNode.host;
    return outer && outer !== document.body ? [outer, ...around(outer)] : [];
  };
  const contains = (outer) => offscreen.includes(outer) || getComputedStyle(outer).overflowX !== "visible";
  const isHidden = (element) => around(element).some((outer) => outer.matches(hiddenOnPurpose));
  const hasText = (element) =>
    [element, ...(element.shadowRoot?.children ?? [])].some((each) => each.checkVisibility() && each.innerText?.trim());
  const offscreen = [];
  const clipped = [];
  for (const element of document.body ? within(document.body) : []) {
    const box = element.getBoundingClientRect();
    if (box.width <= 1 || box.height <= 1 || element.closest(hiddenOnPurpose)) continue;
    if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) continue;
    const [left, right] = [box.left + scrollX, box.right + scrollX];
    // What lies wholly to the left, or is fixed wholly to the right, is parked there: a skip link, a closed drawer.
    const style = getComputedStyle(element);
    const parked = right <= 0 || (left >= page.clientWidth && page.scrollWidth <= page.clientWidth + 1);
    const sticksOut = !parked && (left < -1 || right > page.clientWidth + 1);
    if (sticksOut && !around(element).some(contains) && !isHidden(element)) offscreen.push(element);
    const wide = cuts(style.overflowX) && element.scrollWidth > element.clientWidth + 1 && style.textOverflow !== "ellipsis";
    // A tight line height makes a font's empty margin overflow, with every letter whole.
    const slack = Math.max(1, parseFloat(style.fontSize) / 4);
    const tall = cuts(style.overflowY) && element.scrollHeight > element.clientHeight + slack && style.webkitLineClamp === "none";
    if ((wide || tall) && !parked && hasText(element) && !isHidden(element)) clipped.push(element);
  }
  const boxed = (why) => (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { label: `${name(element)} ${why}`, x, y, width, height, scroll_x: scrollX, scroll_y: scrollY };
  };
  return {
    offscreen_boxes: offscreen.slice(0, MOST).map(boxed("sticks out of the window")),
    clipped_boxes: clipped.slice(0, MOST).map(boxed("is cut off")),
    scroll_y: Math.round(scrollY),
    overflow_x: Math.max(0, page.scrollWidth - page.clientWidth),
    offscreen: offscreen.slice(0, MOST).map(name),
    clipped: clipped.slice(0, MOST).map(name),
  };
};
