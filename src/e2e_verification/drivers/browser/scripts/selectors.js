// Makes selectors for the elements of the document as it is now. Each is meant to match one visible element only.
// Roles and names are a short form of Playwright's, so a caller that has the time lets Playwright check them.
// `typed` are texts that tell one row of a list from the others.
(typed = []) => {
  const LONGEST_TEXT = 80;
  // The lower its cost, the likelier a selector is to outlast a change of the page's looks or data.
  const COST = { testId: 0, name: 1, attribute: 2, text: 3, digits: 3, scope: 1.5, level: 0.4, kind: 3, shape: 4, vague: 10, style: 20, typed: -7, dialog: -2 };
  const INPUT_ROLES = {
    button: "button", checkbox: "checkbox", file: "button", image: "button", number: "spinbutton", radio: "radio",
    range: "slider", reset: "button", search: "searchbox", submit: "button", hidden: "",
  };
  const TAG_ROLES = {
    button: "button", dialog: "dialog", nav: "navigation", main: "main", option: "option", table: "table",
    textarea: "textbox", h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
  };
  const NAMED_BY_CONTENT = /^(button|checkbox|heading|link|menuitem\w*|option|radio|switch|tab|treeitem)$/;
  const ROWS = "tr, li, article, [role=row], [role=listitem]";
  const DIALOG = /^role=(alert)?dialog$/; // It often asks again, with a button like the one that opened it.
  const TEST_ID = /^data-(test-?id|test|cy|qa)$/;
  const LASTING = /^(name|href|aria-label|placeholder|title|alt|data-[a-z-]+)$/;
  const ABOUT_STATE = /state|active|selected|checked|focus|hover|open|theme|variant|size|color|side|align|placement/;

  const cached = (compute, known = new Map()) => (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
  const plain = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const wasTyped = (text) => typed.some((each) => text.includes(each));
  const quotesTyped = (part) => /^(text|role)=/.test(part) && typed.some((each) => part.includes(quoted(each)));
  const isUsable = (text) => text.length <= LONGEST_TEXT && /[\p{L}\p{N}]/u.test(text) && !/\p{C}/u.test(text);
  const forDigits = (text) => (/\d/.test(text) && !wasTyped(text) ? COST.digits : 0);
  const parentOf = (element) => element.parentElement ?? element.parentNode?.host;
  const ancestorsOf = cached((element) => (parentOf(element) ? [parentOf(element), ...ancestorsOf(parentOf(element))] : []));
  const within = (root) => [...root.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? within(each.shadowRoot) : [])]);
  const isShown = cached((element) => {
    const box = element.getBoundingClientRect();
    return box.width > 0 && box.height > 0 && element.checkVisibility({ visibilityProperty: true });
  });

  const roleOf = (element) => {
    const tag = element.localName;
    if (element.closest("[aria-hidden=true]")) return "";
    if (element.role) return element.role.split(" ")[0].replace(/^(none|presentation)$|.*\W.*/, "");
    if (tag === "a") return element.hasAttribute("href") ? "link" : "";
    if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
    if (tag === "input") return element.list ? "combobox" : (INPUT_ROLES[element.type] ?? "textbox");
    return TAG_ROLES[tag] ?? "";
  };
  const drawnText = (element, side) => {
    const style = getComputedStyle(element, side);
    const text = style.display === "none" ? "" : (/^"(.*)"$/.exec(style.content)?.[1] ?? "");
    return text && style.display !== "inline" ? ` ${text} ` : text;
  };
  // What a field holds is never a part of a name, since it may be a secret.
  const contentOf = (node) => {
    if (node instanceof Text) return node.data;
    if (!(node instanceof Element) || node.matches("input, textarea, select, script, style, [aria-hidden=true]")) return "";
    const { display, visibility } = getComputedStyle(node);
    if (display === "none" || visibility === "hidden" || node.isContentEditable) return "";
    const assigned = node.assignedNodes?.() ?? [];
    const inner = assigned.length ? assigned : [...(node.shadowRoot ?? node).childNodes];
    const text = node.ariaLabel || node.alt || drawnText(node, "::before") + inner.map(contentOf).join("") + drawnText(node, "::after");
    return display === "inline" ? text : ` ${text} `;
  };
  const nameOf = (element, role) => {
    const byId = (element.getAttribute("aria-labelledby") ?? "").split(" ").map((id) => element.getRootNode().getElementById(id));
    const sources = [
      () => byId.filter(Boolean).map(contentOf).join(" "),
      () => element.ariaLabel,
      () => element.matches("input[type=submit], input[type=button], input[type=reset]") && element.value,
      () => [...(element.labels ?? [])].map(contentOf).join(" "),
      () => NAMED_BY_CONTENT.test(role) && contentOf(element),
      () => element.getAttribute("title"),
      () => element.getAttribute("placeholder"),
    ];
    return sources.reduce((name, source) => name || plain(source() || ""), "");
  };
  const ownTexts = (element) =>
    element.matches("script, style, textarea") || element.isContentEditable
      ? []
      : [...element.childNodes].filter((each) => each instanceof Text).map((each) => plain(each.data)).filter(isUsable);

  // The selectors of one part that an element fits, whether or not others fit them too.
  const partsOf = cached((element) => {
    const tag = CSS.escape(element.localName);
    const parts = [[tag, COST.kind + 1]];
    for (const { name, value } of element.attributes) {
      if (!isUsable(value)) continue;
      if (TEST_ID.test(name)) parts.push([`[${name}=${quoted(value)}]`, COST.testId + forDigits(value)]);
      else if (name === "id") parts.push([`#${CSS.escape(value)}`, /[\d:«]/.test(value) ? COST.style : COST.attribute]);
      else if (name === "type" && tag === "input") parts.push([`input[type=${quoted(value)}]`, COST.kind + 0.5]);
      else if (LASTING.test(name) && !ABOUT_STATE.test(name) && !/^(true|false)$/.test(value)) {
        const isData = name.startsWith("data-");
        const cost = isData && /\d/.test(value) ? COST.style : COST.attribute + forDigits(value) + (isData ? 0.2 : 0);
        parts.push([`${isData ? "" : tag}[${name}=${quoted(value)}]`, cost]);
      }
    }
    for (const name of element.classList) parts.push([`.${CSS.escape(name)}`, COST.style]);
    if (!isShown(element)) return parts;
    const role = roleOf(element);
    const name = role && nameOf(element, role);
    if (role) parts.push([`role=${role}`, COST.kind]);
    if (isUsable(name)) parts.push([`role=${role}[name=${quoted(name)}]`, COST.name + forDigits(name)]);
    for (const text of ownTexts(element)) parts.push([`text=${quoted(text)}`, COST.text + forDigits(text)]);
    return parts;
  });

  const elements = document.body ? within(document.body) : [];
  const fitting = cached(() => new Set());
  for (const element of elements) for (const [part] of partsOf(element)) fitting(part).add(element);
  const textsIn = (outer) => within(outer).concat(outer).filter(isShown).flatMap((holder) => ownTexts(holder).map((text) => ({ holder, text })));

  // The ways to name an ancestor. Each has the test of whether an element fits it.
  const scopesOf = cached((outer) => {
    const scopes = partsOf(outer)
      .filter(([part, cost]) => cost < COST.style && /[[#]|^role=/.test(part) && !part.startsWith("text="))
      .sort(([one], [other]) => fitting(one).size - fitting(other).size) // Of two that cost the same, the rarer says more.
      .map(([selector, cost]) => ({ selector, cost: DIALOG.test(selector) ? COST.dialog : cost, fits: (each) => fitting(selector).has(each) }));
    const [tag, isRow] = [CSS.escape(outer.localName), outer.matches(ROWS)];
    const texts = outer.textContent.length < 500 ? textsIn(outer) : [];
    for (const { holder, text } of [...texts.filter((each) => wasTyped(each.text)), ...texts.slice(0, 3)]) {
      if (isRow) {
        const kind = outer.role ? `[role=${quoted(outer.role)}]` : tag;
        const fits = (each) => each.matches(kind) && plain(each.textContent).toLowerCase().includes(text.toLowerCase());
        // A button that is alone of its kind today belongs to its row all the same.
        const cost = wasTyped(text) ? COST.typed : COST.attribute + forDigits(text);
        scopes.push({ selector: `${kind}:has-text(${quoted(text)})`, cost, fits });
      } else if (holder !== outer && outer.contains(holder) && fitting(`text=${quoted(text)}`).size === 1) {
        const path = [holder, ...ancestorsOf(holder).slice(0, ancestorsOf(holder).indexOf(outer))].reverse();
        const selector = `${tag}:has(> ${path.map((each) => CSS.escape(each.localName)).join(" > ")}:text-is(${quoted(text)}))`;
        const cost = wasTyped(text) ? COST.name : COST.shape + path.length / 10 + forDigits(text);
        scopes.push({ selector, cost, fits: (each) => each === outer });
      }
    }
    return scopes;
  });

  // The best first. The last goes by position, and so exists for every element.
  const selectorsOf = (element, { byStyle = false } = {}) => {
    const counts = (each) => isShown(each) || element.type === "file"; // `upload` takes a hidden input too.
    const outer = ancestorsOf(element).filter((each) => each !== document.body && each !== document.documentElement);
    const scopes = outer.flatMap((each, levels) =>
      scopesOf(each).map((scope) => ({ ...scope, cost: scope.cost < 0 ? scope.cost : Math.max(scope.cost, COST.attribute) + levels * COST.level })),
    );
    const matches = (part, scope) => [...fitting(part)].filter((each) => counts(each) && (!scope || ancestorsOf(each).some(scope.fits)));
    const made = [];
    for (const [part, cost] of partsOf(element).filter(([, cost]) => byStyle || cost < COST.style)) {
      // To be the only field of the page says little about the page of tomorrow.
      const isVague = !/[[#."]/.test(part) || part.startsWith("input[type=");
      if (matches(part).length === 1) made.push([part, cost + (isVague ? COST.vague : quotesTyped(part) ? COST.typed : 0)]);
      for (const scope of cost < COST.style ? scopes : []) {
        if (matches(part, scope).length === 1) made.push([`${scope.selector} >> ${part}`, cost + scope.cost + COST.scope]);
      }
    }
    for (const scope of element.matches(ROWS) ? scopesOf(element) : []) {
      if (elements.filter((each) => counts(each) && scope.fits(each)).length === 1) made.push([scope.selector, scope.cost]);
    }
    const tag = CSS.escape(element.localName);
    const around = scopes.filter((scope) => scope.cost < 0)[0] ?? scopes.find((scope) => elements.filter(scope.fits).length === 1);
    const position = `${element.type === "file" ? "" : "visible=true >> "}nth=${matches(tag, around).indexOf(element)}`;
    const best = made.sort((one, other) => one[1] - other[1]).map(([selector]) => selector);
    return [...new Set(best), [around?.selector, tag, position].filter(Boolean).join(" >> ")];
  };

  const shown = () => elements.filter(isShown);
  return { selectorsOf, shown, partsOf: (element) => partsOf(element).map(([part]) => part), ancestorsOf };
};
