// Before a Tab walk: remembers how each control looks without the focus, and leaves the walk's questions in the page.
() => {
  const MOST_CONTROLS = 1000;
  const CONTROLS = "a[href], area[href], button, input, select, textarea, summary, [tabindex], [contenteditable]";
  const MARKS = ["boxShadow", "backgroundColor", "backgroundImage", "color", "textDecorationLine", "fontWeight"];
  const SHAPES = ["opacity", "transform", "filter", "content", "position", "fill", "stroke"];
  const name = (element) =>
    element.localName + (element.id ? `#${element.id}` : [...element.classList].slice(0, 2).map((each) => `.${each}`).join(""));
  const within = (root) =>
    [...root.querySelectorAll("*")].flatMap((each) => (each.shadowRoot ? [each, ...within(each.shadowRoot)] : [each]));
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
    const near = [element, outer, outer?.parentElement, element.nextElementSibling, element.firstElementChild];
    const painted = [...near, ...(element.labels ?? [])].filter(Boolean);
    return painted.flatMap((each) => [paint(each), paint(each, "::before"), paint(each, "::after")]).join(";");
  };
  const endTransitions = () => {
    for (const each of document.getAnimations()) if (each instanceof CSSTransition) each.finish();
  };
  const isInView = (element) =>
    element.checkVisibility({ opacityProperty: true }) &&
    [...element.getClientRects()].some(
      (box) => box.width > 1 && box.height > 1 && box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth,
    );

  if (document.body && active() !== document.body) {
    // After `autofocus` the walk would start in the middle of the page.
    const written = document.body.getAttribute("tabindex");
    document.body.tabIndex = -1;
    document.body.focus({ preventScroll: true });
    if (written === null) document.body.removeAttribute("tabindex");
    else document.body.setAttribute("tabindex", written);
  }
  endTransitions();
  const controls = within(document).filter((each) => each.matches(CONTROLS) && each.checkVisibility());
  const atRest = new Map(controls.slice(0, MOST_CONTROLS).map((each) => [each, look(each)]));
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
  window[Symbol.for("e2e-verify.focus")] = { active, stop };
  return controls.filter((each) => each.tabIndex > 0).map(name);
};
