// Reports what a person does in this document. It only listens, so the page behaves as it will in a replay.
(name, selectors) => {
  const { now } = Date; // Before the page can replace it.
  const send = (message) => window[name]?.({ url: location.href, sent_at: now() / 1000, ...message }).catch(() => {});
  const CONTROLS =
    "a[href], button, input, select, textarea, summary, label, [onclick], [contenteditable=''], [contenteditable=true], " +
    "[role=button], [role=link], [role=checkbox], [role=radio], [role=switch], [role=tab], [role=option], " +
    "[role^=menuitem], [role=treeitem], [role=combobox]";
  const NO_TEXT = /^(button|checkbox|file|image|radio|reset|submit)$/;
  const SECRET = /password|one-time-code|cc-/;
  const EDITING = /^([acvxyz]|Backspace|Delete|Insert|Home|End|Arrow\w+)$/i;
  const FOR_THE_BROWSER = /^(F\d+|(Control|Meta)\+(Shift\+)?([lrtnwij0+=-]|Tab)|Alt\+(Arrow\w+|Tab|d))$/i;
  const DRAG_PIXELS = 10;
  const LONGEST_TEXT = 100000;

  const own = (window[Symbol.for(name)] = { typed: [], refuted: new Set(), pointedAt: null });
  const keys = new WeakMap();
  const passwords = new WeakSet(); // A button may turn one into a plain field.
  const keyOf = (element) => keys.get(element) ?? keys.set(element, `${Math.random()}`).get(element);
  const takesText = (element) => element.isContentEditable || element.matches("textarea") || (element.matches("input") && !NO_TEXT.test(element.type));
  const targetOf = (event) => {
    const path = event.composedPath().filter((each) => each instanceof Element);
    return path.find((each) => each.matches(CONTROLS)) ?? path.find((each) => !each.ownerSVGElement) ?? document.documentElement;
  };
  const isPage = (element) => element === document.body || element === document.documentElement;
  const placeOf = (element) => JSON.stringify(element.getBoundingClientRect());
  own.selectorsOf = (element) => {
    const made = selectors(own.typed).selectorsOf(element);
    const kept = made.slice(0, -1).filter((each) => !own.refuted.has(each));
    return [...kept.slice(0, 12), made.at(-1)];
  };
  const described = (element) => ({ element: keyOf(element), selectors: own.selectorsOf(element) });

  const look = () => {
    if (window !== top || !document.body) return;
    const values = [...document.querySelectorAll("input, textarea")].filter((each) => takesText(each) && each.type !== "password");
    const headings = [...document.querySelectorAll("h1, h2, h3, [role=heading]")].filter((each) => each.checkVisibility());
    const text = document.body.innerText.slice(0, LONGEST_TEXT);
    send({ kind: "page", text, values: values.map((each) => each.value), headings: headings.map((each) => each.innerText) });
  };
  let looking = null;
  const lookSoon = () => (looking ??= setTimeout(() => ((looking = null), look()), 150));
  new MutationObserver(lookSoon).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  window.navigation?.addEventListener("currententrychange", lookSoon);
  const report = (verb, more) => (look(), send({ kind: "step", verb, ...more }), lookSoon());
  const on = (type, handle) => addEventListener(type, (event) => event.isTrusted && handle(event, targetOf(event)), true);

  // The element whose :hover shows this one, as it does a menu or the buttons of a row.
  const shownByHovering = (element) => {
    const rulesOf = (owner) => {
      try {
        return [...(owner.cssRules ?? [])].flatMap((rule) => [rule, ...rulesOf(rule)]);
      } catch {
        return []; // A sheet of another origin.
      }
    };
    const showing = [...document.styleSheets].flatMap(rulesOf).filter((rule) => rule.style?.display || rule.style?.visibility);
    for (const selector of showing.flatMap((rule) => rule.selectorText?.split(",") ?? [])) {
      const outer = /^(.+?:hover)[\s>]+\S/.exec(selector.trim())?.[1];
      try {
        if (outer && element.closest(selector)) return element.closest(selector).parentElement.closest(outer);
      } catch {} // A comma within :is() has cut the selector in two.
    }
  };

  let pointing, pressed, filled;
  const pointAt = (_, element) => {
    if (element.type === "password") passwords.add(element);
    clearTimeout(pointing);
    pointing = setTimeout(() => !isPage(element) && send({ kind: "pointed", ...described((own.pointedAt = element)) }), 30);
  };
  on("pointerover", pointAt);
  on("focusin", pointAt);

  // At the press, since the page may change before the release.
  on("pointerdown", (event, element) => {
    const hit = event.composedPath()[0];
    const onScrollbar = hit.scrollHeight > hit.clientHeight && hit.clientWidth && event.offsetX > hit.clientWidth;
    const control = element.control ?? element;
    [pressed, filled] = [null, null];
    if (event.button === 1 || onScrollbar || isPage(element) || control.matches("select, input[type=file]")) return;
    const hovered = shownByHovering(element);
    if (hovered && !isPage(hovered)) report("hover", described(hovered));
    pressed = { element, x: event.clientX, y: event.clientY, place: placeOf(element) };
    report(event.button ? "right_click" : "click", { ...described(element), is_field: takesText(control) });
  });
  const release = (event, element) => {
    const from = pressed;
    if (!from || Math.hypot(event.clientX - from.x, event.clientY - from.y) < DRAG_PIXELS || takesText(from.element)) return;
    pressed = null;
    // What is dragged may follow the pointer, and so lie on top of where it is dropped.
    const below = document.elementsFromPoint(event.clientX, event.clientY).find((each) => !from.element.contains(each));
    if (event.type !== "drop" && !getSelection().isCollapsed) send({ kind: "correction" });
    else if (event.type === "drop" || element !== from.element || placeOf(element) !== from.place) {
      send({ kind: "correction", verb: "drag", to: own.selectorsOf(from.element.contains(element) ? below : element) });
    }
  };
  on("pointerup", release);
  on("drop", release);
  on("dblclick", (_, element) => pressed && !takesText(element) && send({ kind: "correction", verb: "dblclick" }));

  on("input", (_, element) => {
    if (!takesText(element)) return;
    const value = element.isContentEditable ? element.innerText.trim() : element.value;
    const is_secret = passwords.has(element) || SECRET.test(`${element.type} ${element.autocomplete}`);
    const labels = [element.name, element.id, element.ariaLabel, element.labels?.[0]?.innerText, element.placeholder];
    const isFree = !(element.pattern || element.list || element.role === "combobox" || (element.maxLength >= 0 && element.maxLength < 24));
    // As it was at the first key, since a field may be named after what it holds.
    filled = filled?.element === keyOf(element) ? filled : described(element);
    const input_type = isFree ? (element.matches("input") ? element.type : "text") : "";
    report("fill", { ...filled, value, is_secret, input_type, labels: labels.filter((each) => each && typeof each === "string") });
  });
  on("change", (_, element) => {
    if (element.matches("select")) {
      const labels = [...element.selectedOptions].map((each) => each.label);
      report("select", { ...described(element), value: element.multiple ? labels : labels[0] });
    } else if (element.type === "file" && element.files.length) {
      report("upload", { ...described(element), value: element.files[0].name });
    } else if (/^(checkbox|radio)$/.test(element.type) && pressed?.element === element) {
      send({ kind: "correction", verb: element.checked ? "check" : "uncheck" });
    }
  });
  on("keydown", (event, element) => {
    if (event.isComposing || /^(Control|Meta|Alt|AltGraph|Shift|CapsLock|Dead|Process|Unidentified)$/.test(event.key ?? "Dead")) return;
    const held = Object.entries({ Control: event.ctrlKey, Meta: event.metaKey, Alt: event.altKey, Shift: event.shiftKey });
    const isShortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const key = [...held.filter(([, isHeld]) => isHeld).map(([each]) => each), event.key === " " ? "Space" : event.key].join("+");
    const inLines = element.isContentEditable || element.matches("textarea");
    const isWalk = /^Arrow(Up|Down)$/.test(key) && element.matches("input:not([type=number], [type=date], [type=time], [type=range])");
    const edits = takesText(element) && !isWalk && (EDITING.test(event.key) || (!isShortcut && (event.key === " " || (inLines && event.key === "Enter"))));
    // A letter alone is left out everywhere, since it may be a part of a secret.
    const isLetter = [...event.key].length === 1 && event.key !== " " && !isShortcut;
    if (edits || isLetter || FOR_THE_BROWSER.test(key) || element.matches("select")) return;
    [pressed, filled] = [null, null];
    const isAimed = /^(Enter|Space)$/.test(key) && !isPage(element);
    report("press", { ...(isAimed ? described(element) : {}), value: key });
  });

  // The browser reports these like its own Back button.
  for (const move of ["back", "forward", "go"]) {
    History.prototype[move] = new Proxy(History.prototype[move], {
      apply: (...call) => (send({ kind: "history" }), Reflect.apply(...call)),
    });
  }
  addEventListener("DOMContentLoaded", () => send({ kind: "loaded" }));
};
