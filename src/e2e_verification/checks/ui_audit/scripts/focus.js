// Before a Tab walk: remembers how each control looks without the focus, and leaves the walk's questions in the page.
async () => {
  const [MOST_CONTROLS, MOST_PARTS] = [1000, 6];
  const CONTROLS = "a[href], area[href], button, input, select, textarea, summary, [tabindex], [contenteditable]";
  const SURE_STOPS = "a[href], button, input:not([type=radio]), select, textarea";
  const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
  const MARKS = ["boxShadow", "backgroundColor", "backgroundImage", "color", "textDecorationLine", "fontWeight"];
  const SHAPES = ["opacity", "transform", "filter", "content", "position", "fill", "stroke"];
  const name = (element) =>
    element.localName + (element.id ? `#${element.id}` : [...element.classList].slice(0, 2).map((each) => `.${each}`).join(""));
  const within = (root) =>
    [...root.querySelectorAll("*")].flatMap((each) => (each.shadowRoot ? [each, ...within(each.shadowRoot)] : [each]));
  const outward = (element) =>
    element ? [element, ...outward(element.assignedSlot ?? element.parentElement ?? element.getRootNode().host)] : [];
  const liesIn = (element, selector) => outward(element).some((each) => each.matches(selector));
  const active = (root = document) => {
    const element = root.activeElement;
    return element?.shadowRoot?.activeElement ? active(element.shadowRoot) : element;
  };

  // A line that has no style, no width or no colour is no line, whatever else about it changes.
  const line = (style, side) => {
    const [kind, width, colour] = ["Style", "Width", "Color"].map((part) => style[side + part]);
    const unseen = kind === "none" || (kind !== "auto" && width === "0px") || /^rgba\(.*, 0\)$/.test(colour);
    return unseen ? "" : `${kind} ${width} ${colour}`;
  };
  const paint = (element, pseudo) => {
    const style = getComputedStyle(element, pseudo);
    if (pseudo && style.content === "none") return "";
    const lines = ["outline", "borderTop", "borderRight", "borderBottom", "borderLeft"].map((side) => line(style, side));
    return [...lines, ...[...MARKS, ...SHAPES].map((property) => style[property])].join();
  };
  // The indicator may be drawn on a wrapper, a label or an icon.
  const look = (element) => {
    const outer = element.parentElement ?? element.getRootNode().host;
    const parts = [...element.querySelectorAll("*")].slice(0, MOST_PARTS);
    const near = [element, outer, outer?.parentElement, element.getRootNode().host, element.nextElementSibling, ...parts];
    const painted = [...near, ...(element.labels ?? [])].filter(Boolean);
    return painted.flatMap((each) => [paint(each), paint(each, "::before"), paint(each, "::after")]).join(";");
  };
  const endTransitions = () => {
    const running = [...new Set([document, active()?.getRootNode()])].flatMap((root) => root?.getAnimations() ?? []);
    for (const each of running) if (each instanceof CSSTransition) each.finish();
  };
  const isInView = (element) =>
    element.checkVisibility({ opacityProperty: true }) &&
    [...element.getClientRects()].some((box) => {
      const inWindow = box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;
      // Chromium does not scroll to a frame that has no control in it.
      return box.width > 1 && box.height > 1 && (inWindow || "contentWindow" in element);
    });

  if (document.body && active() !== document.body) {
    // After `autofocus` the walk would start in the middle of the page.
    const written = document.body.getAttribute("tabindex");
    document.body.tabIndex = -1;
    document.body.focus({ preventScroll: true });
    if (written === null) document.body.removeAttribute("tabindex");
    else document.body.setAttribute("tabindex", written);
    // A modal dialog keeps the focus from the body.
    if (active() !== document.body) active()?.blur();
    await null; // A framework draws the change in a microtask.
  }
  endTransitions();
  const controls = within(document).filter((each) => each.matches(CONTROLS) && each.checkVisibility());
  const atRest = new Map(controls.slice(0, MOST_CONTROLS).map((each) => [each, look(each)]));
  atRest.delete(active());
  const met = [];

  const hasIndicator = (element) => {
    if (atRest.has(element)) return atRest.get(element) !== look(element);
    const style = getComputedStyle(element);
    return line(style, "outline") !== "" || style.boxShadow !== "none";
  };
  const stop = () => {
    const element = active();
    if (!element || element === document.body || element === document.documentElement) return null;
    endTransitions();
    if (!met.includes(element)) met.push(element);
    // A styled checkbox hides its input and shows its label.
    const faces = [element, ...(element.labels ?? []), ...element.children];
    return {
      number: met.indexOf(element),
      name: name(element),
      is_frame: "contentWindow" in element,
      in_view: faces.some(isInView),
      // The focus of a date field or a player may be on a part that the browser draws itself.
      focus_visible: element.matches(":focus-visible") || !element.matches(":focus"),
      indicator: hasIndicator(element) || !element.matches(":focus"),
    };
  };
  // Whether controls lie beyond the furthest stop. A dialog is right to keep the focus from them.
  const hasMoreAhead = () => {
    const all = within(document);
    if (all.some((each) => each.matches(":modal")) || liesIn(met.at(-1), DIALOGS)) return false;
    const takesFocus = (each) =>
      each.matches(SURE_STOPS) &&
      each.tabIndex >= 0 &&
      !each.matches(":disabled") &&
      each.checkVisibility({ visibilityProperty: true }) &&
      !liesIn(each, "[inert], [aria-hidden=true]");
    return all.slice(all.findLastIndex((each) => met.includes(each)) + 1).some(takesFocus);
  };
  window[Symbol.for("e2e-verify.focus")] = { active, stop, hasMoreAhead };
  return controls.filter((each) => each.tabIndex > 0).map(name);
};
